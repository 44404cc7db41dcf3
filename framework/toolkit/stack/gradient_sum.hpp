#pragma once

#include <memory>

#include <schatten/toolkit/stack/tables.hpp>

namespace schatten::layers {

/// A batch of states in the forms that the links' gradients take, and the sums that they add to.
class GradientSum {
 public:
  GradientSum(const Tables& tables, const States& states, double scale, Parameters& gradient);

  const SparseRows& sparse(std::size_t layer);
  /// Of a layer of bits or means.
  std::shared_ptr<const Table> dense(std::size_t layer);
  /// dE/db = -x, times the length where that multiplies the bias.
  void subtract_values(std::size_t layer);

  const Tables& tables;
  const States& states;
  Parameters& gradient;
  /// The weights' gradients.
  GradientProducts products;
  /// For each row.
  std::vector<std::uint64_t> lengths;
  std::vector<float> weights;
  std::vector<float> negated_weights;

 private:
  std::vector<SparseRows> sparse_;
  std::vector<std::shared_ptr<const Table>> dense_;
};

void add_weighted_rows(const Table& table, std::span<const float> weights, arma::mat& sums);

}  // namespace schatten::layers
