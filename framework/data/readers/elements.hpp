#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include <schatten/data/readers/input.hpp>
#include <schatten/data/readers/limits.hpp>

namespace schatten::readers {

/// How a binary format stores one value.
struct ElementType {
  enum class Kind { boolean, natural, integer, real, ascii, unicode, other };

  Kind kind = Kind::other;
  std::size_t size = 0;
  bool big_endian = false;

  bool is_number() const { return kind <= Kind::real; }
  bool is_text() const { return kind == Kind::ascii || kind == Kind::unicode; }
};

/// For T = double, float, std::int64_t or std::uint8_t.
template <class T>
void decode(std::string_view bytes, ElementType type, std::span<T> values);

std::uint32_t take_uint32(Input& input, bool big_endian);

/// Refuses a header that promises more than the input can hold.
void require_available(const Input& input, ElementType type, std::size_t count);

constexpr std::size_t kElementsPerPiece = 4096;

/// Calls use(std::span<const T>) for each piece of the next `count` elements.
template <class T, class Use>
void read_elements(Input& input, ElementType type, std::size_t count, const Use& use) {
  std::vector<T> piece;
  for (; count > 0; count -= piece.size()) {
    piece.resize(std::min(count, kElementsPerPiece));
    decode<T>(input.take(piece.size() * type.size), type, piece);
    use(std::span<const T>(piece));
  }
}

/// The next `count` elements, one at a time.
class ElementStream {
 public:
  ElementStream(Input& input, ElementType type, std::size_t count);

  std::size_t size() const { return size_; }
  double next() {
    if (used_ == piece_.size()) refill();
    return piece_[used_++];
  }
  /// A whole number from 0 to `highest`.
  std::size_t next_index(std::size_t highest);
  template <class Index = std::size_t>
  std::vector<Index> indices(std::size_t highest) {
    require_memory(1.0 * size_ * sizeof(Index));
    std::vector<Index> all;
    all.reserve(size_);
    while (all.size() < size_) all.push_back(next_index(highest));
    return all;
  }
  void skip_rest() {
    while (unread_ > 0) refill();
  }

 private:
  void refill();

  Input& input_;
  ElementType type_;
  std::size_t size_;
  std::size_t unread_;
  std::vector<double> piece_;
  std::size_t used_ = 0;
};

/// From an order in which the first index runs fastest to one in which the last does.
template <class T>
std::vector<T> from_fortran_order(const std::vector<T>& values, std::span<const std::size_t> shape) {
  std::vector<std::size_t> strides{1};
  for (const std::size_t size : shape) strides.push_back(strides.back() * size);
  std::vector<std::size_t> index(shape.size());
  std::vector<T> ordered(values.size());
  std::size_t from = 0;
  for (T& value : ordered) {
    value = values[from];
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= strides[axis + 1];
      index[axis] = 0;
    }
  }
  return ordered;
}

}  // namespace schatten::readers
