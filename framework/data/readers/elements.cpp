#include <schatten/data/readers/elements.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace schatten::readers {
namespace {

static_assert(std::endian::native == std::endian::little, "files are written in the machine's byte order");

struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
    return bits >> 15 != 0 ? -size : size;
  }
};

template <class Stored, class T>
void decode_as(std::string_view bytes, bool big_endian, std::span<T> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::array<char, sizeof(Stored)> raw{};
    std::memcpy(raw.data(), bytes.data() + i * raw.size(), raw.size());
    if (big_endian) std::reverse(raw.begin(), raw.end());
    const auto stored = std::bit_cast<Stored>(raw);
    if constexpr (std::is_same_v<Stored, std::uint64_t> && std::is_integral_v<T>) {
      if (stored >> 63 != 0) throw InputError("the value {} is too large", stored);
    }
    if constexpr (std::is_same_v<Stored, Half>) {
      values[i] = static_cast<T>(static_cast<double>(stored));
    } else {
      values[i] = static_cast<T>(stored);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here
    }
  }
}

/// Decodes as whichever of the types has the element's size.
template <class... Stored, class T>
void decode_as_one_of(std::string_view bytes, ElementType type, std::span<T> values) {
  const bool is_known =
      ((sizeof(Stored) == type.size && (decode_as<Stored>(bytes, type.big_endian, values), true)) || ...);
  if (!is_known) throw InputError("numbers of {} bytes cannot be read", type.size);
}

}  // namespace

template <class T>
void decode(std::string_view bytes, ElementType type, std::span<T> values) {
  using enum ElementType::Kind;
  if (type.kind == real) {
    decode_as_one_of<Half, float, double, long double>(bytes, type, values);
  } else if (type.kind == integer) {
    decode_as_one_of<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(bytes, type, values);
  } else {
    decode_as_one_of<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(bytes, type, values);
  }
  if (type.kind == boolean) {
    for (T& value : values) value = value != 0;
  }
}

template void decode(std::string_view, ElementType, std::span<double>);
template void decode(std::string_view, ElementType, std::span<float>);
template void decode(std::string_view, ElementType, std::span<std::int64_t>);
template void decode(std::string_view, ElementType, std::span<std::uint8_t>);

std::uint32_t take_uint32(Input& input, bool big_endian) {
  std::uint32_t value = 0;
  decode_as<std::uint32_t>(input.take(4), big_endian, std::span(&value, 1));
  return value;
}

void require_available(const Input& input, ElementType type, std::size_t count) {
  const double bytes = 1.0 * count * type.size;
  if (bytes > input.most_remaining()) {
    input.fail(
        "the header promises {} values ({:.0f} bytes) and at most {:.0f} bytes follow; the file is "
        "truncated or corrupt, so copy or download it again",
        count, bytes, input.most_remaining());
  }
}

ElementStream::ElementStream(Input& input, ElementType type, std::size_t count)
    : input_(input), type_(type), size_(count), unread_(count) {
  require_available(input, type, count);
}

void ElementStream::refill() {
  if (unread_ == 0)
    input_.fail("an array has only {} values, too few for the others; the file is corrupt", size_);
  piece_.resize(std::min(unread_, kElementsPerPiece));
  decode<double>(input_.take(piece_.size() * type_.size), type_, piece_);
  unread_ -= piece_.size();
  used_ = 0;
}

std::size_t ElementStream::next_index(std::size_t highest) {
  const double value = next();
  if (!(value >= 0 && value <= highest) || value != std::floor(value)) {
    throw InputError("entry {}: the index {} is not between 0 and {}; the file is corrupt",
                     size_ - unread_ - piece_.size() + used_, value, highest);
  }
  return static_cast<std::size_t>(value);
}

}  // namespace schatten::readers
