#pragma once

// Sums of many of a RoundedTable's rows, by the method of the four Russians: the 16 sums of every four rows
// are made once, and each chain then loads one of them where it would have loaded up to four rows.

#include <schatten/numerics/rounded_matrix.hpp>

namespace schatten {

struct Subset {
  /// A bit for each of the table's rows, 64 to a word.
  const std::uint64_t* bits;
  /// A row of a Table.
  float* out;
};

/// What one subset costs, in terms of add_product(). Nothing if the table has no runs.
std::optional<std::size_t> subset_cost(const RoundedTable& table);
/// out += the rows whose bit is set. No result depends on the other subsets.
void add_subset_sums(std::span<const Subset> subsets, const RoundedTable& table);

}  // namespace schatten
