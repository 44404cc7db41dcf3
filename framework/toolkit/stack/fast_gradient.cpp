#include <schatten/toolkit/stack/fast_gradient.hpp>

#include <algorithm>
#include <numeric>

#include <schatten/numerics/logs.hpp>
#include <schatten/numerics/parallel.hpp>
#include <schatten/toolkit/links/link.hpp>
#include <schatten/toolkit/stack/gradient_sum.hpp>

namespace schatten::layers {

GradientSum::GradientSum(const Tables& tables, const States& states, double scale, Parameters& gradient)
    : tables(tables),
      states(states),
      gradient(gradient),
      lengths(tables.network().lengths(states[0])),
      sparse_(states.layers.size()) {
  for (std::size_t row = 0; row < states.rows(); ++row) {
    weights.push_back(static_cast<float>(scale * states.weight(row)));
    negated_weights.push_back(-weights.back());
  }
  parallel_for(sparse_.size(), 1, [&](std::size_t layer, std::size_t) {
    if (states[layer].has_values()) to_sparse(states[layer], sparse_[layer]);
  });
}

const SparseRows& GradientSum::sparse(std::size_t layer) {
  if (sparse_[layer].rows() == 0) to_sparse(states[layer], sparse_[layer]);
  return sparse_[layer];
}

const Table& GradientSum::dense(std::size_t layer) {
  if (dense_layer_ == layer) return dense_;
  dense_layer_ = layer;
  dense_ = Table(states.rows(), tables.network().sizes[layer]);
  for (std::size_t row = 0; row < dense_.rows(); ++row) {
    if (states[layer].is<Means>()) {
      std::ranges::copy(states[layer].as<Means>()[row], dense_[row].begin());
    } else {
      std::ranges::copy(states[layer].as<Bits>()[row], dense_[row].begin());
    }
  }
  return dense_;
}

void GradientSum::subtract_values(std::size_t layer) {
  arma::mat& sums = gradient[bias_block(layer)];
  std::vector<float> factors = negated_weights;
  if (tables.network().scales_bias(layer)) {
    for (std::size_t row = 0; row < factors.size(); ++row) factors[row] *= lengths[row];
  }
  if (states[layer].is<Means>()) return add_weighted_rows(dense(layer), factors, sums);
  for (std::size_t row = 0; row < factors.size(); ++row) {
    for (const auto [unit, value] : sparse(layer)[row]) sums[unit] += factors[row] * value;
  }
}

void add_weighted_rows(const Table& table, std::span<const float> weights, arma::mat& sums) {
  SparseRows one_row;
  one_row.push_back(weights);
  add_product_by_rows(one_row, table, sums.memptr());
}

void add_fast_gradient(const Tables& tables, const States& states, double scale, Parameters& gradient) {
  const Network& network = tables.network();
  const std::size_t top = network.depth();
  GradientSum sum(tables, states, scale, gradient);
  for (std::size_t link = 1; link <= top; ++link) {
    if (!states[link - 1].is<Unset>()) network.link(link).add_gradient(sum, link);
  }
  if (states[top].is<Unset>()) return;
  sum.subtract_values(top);
  if (!network.normalized()) return;
  // The top layer's prior has a normaliser.
  const double total = std::accumulate(sum.weights.begin(), sum.weights.end(), 0.0);
  arma::mat& sums = gradient[bias_block(top)];
  for (std::size_t unit = 0; unit < sums.n_elem; ++unit)
    sums[unit] += total * sigmoid(network.bias(top)[unit]);
}

}  // namespace schatten::layers
