#include <schatten/toolkit/annealing.hpp>

#include <bit>

#include <schatten/toolkit/annealing/doubling.hpp>

namespace schatten {
namespace {

/// A run for log Z serves every example, so it can afford many more steps and chains than runs per example.
constexpr std::size_t kSharedChains = 100;
constexpr std::size_t kFirstSharedSteps = 512;
constexpr std::size_t kFirstStepsPerExample = 128;

/// What each effort allows automatic steps.
struct Allowance {
  std::size_t shared_steps;
  std::size_t steps_per_example;
  /// Of one run over all the examples, or over a thousand if there are more.
  double sweeps_of_examples;
  /// How often the search for modes may be doubled.
  std::size_t widenings;
  /// See Doubling.
  double aim;
  double tolerance;
};
constexpr std::array<Allowance, 3> kAllowances{{{1024, 1024, 0x1p18, 1, 0.5, 1},
                                                {4096, 4096, 0x1p20, 4, 0.2, 0.5},
                                                {262144, 16384, 0x1p26, 6, 0.2, 0.2}}};

/// Each example gets its share of these, but at least two.
constexpr std::size_t kChainsForAllExamples = 1000;
constexpr std::size_t kTrialExamples = 200;
constexpr std::int64_t kSearchStarts = 600;

std::optional<std::size_t> optional_count(const Options& options, const std::string& name) {
  if (!options.values().contains(name) || !options.has(name) || options.is_word(name)) return std::nullopt;
  return options.integer(name);
}

/// One chain has no second opinion, so some of the rows get one. It is no news if that is the worse.
void compare_bases(const ChainRecipe& recipe, const States& starts, const std::vector<double>& best,
                   Estimate& estimate, Evaluation& evaluation) {
  const Estimate other = run_per_example(second_opinion_of(recipe), starts, *estimate.steps, 1, evaluation);
  const double noise = 3 * std::sqrt(estimate.variance.value_or(0));
  double missed = 0;
  for (std::size_t i = 0; i < best.size(); ++i)
    missed += std::max(0.0, other.logs[i] - best[i] - noise) / best.size();
  if (missed <= kAgreement) return;
  estimate.warnings.emplace_back(
      WarningCode::missed_mode,
      fmt::format("the {} run has missed modes: on {} examples, a chain from another base raises the mean by "
                  "{:.1f} nats or "
                  "more. Give each example at least two \"chains\", which then start from both bases",
                  recipe.name, best.size(), missed));
}

/// One chain has no spread, so some of the rows get a second.
void measure_variance(const ChainRecipe& recipe, const States& starts, Estimate& estimate,
                      Evaluation& evaluation) {
  const std::vector<std::size_t> rows = random_subset(
      starts.rows(), std::clamp<std::size_t>(starts.rows() / 10, 16, 100), {0, "second chains"});
  ChainRecipe again = recipe;
  again.name += " again";
  const Estimate second = run_per_example(again, starts.select(rows), *estimate.steps, 1, evaluation);
  double variance = 0;
  std::vector<double> best;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    best.push_back(std::max(second.logs[i], estimate.logs[rows[i]]));
    variance += std::pow(second.logs[i] - estimate.logs[rows[i]], 2) / (2 * rows.size());
  }
  if (!std::isfinite(variance)) return;
  estimate.variance = variance;
  estimate.monte_carlo_error = std::sqrt(variance / starts.rows());
  if (recipe.second_opinion) compare_bases(recipe, starts.select(rows), best, estimate, evaluation);
}

void add_log_bases(const Path& path, const Examples& examples, double sign,
                   std::vector<double>& log_weights) {
  for (std::size_t row = 0; row < log_weights.size(); ++row)
    log_weights[row] += sign * path.log_base(examples, row);
}

std::optional<double> sum_of(std::optional<double> a, std::optional<double> b) {
  return a && b ? std::optional(*a + *b) : std::nullopt;
}

ChainRecipe recipe_along(const Path& path, Order order) {
  const bool reverse = order == Order::reverse;
  const auto log_weights = [&path, order, reverse](ChainBlock& block) {
    std::vector<double> logs(block.streams.size());
    anneal(path, *path.chains(block.start, block.streams), order, block, logs);
    add_log_bases(path, block.start[0], reverse ? -1 : 1, logs);
    return logs;
  };
  return {.name = reverse ? "reverse" : "forward",
          .log_weights = log_weights,
          .reciprocal = reverse,
          .rows_per_block = path.rows_per_block()};
}

}  // namespace

