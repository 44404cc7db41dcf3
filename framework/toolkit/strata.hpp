#pragma once

#include <schatten/toolkit/annealing_runs.hpp>
#include <schatten/toolkit/mode_search.hpp>

namespace schatten {

struct StratifiedEstimate : SharedEstimate {
  /// Each mode's share of Z, at a typical length. The rest is in none of them.
  std::vector<double> shares;
};

/// Stratified annealing. Each mode z, and the data's mean point, gives a base q_z of independent units. With
/// r(z | x) = q_z(x) / sum_y q_y(x), which sums to 1 over z,
///     Z = sum over z of E[w r(z | x)],  over chains that anneal from q_z and end at x with weight w.
/// So a chain need only stay in the mode that it starts in. The points that the search kept are summed
/// exactly, and chains count only elsewhere, which in a peaked model leaves little noise. For documents it
/// anneals to the longest length, and from there down through the others. `effort` is the steps of a plain
/// run of about the same cost.
StratifiedEstimate anneal_strata(const Landscape& landscape, const Modes& modes, const Examples& examples,
                                 std::size_t effort, std::size_t chains, Evaluation& evaluation);

/// Draws from the model, each with its chain and the log of its share of an unbiased estimate of Z.
struct WeightedPoints {
  Bits points;
  std::vector<std::size_t> chains;
  std::vector<double> log_weights;
};

/// The points that the chains of stratified annealing visit in so many last sweeps. No point is summed
/// exactly, so `modes` has none. Z must not depend on a length.
WeightedPoints annealed_points(const Landscape& landscape, const Modes& modes, std::size_t steps,
                               std::size_t chains, std::size_t last_sweeps, Evaluation& evaluation);

}  // namespace schatten
