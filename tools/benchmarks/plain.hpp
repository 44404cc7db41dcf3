#pragma once

#include <schatten/core/blocks.hpp>

/// SGD updates as the textbook writes them: in double, with an exp and a log wherever the formula has one.
/// `visible` has one example in each column.
namespace schatten::bench {

void plain_sbn_update(const arma::mat& visible, int sweeps, double rate, Parameters& parameters);
void plain_rbm_update(const arma::mat& visible, int sweeps, double rate, Parameters& parameters);

}  // namespace schatten::bench
