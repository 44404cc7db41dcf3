#include <schatten/toolkit/stack/fast_gradient.hpp>

#include <algorithm>
#include <numeric>

#include <schatten/numerics/logs.hpp>
#include <schatten/numerics/parallel.hpp>
#include <schatten/numerics/vectors.hpp>
#include <schatten/toolkit/links/link.hpp>
#include <schatten/toolkit/stack/gradient_sum.hpp>

namespace schatten::layers {

GradientSum::GradientSum(const Tables& tables, const States& states, double scale, Parameters& gradient)
    : tables(tables),
      states(states),
      gradient(gradient),
      lengths(tables.network().lengths(states[0])),
      sparse_(states.layers.size()),
      dense_(states.layers.size()) {
  for (std::size_t row = 0; row < states.rows(); ++row) {
    weights.push_back(static_cast<float>(scale * states.weight(row)));
    negated_weights.push_back(-weights.back());
  }
  parallel_for(sparse_.size(), 1, [&](std::size_t layer, std::size_t) {
    if (states[layer].has_values()) to_sparse(states[layer], sparse_[layer]);
    if (states[layer].is<Means>()) dense(layer);
  });
}

const SparseRows& GradientSum::sparse(std::size_t layer) {
  if (sparse_[layer].rows() == 0) to_sparse(states[layer], sparse_[layer]);
  return sparse_[layer];
}

std::shared_ptr<const Table> GradientSum::dense(std::size_t layer) {
  if (dense_[layer]) return dense_[layer];
  Table values(states.rows(), tables.network().sizes[layer]);
  for (std::size_t row = 0; row < values.rows(); ++row) {
    if (states[layer].is<Means>()) {
      std::ranges::copy(states[layer].as<Means>()[row], values[row].begin());
    } else {
      std::ranges::copy(states[layer].as<Bits>()[row], values[row].begin());
    }
  }
  return dense_[layer] = std::make_shared<Table>(std::move(values));
}

void GradientSum::subtract_values(std::size_t layer) {
  arma::mat& sums = gradient[bias_block(layer)];
  std::vector<float> factors = negated_weights;
  if (tables.network().scales_bias(layer)) {
    for (std::size_t row = 0; row < factors.size(); ++row) factors[row] *= lengths[row];
  }
  if (states[layer].is<Means>()) return add_weighted_rows(*dense(layer), factors, sums);
  for (std::size_t row = 0; row < factors.size(); ++row) {
    for (const auto [unit, value] : sparse(layer)[row]) sums[unit] += factors[row] * value;
  }
}

void add_weighted_rows(const Table& table, std::span<const float> weights, arma::mat& sums) {
  SparseRows one_row;
  one_row.push_back(weights);
  Table total(1, table.columns());
  set_to_zero(total);
  add_product(one_row, table, total);
  add_widened(total[0], sums.memptr());
}

GradientProducts add_bias_gradients(const Tables& tables, const States& states, double scale,
                                    Parameters& gradient) {
  const Network& network = tables.network();
  const std::size_t top = network.depth();
  GradientSum sum(tables, states, scale, gradient);
  for (std::size_t link = 1; link <= top; ++link) {
    if (!states[link - 1].is<Unset>()) network.link(link).add_gradient(sum, link);
  }
  if (states[top].is<Unset>()) return std::move(sum.products);
  sum.subtract_values(top);
  if (!network.normalized()) return std::move(sum.products);
  // The top layer's prior has a normaliser.
  const double total = std::accumulate(sum.weights.begin(), sum.weights.end(), 0.0);
  arma::mat& sums = gradient[bias_block(top)];
  for (std::size_t unit = 0; unit < sums.n_elem; ++unit)
    sums[unit] += total * sigmoid(network.bias(top)[unit]);
  return std::move(sum.products);
}

void add_fast_gradient(const Tables& tables, const States& states, double scale, Parameters& gradient) {
  for (const auto& [block, product] : add_bias_gradients(tables, states, scale, gradient))
    product.add_to(gradient[block].memptr());
}

}  // namespace schatten::layers
