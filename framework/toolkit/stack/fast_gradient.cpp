#include <schatten/toolkit/stack/fast_gradient.hpp>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include <schatten/numerics/entrywise.hpp>
#include <schatten/numerics/logs.hpp>
#include <schatten/numerics/parallel.hpp>
#include <schatten/numerics/vectors.hpp>
#include <schatten/toolkit/links/link.hpp>
#include <schatten/toolkit/stack/gradient_sum.hpp>

namespace schatten::layers {
namespace {

/// A phase's rows mostly have one weight, so their bits are first counted in bytes.
void add_weighted_bits(std::span<const std::uint8_t* const> rows, std::span<const float> weights,
                       std::span<double> sums) {
  std::vector<std::uint8_t> counts(sums.size());
  for (std::size_t first = 0, row = 0; first < rows.size(); first = row) {
    for (; row < rows.size() && row - first < UINT8_MAX && (row == first || weights[row] == weights[first]);
         ++row)
      entrywise::wide_loop(0, sums.size(),
                           [from = rows[row], to = counts.data()](std::size_t i) { to[i] += from[i]; });
    entrywise::wide_loop(0, sums.size(),
                         [weight = double{weights[first]}, from = counts.data(),
                          to = sums.data()](std::size_t i) { to[i] += weight * std::exchange(from[i], 0); });
  }
}

}  // namespace

GradientSum::GradientSum(const Tables& tables, std::span<const ScaledStates> parts, Parameters& gradient)
    : tables(tables),
      gradient(gradient),
      parts_(parts),
      sparse_(tables.network().depth() + 1),
      by_unit_(sparse_.size()),
      dense_(sparse_.size()) {
  const Network& network = tables.network();
  for (const auto& [states, scale] : parts) {
    std::ranges::copy(network.lengths(states[0]), std::back_inserter(lengths));
    for (std::size_t row = 0; row < states.rows(); ++row) {
      weights.push_back(static_cast<float>(scale * states.weight(row)));
      negated_weights.push_back(-weights.back());
    }
  }
  // Each layer is summed and listed. A second thread begins halfway, with the longest task: listing the
  // lowest.
  const std::size_t layers = sparse_.size();
  parallel_for(2 * layers, 1, [&](std::size_t task, std::size_t /*end*/) {
    const std::size_t layer = task % layers;
    if (form(layer).is<Unset>()) return;
    if (task >= layers) return list(layer);
    if (layer >= network.directed) subtract_values(layer);
  });
}

void GradientSum::list(std::size_t layer) {
  const Network& network = tables.network();
  if (network.directed > 0 && layer <= network.directed) sparse(layer);
  const auto is_taken_by = [&](std::size_t link) {
    return link > network.directed && link <= network.depth() && sparse_side(link) == layer;
  };
  if (is_taken_by(layer) || is_taken_by(layer + 1)) by_unit_[layer] = take_by_unit(layer);
}

const SparseRows& GradientSum::sparse(std::size_t layer) {
  if (sparse_[layer].rows() == 0) {
    for (const ScaledStates& part : parts_) append_sparse(part.states[layer], sparse_[layer]);
  }
  return sparse_[layer];
}

SparseRows GradientSum::take_by_unit(std::size_t layer) {
  if (by_unit_[layer].rows() > 0) return std::exchange(by_unit_[layer], {});
  const std::size_t units = tables.network().sizes[layer];
  if (!form(layer).is<Bits>()) return sparse(layer).transposed(units, negated_weights);
  return SparseRows::of_columns(rows_of_bits(layer), units, negated_weights);
}

std::vector<const std::uint8_t*> GradientSum::rows_of_bits(std::size_t layer) const {
  std::vector<const std::uint8_t*> bits;
  for (const ScaledStates& part : parts_) {
    for (std::size_t row = 0; row < part.states.rows(); ++row)
      bits.push_back(part.states[layer].as<Bits>()[row].data());
  }
  return bits;
}

std::shared_ptr<const Table> GradientSum::dense(std::size_t layer) {
  if (dense_[layer]) return dense_[layer];
  Table values(rows(), tables.network().sizes[layer]);
  std::size_t next = 0;
  const auto append = [&](const auto& part) {
    for (std::size_t row = 0; row < part.rows(); ++row)
      std::copy_n(part[row].data(), part.columns(), values[next++].data());
  };
  for (const ScaledStates& part : parts_) {
    if (form(layer).is<Means>()) {
      append(part.states[layer].as<Means>());
    } else {
      append(part.states[layer].as<Bits>());
    }
  }
  return dense_[layer] = std::make_shared<Table>(std::move(values));
}

void GradientSum::subtract_values(std::size_t layer) {
  arma::mat& sums = gradient[bias_block(layer)];
  std::vector<float> factors(rows(), 1);
  if (tables.network().scales_bias(layer)) std::ranges::copy(lengths, factors.begin());
  std::ranges::transform(negated_weights, factors, factors.begin(), std::multiplies());
  if (form(layer).is<Means>()) return add_weighted_rows(*dense(layer), factors, sums);
  const std::span<double> totals(sums.memptr(), sums.n_elem);
  if (form(layer).is<Bits>()) return add_weighted_bits(rows_of_bits(layer), factors, totals);
  auto factor = factors.begin();
  for (const ScaledStates& part : parts_) {
    for (std::size_t row = 0; row < part.states.rows(); ++row)
      part.states[layer].add_row_to(row, *factor++, totals);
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

GradientProducts add_bias_gradients(const Tables& tables, std::span<const ScaledStates> parts,
                                    Parameters& gradient) {
  const Network& network = tables.network();
  const std::size_t top = network.depth();
  GradientSum sum(tables, parts, gradient);
  for (std::size_t link = 1; link <= top; ++link) {
    if (!sum.form(link - 1).is<Unset>()) network.link(link).add_gradient(sum, link);
  }
  if (sum.form(top).is<Unset>() || !network.normalized()) return std::move(sum.products);
  // The top layer's prior has a normaliser.
  const double total = std::accumulate(sum.weights.begin(), sum.weights.end(), 0.0);
  arma::mat& sums = gradient[bias_block(top)];
  for (std::size_t unit = 0; unit < sums.n_elem; ++unit)
    sums[unit] += total * sigmoid(network.bias(top)[unit]);
  return std::move(sum.products);
}

void add_fast_gradient(const Tables& tables, std::span<const ScaledStates> parts, Parameters& gradient) {
  for (const auto& [block, product] : add_bias_gradients(tables, parts, gradient))
    product.add_to(gradient[block].memptr());
}

GradientProducts add_bias_gradients(const Tables& tables, const States& states, double scale,
                                    Parameters& gradient) {
  return add_bias_gradients(tables, std::array{ScaledStates{states, scale}}, gradient);
}

void add_fast_gradient(const Tables& tables, const States& states, double scale, Parameters& gradient) {
  add_fast_gradient(tables, std::array{ScaledStates{states, scale}}, gradient);
}

}  // namespace schatten::layers
