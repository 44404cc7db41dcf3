#pragma once

#include <memory>

#include <schatten/toolkit/stack/fast_gradient.hpp>

namespace schatten::layers {

/// A batch of states in the forms that the links' gradients take, and the sums that they add to. It begins
/// with the terms -b.x of the layers that no directed link is above.
class GradientSum {
 public:
  GradientSum(const Tables& tables, std::span<const ScaledStates> parts, Parameters& gradient);

  std::size_t rows() const { return weights.size(); }
  /// Says how the layer is stored.
  const LayerStates& form(std::size_t layer) const { return parts_[0].states[layer]; }
  const SparseRows& sparse(std::size_t layer);
  /// The layer of an undirected link whose rows its gradient takes by unit.
  std::size_t sparse_side(std::size_t link) const {
    return form(link).has_values() && form(link - 1).is<Means>() ? link : link - 1;
  }
  /// A row for each unit, with the negated weights.
  SparseRows take_by_unit(std::size_t layer);
  /// Of a layer of bits or means.
  std::shared_ptr<const Table> dense(std::size_t layer);

  const Tables& tables;
  Parameters& gradient;
  /// The weights' gradients.
  GradientProducts products;
  /// For each row.
  std::vector<std::uint64_t> lengths;
  std::vector<float> weights;
  std::vector<float> negated_weights;

 private:
  /// Makes the sparse forms that the links will ask for.
  void list(std::size_t layer);
  std::vector<const std::uint8_t*> rows_of_bits(std::size_t layer) const;
  /// dE/db = -x, times the length where that multiplies the bias.
  void subtract_values(std::size_t layer);

  std::span<const ScaledStates> parts_;
  std::vector<SparseRows> sparse_;
  std::vector<SparseRows> by_unit_;
  std::vector<std::shared_ptr<const Table>> dense_;
};

void add_weighted_rows(const Table& table, std::span<const float> weights, arma::mat& sums);

}  // namespace schatten::layers
