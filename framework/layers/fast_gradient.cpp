#include <schatten/layers/fast_gradient.hpp>

#include <algorithm>
#include <numeric>

#include <schatten/numerics/logs.hpp>
#include <schatten/numerics/parallel.hpp>
#include <schatten/numerics/vectors.hpp>

namespace schatten::layers {
namespace {

constexpr std::size_t kRowsPerPiece = 25;

class GradientSum {
 public:
  GradientSum(const Tables& tables, const States& states, double scale, Parameters& gradient)
      : tables_(tables),
        network_(tables.network()),
        states_(states),
        gradient_(gradient),
        lengths_(lengths_of(network_, states[0])),
        sparse_(states.layers.size()) {
    for (std::size_t row = 0; row < states.rows(); ++row) {
      weights_.push_back(static_cast<float>(scale * states.weight(row)));
      negated_weights_.push_back(-weights_.back());
    }
    parallel_for(sparse_.size(), 1, [&](std::size_t layer, std::size_t) {
      if (states[layer].is<Bits>() || states[layer].is<Counts>()) to_sparse(states[layer], sparse_[layer]);
    });
  }

  /// dE/db = m(a) - x and dE/dW = (m(a) - x) parent'
  void add_directed_link(std::size_t link) {
    const std::size_t child = link - 1;
    const SparseRows& parents = sparse(link);
    const SparseRows& children = sparse(child);
    const Table& columns = tables_.downward(link);
    Table pull(states_.rows(), network_.sizes[child]);
    parallel_for(pull.rows(), kRowsPerPiece, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row)
        std::ranges::copy(tables_.bias(child)[0], pull[row].begin());
      add_product(parents, begin, end - begin, columns, pull, begin);
      for (std::size_t row = begin; row < end; ++row) {
        if (network_.is_counts(child)) {
          softmax_in_place(pull[row], lengths_[row]);
        } else {
          sigmoid_in_place(pull[row]);
        }
        for (const auto [unit, value] : children[row]) pull[row][unit] -= value;
      }
    });
    add_weighted_rows(pull, weights_, gradient_[bias_block(child)]);
    add_product_by_rows(parents.transposed(network_.sizes[link], weights_), pull,
                        gradient_[weights_block(link)].memptr());
  }

  /// dE/dW = -below above', summed over whichever side is sparse.
  void add_undirected_link(std::size_t link) {
    double* sums = gradient_[weights_block(link)].memptr();
    if (states_[link].is<Bits>() && states_[link - 1].is<Means>()) {
      add_product_by_rows(sparse(link).transposed(network_.sizes[link], negated_weights_), dense(link - 1),
                          sums);
    } else {
      add_product_by_columns(sparse(link - 1).transposed(network_.sizes[link - 1], negated_weights_),
                             dense(link), sums);
    }
  }

  /// dE/db = -s x, plus sigmoid(b) at the top of a directed network.
  void add_bias(std::size_t layer) {
    arma::mat& sums = gradient_[bias_block(layer)];
    std::vector<float> weights = negated_weights_;
    if (network_.scales_bias(layer)) {
      for (std::size_t row = 0; row < weights.size(); ++row) weights[row] *= lengths_[row];
    }
    if (states_[layer].is<Means>()) {
      add_weighted_rows(dense(layer), weights, sums);
    } else {
      for (std::size_t row = 0; row < weights.size(); ++row) {
        for (const auto [unit, value] : sparse_[layer][row]) sums[unit] += weights[row] * value;
      }
    }
    if (!network_.normalized()) return;
    const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
    for (std::size_t unit = 0; unit < sums.n_elem; ++unit)
      sums[unit] += total * sigmoid(network_.bias(layer)[unit]);
  }

 private:
  const SparseRows& sparse(std::size_t layer) {
    if (sparse_[layer].rows() == 0) to_sparse(states_[layer], sparse_[layer]);
    return sparse_[layer];
  }

  /// Of a hidden layer. The last one asked for is kept.
  const Table& dense(std::size_t layer) {
    if (dense_layer_ == layer) return dense_;
    dense_layer_ = layer;
    dense_ = Table(states_.rows(), network_.sizes[layer]);
    for (std::size_t row = 0; row < dense_.rows(); ++row) {
      if (states_[layer].is<Bits>()) {
        std::ranges::copy(states_[layer].as<Bits>()[row], dense_[row].begin());
      } else {
        std::ranges::copy(states_[layer].as<Means>()[row], dense_[row].begin());
      }
    }
    return dense_;
  }

  static void add_weighted_rows(const Table& table, std::span<const float> weights, arma::mat& sums) {
    SparseRows one_row;
    one_row.push_back(weights);
    add_product_by_rows(one_row, table, sums.memptr());
  }

  const Tables& tables_;
  const Network& network_;
  const States& states_;
  Parameters& gradient_;
  std::vector<std::uint64_t> lengths_;
  std::vector<float> weights_;
  std::vector<float> negated_weights_;
  std::vector<SparseRows> sparse_;
  Table dense_;
  std::optional<std::size_t> dense_layer_;
};

}  // namespace

void add_fast_gradient(const Tables& tables, const States& states, double scale, Parameters& gradient) {
  const Network& network = tables.network();
  GradientSum sum(tables, states, scale, gradient);
  for (std::size_t layer = 0; layer <= network.depth(); ++layer) {
    if (states[layer].is<Unset>()) continue;
    if (layer < network.directed) {
      sum.add_directed_link(layer + 1);
      continue;
    }
    sum.add_bias(layer);
    if (layer < network.depth()) sum.add_undirected_link(layer + 1);
  }
}

}  // namespace schatten::layers
