#include "plain.hpp"

namespace schatten::bench {
namespace {

arma::mat sigmoid(const arma::mat& logits) { return 1 / (1 + arma::exp(-logits)); }
double softplus_sum(const arma::vec& logits) { return arma::accu(arma::log1p(arma::exp(logits))); }
arma::mat draw(const arma::mat& means) {
  return arma::conv_to<arma::mat>::from(arma::randu(arma::size(means)) < means);
}
arma::mat plus_bias(const arma::mat& input, const arma::mat& bias) { return input.each_col() + bias; }

}  // namespace

void plain_sbn_update(const arma::mat& visible, int sweeps, double rate, Parameters& parameters) {
  arma::mat& c = parameters[0];
  arma::mat& weights = parameters[1];
  arma::mat& b = parameters[2];
  arma::mat hidden = draw(arma::repmat(sigmoid(b), 1, visible.n_cols));
  arma::mat logits = plus_bias(weights * hidden, c);
  const arma::mat fields = plus_bias(weights.t() * visible, b);
  for (arma::uword n = 0; n < visible.n_cols; ++n) {
    double normalizer = softplus_sum(logits.col(n));
    for (arma::uword visit = 0; visit < sweeps * weights.n_cols; ++visit) {
      const arma::uword j = visit % weights.n_cols;
      const double sign = 1 - 2 * hidden(j, n);
      const arma::vec flipped = logits.col(n) + sign * weights.col(j);
      const double flipped_normalizer = softplus_sum(flipped);
      if (arma::randu() * (1 + std::exp(flipped_normalizer - normalizer - sign * fields(j, n))) >= 1)
        continue;
      hidden(j, n) += sign;
      logits.col(n) = flipped;
      normalizer = flipped_normalizer;
    }
  }
  const arma::mat residual = sigmoid(logits) - visible;
  weights -= rate / visible.n_cols * residual * hidden.t();
  c -= rate * arma::mean(residual, 1);
  b -= rate * (sigmoid(b) - arma::mean(hidden, 1));
}

void plain_rbm_update(const arma::mat& visible, int sweeps, double rate, Parameters& parameters) {
  arma::mat& c = parameters[0];
  arma::mat& weights = parameters[1];
  arma::mat& b = parameters[2];
  const arma::mat positive = sigmoid(plus_bias(weights.t() * visible, b));
  arma::mat negative = positive;
  arma::mat fantasy;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    fantasy = draw(sigmoid(plus_bias(weights * draw(negative), c)));
    negative = sigmoid(plus_bias(weights.t() * fantasy, b));
  }
  weights -= rate / visible.n_cols * (fantasy * negative.t() - visible * positive.t());
  c -= rate * arma::mean(fantasy - visible, 1);
  b -= rate * arma::mean(negative - positive, 1);
}

}  // namespace schatten::bench
