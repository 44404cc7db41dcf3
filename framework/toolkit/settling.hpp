#pragma once

#include <cmath>
#include <optional>

#include <schatten/toolkit/annealing_runs.hpp>

/// How long the Annealer's runs go on: what its runs for log Z and for each example share.
namespace schatten::settling {

/// A run for log Z serves every example, so it can afford many more steps and chains than runs per example.
inline constexpr std::size_t kFirstSharedSteps = 512;
inline constexpr std::size_t kMostSharedSteps = 262144;
inline constexpr std::size_t kSharedChains = 100;
/// Two estimates within this many nats confirm each other.
inline constexpr double kAgreement = 0.5;

/// Doubles the steps until the mean moves by no more than the tolerance and is itself that precise.
/// Returns the last run, and its change if it did not settle.
template <class Run, class Plausible>
auto double_until_settled(const Run& run, std::size_t first, std::size_t most, double tolerance,
                          const Plausible& plausible) {
  std::size_t steps = std::min(first, (most + 1) / 2);
  Estimate latest = run(steps);
  std::optional<double> change = INFINITY;
  while (change && steps < most && std::isfinite(latest.mean())) {
    const double before = latest.mean();
    steps = std::min(2 * steps, most);
    latest = run(steps);
    change = std::abs(latest.mean() - before);
    if (*change <= tolerance && latest.monte_carlo_error.value_or(0) <= tolerance / 2 && plausible(latest))
      change.reset();
  }
  return std::pair(std::move(latest), change);
}

}  // namespace schatten::settling
