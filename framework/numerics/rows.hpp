#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace schatten {

/// A dense table with one row per example or chain.
template <class T>
class Rows {
 public:
  Rows() = default;
  Rows(std::size_t rows, std::size_t columns, T value = {})
      : rows_(rows), columns_(columns), values_(rows * columns, value) {}
  /// Takes over values laid out row after row.
  Rows(std::size_t columns, std::vector<T> values)
      : rows_(columns == 0 ? 0 : values.size() / columns), columns_(columns), values_(std::move(values)) {}

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  std::span<T> operator[](std::size_t row) { return {values_.data() + row * columns_, columns_}; }
  std::span<const T> operator[](std::size_t row) const { return {values_.data() + row * columns_, columns_}; }
  std::span<T> values() { return values_; }
  std::span<const T> values() const { return values_; }

  void push_back(std::span<const T> row) {
    values_.insert(values_.end(), row.begin(), row.end());
    ++rows_;
  }

  void reserve(std::size_t rows) { values_.reserve(rows * columns_); }

  Rows select(std::span<const std::size_t> rows) const {
    Rows chosen(0, columns_);
    chosen.reserve(rows.size());
    for (const std::size_t row : rows) chosen.push_back((*this)[row]);
    return chosen;
  }
  Rows slice(std::size_t begin, std::size_t end) const {
    return {columns_, {values_.begin() + begin * columns_, values_.begin() + end * columns_}};
  }

  bool operator==(const Rows&) const = default;

 private:
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::vector<T> values_;
};

template <class To, class From>
Rows<To> converted(const Rows<From>& rows) {
  return {rows.columns(), std::vector<To>(rows.values().begin(), rows.values().end())};
}

/// Units that are 0 or 1.
using Bits = Rows<std::uint8_t>;

}  // namespace schatten
