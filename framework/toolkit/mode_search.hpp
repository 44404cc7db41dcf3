#pragma once

#include <vector>

#include <schatten/core/evaluator.hpp>
#include <schatten/core/landscape.hpp>

namespace schatten {

/// What a search finds. Training lowers the energy near the data and raises it near its chains, and nothing
/// holds it up elsewhere. So modes grow that outweigh the data's, and that no annealing run from a smooth
/// base reaches.
struct Modes {
  /// The means of independent units fitted to each distinct mode, roughly the heaviest first.
  Means means;
  /// The log of a rough share of the mass for each, with 0 for the heaviest.
  std::vector<double> log_shares;
  /// The mean point of the examples.
  std::vector<float> data_mean;
  /// The highest distinct points that were visited, in ascending order of their bits.
  Bits points;
  std::vector<Height> heights;
  /// A certain lower bound on each example's log Z.
  std::vector<double> log_floors;
};

/// Climbs from `starts` points, half of them random and half at examples, then breeds the highest ends while
/// that finds higher ones.
Modes search_modes(const Landscape& landscape, const Examples& examples, std::size_t starts,
                   Evaluation& evaluation);

/// Takes points up to peaks, by sweeps that flip a unit whenever that raises f.
void climb(Walkers& walkers, std::span<const double> lengths, std::size_t sweeps);

/// The log of the sum of f over these, at this length.
double log_sum(std::span<const Height> heights, double length);

/// The example of median length.
std::size_t typical_example(const Examples& examples);

}  // namespace schatten
