#pragma once

#include <schatten/data/readers/matrix.hpp>

namespace schatten::readers {

/// Collects entries in any order. Repeated ones are summed and zeros left out.
class SparseBuilder {
 public:
  void reserve(std::size_t entries);
  void add(std::size_t row, std::size_t column, double value, std::size_t line = 0);
  /// One more than the largest column so far, zeros included.
  std::size_t columns_seen() const { return columns_seen_; }
  /// Whether any entry was in column 0, zeros included.
  bool uses_first_column() const { return uses_first_column_; }
  /// Every entry must lie within this shape.
  Matrix finish(std::size_t rows, std::size_t columns) &&;

 private:
  void hold_reals();
  void group_by_row(std::size_t rows);
  void sort_and_sum();

  CompressedRows rows_;
  /// Each entry's row, from the moment one arrives out of order or far ahead.
  std::vector<std::uint32_t> row_of_;
  bool is_in_order_ = true;
  std::size_t columns_seen_ = 0;
  bool uses_first_column_ = false;
  std::optional<Cell> first_non_count_;
  std::optional<Cell> widest_;
};

}  // namespace schatten::readers
