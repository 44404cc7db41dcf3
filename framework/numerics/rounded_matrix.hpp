#pragma once

// Weights as 16-bit integers. A sum of rows then loads half as much as in float, and is exact.

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <schatten/numerics/table.hpp>

namespace schatten {

/// Whole multiples of kStep, by rows. Rows and columns are padded with zeros to a multiple of kPadding.
class RoundedTable {
 public:
  static constexpr float kStep = 1.0F / 512;
  static constexpr std::size_t kPadding = 32;

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  std::size_t stride() const { return stride_; }
  const std::int16_t* operator[](std::size_t row) const { return values_.get() + row * stride_; }
  /// The largest magnitude in a row, which says how many rows can be added up without overflow.
  int largest(std::size_t row) const { return largest_[row]; }

 private:
  friend struct RoundedMatrix;
  struct Free {
    void operator()(std::int16_t* values) const;
  };

  RoundedTable(std::size_t rows, std::size_t columns);

  std::size_t rows_;
  std::size_t columns_;
  std::size_t stride_;
  std::vector<std::int16_t> largest_;
  std::unique_ptr<std::int16_t[], Free> values_;
};

struct RoundedMatrix {
  /// Below this the step is coarse beside the entries, and above this too few of them fit in one sum.
  static constexpr float kLeastRange = 1.0F / 32;
  static constexpr float kMostRange = 16;

  /// From rows of doubles laid end to end. Nothing if the largest entry is out of range, or one is NaN.
  static std::optional<RoundedMatrix> of(std::size_t rows, std::size_t columns, const double* values);

  RoundedTable table;
  RoundedTable transposed;
};

/// As add_product() of a Table, for terms that are +1 or -1. It is fastest if their indices ascend.
void add_product(const SparseRows& signs, std::size_t first, std::size_t count, const RoundedTable& table,
                 Table& out, std::size_t out_first);

}  // namespace schatten