std::vector<Option> Annealer::options_per_example() {
  return {
      Option::integer("steps", "Annealing steps; \"auto\" doubles them until the figure settles")
          .at_least(1)
          .at_most(1e8)
          .or_word("auto")
          .by_default(std::string("auto")),
      Option::word("effort", "How far automatic steps and the search for modes may be doubled",
                   {kEffortNames.begin(), kEffortNames.end()})
          .by_default(std::string("normal")),
      Option::real("tolerance",
                   "How far the mean may move, in nats, and still count as settled; if unset, by \"effort\"")
          .above(0),
      Option::integer("max_steps", "Where doubling stops; if unset, by \"effort\"").at_least(2).at_most(1e8),
      Option::integer(
          "chains",
          fmt::format("Chains in each run; if unset, {} for log Z, and for runs per example {} shared "
                      "among the examples, 2 to 100 each",
                      kSharedChains, kChainsForAllExamples))
          .at_least(1)
          .at_most(1e6),
      Option::flag("plain_path",
                   "Anneal directed layers by Gibbs sweeps from fair coins, which takes more steps"),
      Option::word(
          "coins",
          "Where forward runs of deep directed models start: at the prior's frequencies, at those of a "
          "pilot chain for each example, or at whichever wins a short race",
          {"auto", "prior", "pilot"})
          .by_default(std::string("auto")),
  };
}

Option Annealer::search_option() {
  return Option::integer("search",
                         "Starts of the search for modes that annealing would miss; 0 for plain annealing")
      .at_least(0)
      .at_most(1e5)
      .by_default(kSearchStarts);
}

std::vector<Option> Annealer::options() {
  std::vector<Option> all = options_per_example();
  all.push_back(Option::integer("example_chains",
                                "Chains for each example, where they should differ from those for log Z")
                    .at_least(1)
                    .at_most(1e6));
  all.push_back(Option::integer("example_steps",
                                "Steps for each example, where they should differ from those for log Z")
                    .at_least(1)
                    .at_most(1e8));
  all.push_back(search_option());
  all.push_back(Option::flag("second_opinion",
                             "Anneal log Z from every base with fixed steps too, as automatic steps do"));
  all.push_back(
      Option::integer("enumerate",
                      "Sums over at most this many units are enumerated; \"auto\" does so where that is "
                      "cheaper than automatic steps, and never with fixed steps")
          .at_least(0)
          .at_most(32)
          .or_word("auto")
          .by_default(std::string("auto")));
  return all;
}

Annealer::Annealer(const Options& options)
    : effort_(effort_named(options.text("effort"))),
      steps_(optional_count(options, "steps")),
      example_steps_(optional_count(options, "example_steps")),
      max_steps_(optional_count(options, "max_steps")),
      chains_(optional_count(options, "chains")),
      example_chains_(optional_count(options, "example_chains")),
      enumerate_(optional_count(options, "enumerate")),
      search_(optional_count(options, "search").value_or(0)),
      tolerance_(options.has("tolerance") ? std::optional(options.real("tolerance")) : std::nullopt),
      second_opinion_(!steps_ ||
                      (options.values().contains("second_opinion") && options.flag("second_opinion"))),
      plain_path_(options.values().contains("plain_path") && options.flag("plain_path")),
      coins_(options.values().contains("coins") ? options.text("coins") : "auto") {
  if (plain_path_ && coins_ == "pilot")
    throw InputError(R"("plain_path" starts from fair coins, so it cannot go with "coins": "pilot")");
  if (!example_steps_) example_steps_ = steps_;
  if (!example_chains_) example_chains_ = chains_;
  if (!enumerate_ && (steps_ || !options.values().contains("enumerate"))) enumerate_ = 0;
}

void Annealer::check(const BoundModel& bound) {
  const Layer visible = bound.model().layers().front();
  const auto annealing = require<Annealing>(bound);
  annealing->clamped();
  annealing->free({visible.units, 0, visible.size, std::vector<double>(visible.size)});
}

std::unique_ptr<Path> Annealer::clamped(const Annealing& annealing) const {
  return plain_path_ ? annealing.plain_clamped() : annealing.clamped();
}

StepRule Annealer::rule(std::optional<std::size_t> steps, std::size_t first_steps,
                        std::size_t most_steps) const {
  const Allowance& allowance = at_effort(kAllowances, effort_);
  const char* remedy = R"(Raise "effort")";
  if (max_steps_ || effort_ == Effort::thorough) remedy = R"(Raise "max_steps" or "chains")";
  if (steps) remedy = steps == steps_ ? R"(Raise "steps", or set it to "auto")" : R"(Raise "example_steps")";
  return {steps,
          {first_steps, max_steps_.value_or(most_steps), tolerance_.value_or(allowance.aim),
           tolerance_.value_or(allowance.tolerance)},
          remedy};
}

