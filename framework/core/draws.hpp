#pragma once

#include <span>
#include <vector>

#include <schatten/core/capabilities.hpp>

namespace schatten {

struct ModelDraws {
  States states;
  /// Whether they are independent draws from the model, rather than the ends of Markov chains.
  bool exact;
};

/// One joint state for each entry of `lengths` (which only count models read): exact draws if the model
/// offers them, else chains that anneal for half of `sweeps` and run for the rest. `data` shapes the chains'
/// base.
ModelDraws draw_from_model(const BoundModel& bound, const DataSummary& data,
                           std::span<const std::uint64_t> lengths, std::size_t sweeps, Stream stream);

/// The states after `sweeps` sweeps at t = 1 from `start`, on all threads. Row i draws from position i of
/// `stream`.
States advance(const Path& path, const States& start, std::size_t sweeps, Stream stream);

/// E[h | v] as Means, for every hidden layer, averaged over the second half of `sweeps` Gibbs sweeps.
States posterior_means(const BoundModel& bound, const Examples& examples, std::size_t sweeps, Stream stream);

}  // namespace schatten
