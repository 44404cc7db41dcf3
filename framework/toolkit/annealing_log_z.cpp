// The Annealer's estimate of log Z: its runs, the search for modes, and the warnings when they are at odds.

#include <schatten/toolkit/annealing.hpp>
#include <schatten/toolkit/far_modes.hpp>
#include <schatten/toolkit/log_z_runs.hpp>
#include <schatten/toolkit/settling.hpp>
#include <schatten/toolkit/strata.hpp>

namespace schatten {
namespace {

using namespace settling;

constexpr std::size_t kMostStepsToCatchUp = 16384;
/// Two estimates of log Z that are further apart than this many nats are at odds.
constexpr double kDisagreement = 0.8;
/// A log Z this far above its floor has its mass spread over many states.
constexpr double kBroad = 3;

}  // namespace

std::vector<double> Annealer::log_z_floors(const BoundModel& bound, const Examples& examples,
                                           Evaluation& evaluation) const {
  const auto landscape = search_ > 0 && !bound.model().normalized() ? find<Landscape>(bound) : nullptr;
  return landscape ? search_modes(*landscape, examples, search_, evaluation).log_floors
                   : std::vector<double>{};
}

Estimate Annealer::log_z(const BoundModel& bound, const Examples& examples, Evaluation& evaluation,
                         std::optional<double> log_marginal) const {
  const auto annealing = require<Annealing>(bound);
  const auto paths = annealing->free(summarize(examples));
  if (paths.empty()) return {std::vector<double>(examples.rows())};
  if (auto exact = paths[0]->log_sums(examples)) return {std::move(*exact)};

  const std::size_t chains = chains_.value_or(kSharedChains);
  const auto landscape = search_ > 0 ? find<Landscape>(bound) : nullptr;
  const Modes modes = landscape ? search_modes(*landscape, examples, search_, evaluation) : Modes{};
  std::vector<double> shares;
  const auto anneal_from_modes = [&](std::size_t steps) {
    StratifiedEstimate estimate = anneal_strata(*landscape, modes, examples, steps, chains, evaluation);
    shares = std::move(estimate.shares);
    return estimate;
  };

  if (auto exact = enumerated(bound, examples, Phase::model, evaluation)) {
    Estimate estimate{std::move(*exact)};
    estimate.floor = estimate.mean();
    if (!landscape) return estimate;
    anneal_from_modes(kFirstSharedSteps);
    estimate.modes = describe_modes(*landscape, modes, shares, examples);
    return estimate;
  }

  LogZRuns runs(modes.log_floors);
  const std::size_t plain_runs = second_opinion_ ? paths.size() : 1;
  for (std::size_t i = 0; i < plain_runs; ++i) {
    runs.add([&, i](std::size_t steps) {
      return run_shared(*paths[i], examples, bound.model().layers(), steps, chains, evaluation);
    });
  }
  if (landscape) runs.add(anneal_from_modes);
  const auto run = [&](std::size_t steps) {
    Estimate latest = runs.run(steps);
    if (log_marginal) evaluation.figure_so_far(*log_marginal - latest.mean());
    return latest;
  };
  // The run from the modes can be precise about those and blind to the broad mass around the data. Only the
  // first plain run measures that, so it must either agree or be unable to catch up.
  const auto may_catch_up = [&](const Estimate& largest) {
    const SharedEstimate& plain = runs.latest(0);
    return runs.leader() == plain_runs && plain.mean() < largest.mean() - kDisagreement &&
           plain.reach > largest.mean();
  };
  const auto plausible = [&](const Estimate& largest) {
    return runs.shortfall() <= tolerance_ &&
           (!may_catch_up(largest) || *largest.steps >= kMostStepsToCatchUp);
  };
  auto [estimate, change] =
      steps_ ? std::pair(run(*steps_), std::optional<double>())
             : double_until_settled(run, kFirstSharedSteps, max_steps_.value_or(kMostSharedSteps), tolerance_,
                                    plausible);
  if (landscape) estimate.modes = describe_modes(*landscape, modes, shares, examples);

  add_warnings(estimate, "log Z", change, landscape && runs.lead() < kAgreement);
  if (chains == 1) {
    estimate.warnings.emplace_back(R"(one chain says little of the error of log Z. Raise "chains")");
  }
  if (runs.shortfall() > std::max(tolerance_, 2 * estimate.monte_carlo_error.value_or(0))) {
    estimate.warnings.push_back(
        fmt::format("annealing missed a mode: a certain lower bound puts log Z {:.2f} nats higher. That "
                    "bound is used, but the "
                    "true likelihood may be lower still. {}",
                    runs.shortfall(), remedy()));
  }
  // In a peaked model, weights are spread by the modes that their chains end in, which says nothing of a
  // bias.
  const bool is_broad = estimate.floor && estimate.mean() > *estimate.floor + kBroad;
  const double headroom = runs.latest(0).reach.value_or(0) - estimate.mean();
  if (steps_ && is_broad && headroom > kDisagreement && estimate.warnings.empty()) {
    estimate.warnings.push_back(
        fmt::format("log Z has not settled: the spread of the weights suggests that more steps could raise "
                    "it by {:.1f} nats. {}",
                    headroom, remedy()));
  } else if (may_catch_up(estimate)) {
    estimate.warnings.emplace_back(
        "log Z has not settled: it rests on the modes that the search found, and the plain run is too rough "
        "to show that "
        "there is no more mass elsewhere. Raise \"steps\"");
  }
  if (search_ > 0 && !landscape) {
    estimate.warnings.emplace_back(
        R"(the model offers no "landscape", so nothing searched for modes that annealing misses, and the figure may )"
        R"(be far too high. Set "search" to 0 to accept that)");
  }
  // A run from the modes is expected to lead, where there is a hidden one. A plain run is not.
  if (runs.leader() < plain_runs && runs.lead() > kDisagreement) {
    estimate.warnings.push_back(
        fmt::format("one run for log Z ends {:.2f} nats above the next, so it was lucky or the others missed "
                    "a mode. Its Z is "
                    "used. {}",
                    *runs.lead(), landscape ? remedy() : R"(Leave "search" on)"));
  }
  return estimate;
}

}  // namespace schatten
