#pragma once

#include <optional>
#include <vector>

#include <schatten/core/base/effort.hpp>
#include <schatten/core/base/options.hpp>
#include <schatten/toolkit/annealing_runs.hpp>

namespace schatten {

struct StepRule;

/// What the annealing evaluators share: their options, the choice of steps, the search for modes, and
/// warnings.
class Annealer {
 public:
  /// For an evaluator that only calls per_example(), and for one that estimates log Z too.
  static std::vector<Option> options_per_example();
  static std::vector<Option> options();
  /// "search", which options() includes.
  static Option search_option();

  explicit Annealer(const Options& options);

  /// Throws Unsupported if the model cannot be annealed.
  static void check(const BoundModel& bound);

  /// The clamped path that the options ask for.
  std::unique_ptr<Path> clamped(const Annealing& annealing) const;

  /// One log-likelihood for each row of `starts`. Automatic steps are chosen on a subset of the rows.
  Estimate per_example(const ChainRecipe& recipe, const States& starts, Evaluation& evaluation) const;
  /// log f(v) for each example.
  Estimate log_marginals(const BoundModel& bound, const Examples& examples, Evaluation& evaluation) const;
  /// log Z for each example. Given the mean of log f(v), it shows the likelihood so far as it goes.
  Estimate log_z(const BoundModel& bound, const Examples& examples, Evaluation& evaluation,
                 std::optional<double> log_marginal = std::nullopt) const;
  /// Certain lower bounds on the same, by the search alone. None if there is no search.
  std::vector<double> log_z_floors(const BoundModel& bound, const Examples& examples,
                                   Evaluation& evaluation) const;

  /// For Evaluator::cost() and Evaluator::fit_curve(). The second needs all of options().
  EvaluatorCost cost(const BoundModel& bound, const Examples& example) const;
  std::optional<CurveSize> fit_curve(const BoundModel& bound, const Examples& example,
                                     const CurveBudget& budget) const;

 private:
  Estimate per_example(const ChainRecipe& recipe, const States& starts, Evaluation& evaluation,
                       bool is_likelihood) const;
  std::size_t chains_per_example(std::size_t examples) const;
  bool takes_pilot(const Path& clamped, const States& starts, Evaluation& evaluation) const;
  /// Whether the options allow the exact sums of this phase, and they are cheaper than annealing.
  bool enumerates(const BoundModel& bound, const Examples& examples, Phase phase) const;
  static std::vector<double> enumerated(const BoundModel& bound, const Examples& examples, Phase phase,
                                        Evaluation& evaluation);
  std::size_t shared_chains() const;
  std::size_t widenings() const;
  StepRule rule_for_log_z() const;
  StepRule rule_per_example(std::size_t examples, std::size_t passes) const;
  StepRule rule(std::optional<std::size_t> steps, std::size_t first_steps, std::size_t most_steps) const;

  Effort effort_;
  /// None for automatic steps.
  std::optional<std::size_t> steps_;
  std::optional<std::size_t> example_steps_;
  std::optional<std::size_t> max_steps_;
  std::optional<std::size_t> chains_;
  std::optional<std::size_t> example_chains_;
  /// The most units to enumerate, or none to go by the cost.
  std::optional<std::size_t> enumerate_;
  std::size_t search_;
  std::optional<double> tolerance_;
  bool second_opinion_;
  bool plain_path_;
  std::string coins_;
};

/// Plain AIS along a clamped path: an estimate of f(v).
ChainRecipe forward_recipe(const Path& clamped);
/// The same for a path that has a pilot, which takes a fifth of the steps.
ChainRecipe piloted_recipe(const Path& clamped);
/// From the start's hidden states back to the base: an estimate of 1 / f(v), unbiased if those are exact
/// draws from the posterior.
ChainRecipe reverse_recipe(const Path& clamped);

/// Around an estimate's mean: its bias and three Monte Carlo errors, but never below its floor.
Margins margins_of(const Estimate& estimate);

/// log p(v) = log f(v) - log Z as a result. No `log_z` means that the first estimate is log p(v) itself.
Result annealing_result(ResultKind kind, const Estimate& log_marginals, const Estimate* log_z,
                        const Examples& examples);

}  // namespace schatten
