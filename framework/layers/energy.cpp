#include <schatten/layers/energy.hpp>

#include <cmath>

#include <schatten/numerics/logs.hpp>

namespace schatten::layers {
namespace {

double softplus_sum(const double* logits, std::size_t size) {
  constexpr std::size_t kFactors = 1000;  // each at most 2
  double sum = 0;
  for (std::size_t first = 0; first < size; first += kFactors) {
    double product = 1;
    for (std::size_t i = first; i < std::min(size, first + kFactors); ++i) {
      sum += std::max(logits[i], 0.0);
      product += product * std::exp(-std::abs(logits[i]));
    }
    sum += std::log(product);
  }
  return sum;
}

std::vector<arma::mat> columns_of(const States& states) {
  std::vector<arma::mat> x;
  for (const LayerStates& layer : states.layers) x.push_back(to_columns(layer));
  return x;
}

/// The dot product of each column of a with the same column of b.
arma::rowvec dots(const arma::mat& a, const arma::mat& b) {
  arma::rowvec result(a.n_cols);
  for (std::size_t i = 0; i < a.n_cols; ++i) result[i] = arma::dot(a.col(i), b.col(i));
  return result;
}

}  // namespace

arma::rowvec normalizers(const arma::mat& logits, bool counts) {
  arma::rowvec result(logits.n_cols);
  for (std::size_t i = 0; i < logits.n_cols; ++i) {
    const std::span<const double> column(logits.colptr(i), logits.n_rows);
    result[i] = counts ? log_sum_exp(column) : softplus_sum(column.data(), column.size());
  }
  return result;
}

arma::mat conditional_means(arma::mat logits, bool counts, const arma::rowvec& lengths) {
  if (counts) {
    logits.each_row() -= normalizers(logits, true);
    for (double& value : logits) value = std::exp(value);
    logits.each_row() %= lengths;
  } else {
    for (double& value : logits) value = 1 / (1 + std::exp(-value));
  }
  return logits;
}

UpperTerms upper_terms(const Network& network, std::size_t layer, const std::vector<arma::mat>& x) {
  const std::size_t count = x.back().n_cols;
  UpperTerms terms{arma::zeros<arma::rowvec>(count), arma::zeros<arma::rowvec>(count)};
  for (std::size_t l = layer + 1; l <= network.depth(); ++l) {
    (network.scales_bias(l) ? terms.per_token : terms.constant) += network.bias(l).t() * x[l];
    if (l > layer + 1) terms.constant += dots(x[l - 1], network.weights(l) * x[l]);
    if (l <= network.directed) {
      const bool counts = network.is_counts(l - 1);
      (counts ? terms.per_token : terms.constant) -=
          normalizers(network.input_from_above(l - 1, x[l]), counts);
    }
  }
  if (network.normalized()) terms.constant -= normalizers(network.bias(network.depth()), false)[0];
  return terms;
}

arma::vec log_joint(const Network& network, const States& states) {
  const std::vector<arma::mat> x = columns_of(states);
  const UpperTerms upper = upper_terms(network, 0, x);
  const arma::rowvec lengths = arma::sum(x[0], 0);
  return (dots(x[0], network.input_from_above(0, x[1])) + upper.constant + lengths % upper.per_token).t();
}

void add_exact_gradient(const Network& network, const States& states, double scale, Parameters& gradient) {
  const std::vector<arma::mat> x = columns_of(states);
  const arma::rowvec weights = scale * weights_of(states).t();
  const arma::rowvec lengths = arma::sum(x[0], 0);
  const std::size_t top = network.depth();
  for (std::size_t layer = 0; layer <= top; ++layer) {
    if (states[layer].is<Unset>()) continue;
    // dE/da for the layer's input a: m(a) - x under a directed link, else -x
    arma::mat pull = -x[layer];
    if (layer < network.directed) {
      pull +=
          conditional_means(network.input_from_above(layer, x[layer + 1]), network.is_counts(layer), lengths);
    } else if (network.normalized()) {
      pull.each_col() += conditional_means(network.bias(top), false, {});
    }
    pull.each_row() %= weights;
    if (layer < top) gradient[weights_block(layer + 1)] += pull * x[layer + 1].t();
    if (network.scales_bias(layer)) pull.each_row() %= lengths;
    gradient[bias_block(layer)] += arma::sum(pull, 1);
  }
}

}  // namespace schatten::layers
