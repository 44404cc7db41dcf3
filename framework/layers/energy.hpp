#pragma once

#include <schatten/layers/network.hpp>

/// The log joint and its gradient, in double. Matrices hold one state per column.
namespace schatten::layers {

/// A(a) for each column: sum softplus(a), or for counts log sum exp(a), which the length multiplies.
arma::rowvec normalizers(const arma::mat& logits, bool counts);
/// sigmoid(a), or for counts lengths * softmax(a).
arma::mat conditional_means(arma::mat logits, bool counts, const arma::rowvec& lengths);

/// What the log joint takes from the layers above `layer`, when x is that layer's value and D its total:
///     -E = x.b + x' W x_(layer+1) + constant + D per_token
/// Links below `layer` are left out. `x` has one matrix for each layer of the network.
struct UpperTerms {  // NOLINT(bugprone-exception-escape): Armadillo's moves may allocate
  arma::rowvec constant;
  arma::rowvec per_token;
};
UpperTerms upper_terms(const Network& network, std::size_t layer, const std::vector<arma::mat>& x);

arma::vec log_joint(const Network& network, const States& states);

/// Unset layers are summed out: the directed terms that they take part in average to zero.
void add_exact_gradient(const Network& network, const States& states, double scale, Parameters& gradient);

}  // namespace schatten::layers