StepRule Annealer::rule_for_log_z() const {
  return rule(steps_, kFirstSharedSteps, at_effort(kAllowances, effort_).shared_steps);
}

StepRule Annealer::rule_per_example(std::size_t examples, std::size_t passes) const {
  const Allowance& allowance = at_effort(kAllowances, effort_);
  const double chains =
      1.0 * passes * chains_per_example(examples) * std::min(examples, kChainsForAllExamples);
  const std::size_t affordable =
      std::bit_floor(static_cast<std::size_t>(allowance.sweeps_of_examples / chains));
  StepRule own = rule(example_steps_, kFirstStepsPerExample,
                      std::clamp(affordable, kFirstStepsPerExample, allowance.steps_per_example));
  if (examples > kTrialExamples) own.doubling.afterwards = 1.0 * examples / kTrialExamples;
  return own;
}

std::size_t Annealer::shared_chains() const { return chains_.value_or(kSharedChains); }
std::size_t Annealer::widenings() const { return steps_ ? 0 : at_effort(kAllowances, effort_).widenings; }

std::size_t Annealer::chains_per_example(std::size_t examples) const {
  return example_chains_.value_or(
      std::clamp<std::size_t>(kChainsForAllExamples / examples, 2, kSharedChains));
}

bool Annealer::enumerates(const BoundModel& bound, const Examples& examples, Phase phase) const {
  if (enumerate_ == 0) return false;
  const auto enumeration = require<Enumeration>(bound);
  const std::size_t rows = examples.rows();
  std::size_t units = 0;
  try {
    units = enumeration->units_for(examples, phase);
  } catch (const Unsupported&) {
    return false;
  }
  // Annealing usually settles after a few doublings of each of its runs.
  const double sweeps = phase == Phase::model ? 24.0 * kFirstSharedSteps * shared_chains()
                                              : 4.0 * kFirstStepsPerExample * chains_per_example(rows) * rows;
  const double cost =
      std::ldexp(enumeration->cost(phase, rows), static_cast<int>(units - enumeration->units(phase)));
  return enumerate_ ? units <= *enumerate_ : cost <= sweeps;
}

std::vector<double> Annealer::enumerated(const BoundModel& bound, const Examples& examples, Phase phase,
                                         Evaluation& evaluation) {
  const auto enumeration = require<Enumeration>(bound);
  const std::string stage = phase == Phase::model ? "sum for Z" : "sums for the examples";
  return evaluation.remember(stage, [&] {
    return enumeration->log_sums(examples, phase,
                                 [&](double fraction) { evaluation.progress(stage, fraction); });
  });
}

Estimate Annealer::per_example(const ChainRecipe& recipe, const States& starts,
                               Evaluation& evaluation) const {
  return per_example(recipe, starts, evaluation, true);
}

Estimate Annealer::per_example(const ChainRecipe& recipe, const States& starts, Evaluation& evaluation,
                               bool is_likelihood) const {
  const std::size_t chains = chains_per_example(starts.rows());
  const StepRule rule = rule_per_example(starts.rows(), recipe.passes);
  Estimate estimate;
  if (!example_steps_) {
    const States subset = starts.rows() <= kTrialExamples
                              ? starts
                              : starts.select(random_subset(starts.rows(), kTrialExamples, {0, "pilot"}));
    const auto run_subset = [&](std::size_t steps, Evaluation& part) {
      Estimate latest = run_per_example(recipe, subset, steps, chains, part);
      if (is_likelihood) evaluation.figure_so_far(latest.mean());
      return latest;
    };
    estimate = rule.doubling.until_settled(recipe.name, evaluation, run_subset,
                                           [](const Estimate&) { return true; });
  }
  if (estimate.logs.size() < starts.rows()) {
    const Estimate trial = std::move(estimate);
    estimate =
        run_per_example(recipe, starts, example_steps_ ? *example_steps_ : *trial.steps, chains, evaluation);
    estimate.last_change = trial.last_change;
  }
  if (chains == 1) measure_variance(recipe, starts, estimate, evaluation);
  rule.judge(estimate, "the " + recipe.name + " run");
  estimate.bias = {};
  if (estimate.warnings.empty())
    estimate.bias = {rule.remaining_bias(estimate), rule.remaining_bias(estimate)};
  return estimate;
}

