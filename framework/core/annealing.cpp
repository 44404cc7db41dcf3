#include <schatten/core/annealing.hpp>

namespace schatten {
namespace {

/// A run for log Z serves every example, so it can afford many more steps and chains than runs per example.
constexpr std::size_t kFirstSharedSteps = 512;
constexpr std::size_t kMostSharedSteps = 262144;
constexpr std::size_t kSharedChains = 100;
constexpr std::size_t kFirstStepsPerExample = 128;
constexpr std::size_t kMostStepsPerExample = 16384;
/// Each example gets its share of these, but at least two.
constexpr std::size_t kChainsForAllExamples = 1000;
constexpr std::size_t kPilotExamples = 200;

std::optional<std::size_t> optional_count(const Options& options, const std::string& name) {
  if (!options.values().contains(name) || !options.has(name) || options.is_word(name)) return std::nullopt;
  return options.integer(name);
}

/// Doubles the steps until the mean moves by no more than the tolerance and is itself that precise.
/// Returns the last run, and its change if it did not settle.
template <class Run>
auto double_until_settled(const Run& run, std::size_t first, std::size_t most, double tolerance) {
  std::size_t steps = std::min(first, (most + 1) / 2);
  auto latest = run(steps);
  std::optional<double> change = INFINITY;
  while (change && steps < most && std::isfinite(latest.mean())) {
    const double before = latest.mean();
    steps = std::min(2 * steps, most);
    latest = run(steps);
    change = std::abs(latest.mean() - before);
    if (*change <= tolerance && latest.monte_carlo_error.value_or(0) <= tolerance / 2) change.reset();
  }
  return std::pair(std::move(latest), change);
}

/// Raising estimates to their floors also cuts off the low side of mere noise, which would bias them. So it
/// is only done once a mode has clearly been missed.
void check_floors(SharedEstimate& estimate, double tolerance, bool correct) {
  std::vector<double> raised = estimate.logs;
  double gap = 0;
  for (std::size_t row = 0; row < estimate.floors.size(); ++row) {
    raised[row] = std::max(raised[row], estimate.floors[row]);
    gap += (raised[row] - estimate.logs[row]) / raised.size();
  }
  if (!(gap > tolerance)) return;
  if (correct) estimate.logs = std::move(raised);
  estimate.warnings.push_back(fmt::format(
      "annealing missed a mode: a sum over states that the data and the chains reach puts log Z {:.2f} nats "
      "higher. {}",
      gap,
      correct ? R"(That sum is used, but the true likelihood may be lower still. Raise "steps" or "chains")"
              : R"(The figure is too high by at least that. Raise "steps", or set it to "auto")"));
}

void add_log_bases(const Path& path, const Examples& examples, double sign,
                   std::vector<double>& log_weights) {
  for (std::size_t row = 0; row < log_weights.size(); ++row)
    log_weights[row] += sign * path.log_base(examples, row);
}

ChainRecipe recipe_along(const Path& path, Order order) {
  const bool reverse = order == Order::reverse;
  const auto log_weights = [&path, order, reverse](ChainBlock& block) {
    std::vector<double> logs(block.streams.size());
    anneal(path, *path.chains(block.start, block.streams), order, block, logs);
    add_log_bases(path, block.start[0], reverse ? -1 : 1, logs);
    return logs;
  };
  return {.name = reverse ? "reverse" : "forward", .log_weights = log_weights, .reciprocal = reverse};
}

}  // namespace

std::vector<Option> Annealer::options_per_example() {
  return {
      Option::integer("steps", "Annealing steps; \"auto\" doubles them until the figure settles")
          .at_least(1)
          .at_most(1e8)
          .or_word("auto")
          .by_default(std::string("auto")),
      Option::real("tolerance", "How far the mean may move, in nats, and still count as settled")
          .above(0)
          .by_default(0.2),
      Option::integer("max_steps",
                      fmt::format("Where doubling stops; if unset, {} for log Z and {} for runs per example",
                                  kMostSharedSteps, kMostStepsPerExample))
          .at_least(2)
          .at_most(1e8),
      Option::integer(
          "chains",
          fmt::format("Chains in each run; if unset, {} for log Z, and for runs per example {} shared "
                      "among the examples, 2 to 100 each",
                      kSharedChains, kChainsForAllExamples))
          .at_least(1)
          .at_most(1e6),
  };
}

std::vector<Option> Annealer::options() {
  std::vector<Option> all = options_per_example();
  all.push_back(Option::integer("example_chains",
                                "Chains for each example, where they should differ from those for log Z")
                    .at_least(1)
                    .at_most(1e6));
  all.push_back(Option::flag(
      "second_opinion", "Correct log Z by a second opinion with fixed steps too, as automatic steps do"));
  return all;
}

Annealer::Annealer(const Options& options)
    : steps_(optional_count(options, "steps")),
      max_steps_(optional_count(options, "max_steps")),
      chains_(optional_count(options, "chains")),
      example_chains_(optional_count(options, "example_chains")),
      tolerance_(options.real("tolerance")),
      second_opinion_(!steps_ ||
                      (options.values().contains("second_opinion") && options.flag("second_opinion"))) {
  if (!example_chains_) example_chains_ = chains_;
}

void Annealer::check(const BoundModel& bound) {
  const Layer visible = bound.model().layers().front();
  const auto annealing = require<Annealing>(bound);
  annealing->clamped();
  annealing->free({visible.units, 0, visible.size, std::vector<double>(visible.size)});
}

void Annealer::add_warnings(Estimate& estimate, const std::string& subject,
                            std::optional<double> unsettled_change) const {
  const char* more = steps_ ? R"(Raise "steps", or set it to "auto")" : R"(Raise "max_steps")";
  // The log of an unbiased estimate is off by about half its variance.
  const double bias = estimate.variance.value_or(0) / 2;
  if (unsettled_change) {
    estimate.warnings.push_back(
        fmt::format("{} has not settled: the last doubling, to {} steps, moved it by {:.2f} nats, with a "
                    "Monte Carlo error of "
                    "{:.2f} (tolerance {}). {} or \"chains\"",
                    subject, *estimate.steps, *unsettled_change, estimate.monte_carlo_error.value_or(0),
                    tolerance_, more));
  } else if (steps_ && bias > 2 * tolerance_) {
    estimate.warnings.push_back(
        fmt::format("{} has not settled: the chains' spread suggests that more steps would move it by {:.1f} "
                    "nats or more. {}",
                    subject, bias, more));
  }
  if (estimate.chains > 1 && estimate.effective_sample_size < std::min(1 + 0.1 * estimate.chains, 20.0)) {
    estimate.warnings.push_back(
        fmt::format("the weights of {} have collapsed: {} chains count as {:.1f}, so its error may be far "
                    "larger than shown. {}",
                    subject, estimate.chains, estimate.effective_sample_size, more));
  }
}

Estimate Annealer::per_example(const ChainRecipe& recipe, const States& starts,
                               Evaluation& evaluation) const {
  const std::size_t chains = example_chains_.value_or(
      std::clamp<std::size_t>(kChainsForAllExamples / starts.rows(), 2, kSharedChains));
  const auto run_on = [&](const States& rows) {
    return [&](std::size_t steps) { return run_per_example(recipe, rows, steps, chains, evaluation); };
  };
  Estimate estimate;
  std::optional<double> change;
  if (steps_) {
    estimate = run_on(starts)(*steps_);
  } else {
    const bool few = starts.rows() <= kPilotExamples;
    const States pilot =
        few ? starts : starts.select(random_subset(starts.rows(), kPilotExamples, {0, "pilot"}));
    std::tie(estimate, change) = double_until_settled(run_on(pilot), kFirstStepsPerExample,
                                                      max_steps_.value_or(kMostStepsPerExample), tolerance_);
    if (!few) estimate = run_on(starts)(*estimate.steps);
  }
  add_warnings(estimate, "the " + recipe.name + " run", change);
  return estimate;
}

Estimate Annealer::log_marginals(const BoundModel& bound, const Examples& examples,
                                 Evaluation& evaluation) const {
  const auto annealing = require<Annealing>(bound);
  const auto path = annealing->clamped();
  if (auto exact = path->log_sums(examples)) return {std::move(*exact)};
  return per_example(forward_recipe(*path), States::clamped(examples, bound.model().layers().size()),
                     evaluation);
}

SharedEstimate Annealer::settled_log_z(const Path& path, const BoundModel& bound, const Examples& examples,
                                       Evaluation& evaluation) const {
  const auto run = [&](std::size_t steps) {
    return run_shared(path, examples, bound.model().layers(), steps, chains_.value_or(kSharedChains),
                      evaluation);
  };
  auto [estimate, change] = steps_ ? std::pair(run(*steps_), std::optional<double>())
                                   : double_until_settled(run, kFirstSharedSteps,
                                                          max_steps_.value_or(kMostSharedSteps), tolerance_);
  add_warnings(estimate, "log Z", change);
  if (estimate.chains == 1) {
    estimate.warnings.emplace_back(
        "one chain says nothing of the error of log Z, so the standard error leaves it out. Raise "
        "\"chains\"");
  }
  check_floors(estimate, tolerance_, second_opinion_);
  return estimate;
}

Estimate Annealer::log_z(const BoundModel& bound, const Examples& examples, Evaluation& evaluation) const {
  const auto annealing = require<Annealing>(bound);
  const auto paths = annealing->free(summarize(examples));
  if (paths.empty()) return {std::vector<double>(examples.rows())};
  if (auto exact = paths[0]->log_sums(examples)) return {std::move(*exact)};

  // A run errs low by missing modes, and high only by luck, so the largest Z is the one to believe.
  Estimate best = settled_log_z(*paths[0], bound, examples, evaluation);
  std::string best_base = paths[0]->base_name();
  for (std::size_t i = 1; second_opinion_ && i < paths.size(); ++i) {
    Estimate other = settled_log_z(*paths[i], bound, examples, evaluation);
    std::string other_base = paths[i]->base_name();
    if (other.mean() > best.mean()) {
      std::swap(best, other);
      std::swap(best_base, other_base);
    }
    const double gap = best.mean() - other.mean();
    const double noise = std::hypot(best.monte_carlo_error.value_or(0), other.monte_carlo_error.value_or(0));
    if (gap > std::max(2 * tolerance_, 3 * noise)) {
      best.warnings.push_back(
          fmt::format("log Z is {:.2f} nats larger annealed from {} than from {}, so one run missed a mode. "
                      "The larger is used, but "
                      "both may miss others. Raise \"steps\" or \"chains\", and compare with a reverse run",
                      gap, best_base, other_base));
    }
  }
  return best;
}

ChainRecipe forward_recipe(const Path& clamped) { return recipe_along(clamped, Order::forward); }
ChainRecipe reverse_recipe(const Path& clamped) { return recipe_along(clamped, Order::reverse); }

Result annealing_result(ResultKind kind, const Estimate& log_marginals, const Estimate* log_z,
                        const Examples& examples) {
  std::vector<double> logs = log_marginals.logs;
  for (std::size_t row = 0; log_z != nullptr && row < logs.size(); ++row) logs[row] -= log_z->logs[row];
  Result result = likelihood_result(kind, std::move(logs), examples);
  if (log_z != nullptr) result.log_z = log_z->mean();

  bool error_known = true;
  for (const Estimate* part : {&log_marginals, log_z}) {
    if (part == nullptr || !part->steps) continue;
    result.steps = std::max(result.steps.value_or(0), *part->steps);
    // That of log Z where there is one: its error is the one that more examples do not reduce.
    result.effective_sample_size = part->effective_sample_size;
    result.warnings.insert(result.warnings.end(), part->warnings.begin(), part->warnings.end());
    error_known &= part->monte_carlo_error.has_value();
  }
  // Noise that is independent between examples is already in their spread. That of log Z is not.
  const double own = log_marginals.monte_carlo_error.value_or(0);
  const double shared = log_z != nullptr ? log_z->monte_carlo_error.value_or(0) : 0;
  const double spread = std::sqrt(std::max(0.0, std::pow(result.standard_error, 2) - own * own));
  result.standard_error = std::hypot(spread, own, shared);
  if (error_known) {
    result.spread_error = spread;
    result.monte_carlo_error = std::hypot(own, shared);
  }
  return result;
}

}  // namespace schatten
