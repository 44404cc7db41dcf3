#pragma once

#include <armadillo>

namespace schatten {

/// For each column of the weights, whether it varies far less than the strongest does. The prior switches off
/// the units that a corpus does not need, and the order of their words is noise.
inline arma::urowvec unused_units(const arma::mat& weights) {
  constexpr double kLeastSpread = 0.02;
  const arma::rowvec spreads = arma::stddev(weights);
  return spreads < kLeastSpread * spreads.max();
}

}  // namespace schatten