/// A pilot shortens the path, but where the posterior is all but frozen it leads chains into its own mode.
/// The race has chains of its own, so its outcome biases nothing.
bool Annealer::takes_pilot(const Path& clamped, const States& starts, Evaluation& evaluation) const {
  constexpr std::size_t kRacers = 64;
  constexpr std::size_t kRaceSteps = 128;
  constexpr std::size_t kRacesInRun = 8;
  if (!clamped.has_pilot() || coins_ == "prior") return false;
  if (coins_ == "pilot") return true;
  const std::size_t count = starts.rows();
  const std::size_t steps = std::min(example_steps_.value_or(kRaceSteps), kRaceSteps);
  if (example_steps_ &&
      *example_steps_ * count * chains_per_example(count) < kRacesInRun * 2 * kRacers * steps)
    return false;
  std::vector<std::size_t> rows = random_subset(count, kRacers, {0, "race"});
  for (std::size_t i = 0; rows.size() < kRacers; ++i) rows.push_back(rows[i]);
  const auto race = [&](ChainRecipe recipe) {
    recipe.name += " in a race";
    return arma::vec(run_per_example(recipe, starts.select(rows), steps, 1, evaluation).logs);
  };
  arma::vec leads = race(piloted_recipe(clamped));
  leads -= race(forward_recipe(clamped));
  return arma::mean(leads) > arma::stddev(leads) / std::sqrt(kRacers);
}

Estimate Annealer::log_marginals(const BoundModel& bound, const Examples& examples,
                                 Evaluation& evaluation) const {
  const auto annealing = require<Annealing>(bound);
  const auto path = clamped(*annealing);
  if (auto exact = path->log_sums(examples)) return {std::move(*exact)};
  if (enumerates(bound, examples, Phase::posterior))
    return {enumerated(bound, examples, Phase::posterior, evaluation)};
  const auto plain = annealing->plain_clamped();
  const States starts = States::clamped(examples, bound.model().layers().size());
  const bool piloted = takes_pilot(*path, starts, evaluation);
  ChainRecipe recipe = piloted ? piloted_recipe(*path) : forward_recipe(*path);
  if (plain->base_name() != path->base_name()) recipe.second_opinion = forward_recipe(*plain).log_weights;
  Estimate estimate = per_example(recipe, starts, evaluation, bound.model().normalized());
  // The log of an unbiased estimate errs low.
  estimate.bias.below = 0;
  if (path->has_pilot()) estimate.coins = piloted ? "pilot" : "prior";
  // Only a race shows that the pilot is not the cause.
  if (piloted && coins_ == "pilot" && !estimate.warnings.empty())
    estimate.warnings.back().text += R"(. A pilot can loosen the bound, so try "coins": "auto" too)";
  return estimate;
}

ChainRecipe forward_recipe(const Path& clamped) { return recipe_along(clamped, Order::forward); }

ChainRecipe piloted_recipe(const Path& clamped) {
  const auto log_weights = [&clamped](ChainBlock& block) {
    const std::size_t sweeps = block.steps / 5;
    const auto path = clamped.after_pilot(block.start[0], sweeps, block.other_streams());
    block.counter.add(sweeps);
    block.steps -= sweeps;
    return forward_recipe(*path).log_weights(block);
  };
  return {.name = "piloted forward", .log_weights = log_weights, .rows_per_block = clamped.rows_per_block()};
}

ChainRecipe reverse_recipe(const Path& clamped) { return recipe_along(clamped, Order::reverse); }

Margins margins_of(const Estimate& estimate) {
  constexpr double kErrors = 3;
  std::optional<double> noise;
  if (estimate.monte_carlo_error || !estimate.steps) noise = kErrors * estimate.monte_carlo_error.value_or(0);
  Margins margins{sum_of(estimate.bias.below, noise), sum_of(estimate.bias.above, noise)};
  if (estimate.floor)
    margins.below = std::min(margins.below.value_or(INFINITY), estimate.mean() - *estimate.floor);
  return margins;
}

Result annealing_result(ResultKind kind, const Estimate& log_marginals, const Estimate* log_z,
                        const Examples& examples) {
  std::vector<double> logs = log_marginals.logs;
  for (std::size_t row = 0; log_z != nullptr && row < logs.size(); ++row) logs[row] -= log_z->logs[row];
  Result result = likelihood_result(kind, std::move(logs), examples);
  result.coins = log_marginals.coins;
  if (log_z != nullptr) {
    result.log_z = log_z->mean();
    result.log_z_floor = log_z->floor;
    result.modes = log_z->modes;
  }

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
  if (result.steps) {
    const Margins of_f = margins_of(log_marginals);
    const Margins of_z = log_z != nullptr ? margins_of(*log_z) : Margins{0, 0};
    result.interval = {sum_of(of_f.below, of_z.above), sum_of(of_f.above, of_z.below)};
  }
  return result;
}

}  // namespace schatten
