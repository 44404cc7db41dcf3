#pragma once

#include <schatten/toolkit/stack/tables.hpp>

namespace schatten::layers {

/// Independent coins for the hidden units: the base of a path that tempers the prior.
struct Coins {
  /// For each layer, one row. The visible layer's is empty.
  std::vector<Table> logits;
  double log_sum = 0;
};

Coins fair_coins(const Network& network);
/// Any base gives an unbiased estimate. Trained codes are sparse, and fair coins waste steps on the way
/// there.
Coins coins_like_prior(const Tables& tables);

}  // namespace schatten::layers
