// An evaluator, on each of the small models that it accepts.

#include "suite.hpp"

namespace schatten::checks {
namespace {

std::vector<Result> evaluate(const Suite& suite, const Choice& choice, const Toy& toy, const Point& point,
                             std::uint64_t seed) {
  Evaluation evaluation(seed);
  return suite.registry.make_evaluator(choice)->evaluate(*point.bound, toy.oracle.examples(), evaluation);
}

/// What a result should be: a value for each example, or else its mean. A figure that the oracle does not
/// know, such as "x_lower", is held to an exact "x" beside it.
std::optional<arma::vec> truth_of(const Result& result, const std::vector<Result>& all, const Toy& toy,
                                  const Point& point) {
  std::optional<arma::vec> truth;
  if (result.metric == "log_likelihood") truth = toy.oracle.log_likelihoods(*point.bound);
  if (result.metric == "pseudo_log_likelihood" && toy.oracle.examples().is<Bits>()) {
    truth = toy.oracle.pseudo_log_likelihoods(*point.bound);
  }
  if (truth) return result.per_example.empty() ? arma::vec{arma::mean(*truth)} : *truth;
  for (const Result& other : all) {
    if (other.kind != ResultKind::exact) continue;
    if (result.metric == other.metric + "_lower" || result.metric == other.metric + "_upper") {
      return arma::vec{other.value};
    }
  }
  return std::nullopt;
}

/// By how much one metric exceeds the truth: a column for each seed, and a row for each example if it has
/// any.
struct Errors {
  ResultKind kind;
  arma::mat excess;
};

std::map<std::string, Errors> errors_of(const Suite& suite, const Choice& choice, const Toy& toy,
                                        const Point& point, std::size_t seeds) {
  std::map<std::string, Errors> errors;
  for (std::size_t seed = 1; seed <= seeds; ++seed) {
    const std::vector<Result> results = evaluate(suite, choice, toy, point, seed);
    for (const Result& result : results) {
      const auto truth = truth_of(result, results, toy, point);
      if (!truth) continue;
      const arma::vec found = truth->n_elem == 1 ? arma::vec{result.value} : arma::vec(result.per_example);
      Errors& known = errors[result.metric];
      known.kind = result.kind;
      known.excess.insert_cols(known.excess.n_cols, found - *truth);
    }
  }
  if (errors.empty()) throw NotApplicable("the exact value of its metric is not known");
  return errors;
}

void check_results(const Suite& suite, const Toy& toy) {
  for (const Result& result : evaluate(suite, suite.choice, toy, Point(toy, 1, 1), 1)) {
    if (result.metric.empty()) throw Error("a result names no metric");
    if (!std::isfinite(result.value) || !(result.standard_error >= 0)) {
      throw Error("its {} is {} with the standard error {}", result.metric, result.value,
                  result.standard_error);
    }
    if (result.per_example.empty()) continue;
    const double mean = arma::mean(arma::vec(result.per_example));
    if (result.examples != result.per_example.size() || worst_entry({result.value}, {mean}, 1e-9)) {
      throw Error(
          "its {} is {:.6g} over {} examples, but its {} values have the mean {:.6g}; build it with "
          "likelihood_result() or mean_result()",
          result.metric, result.value, result.examples, result.per_example.size(), mean);
    }
  }
}

/// What is wrong, if a value is further from the truth than its kind and `standard_errors` allow.
std::optional<std::string> disagreement(const Suite& suite, const Toy& toy, std::size_t seeds,
                                        double standard_errors) {
  const Point point(toy, suite.description().approximate ? kWeakWeights : 1, 1);
  for (const auto& [metric, errors] : errors_of(suite, suite.choice, toy, point, seeds)) {
    const bool exact = errors.kind == ResultKind::exact;
    for (std::size_t row = 0; row < errors.excess.n_rows; ++row) {
      const arma::rowvec excess = errors.excess.row(row);
      const double error = exact ? excess[arma::abs(excess).index_max()] : arma::mean(excess);
      const double noise = arma::stddev(excess) / std::sqrt(seeds);
      if (std::abs(error) <= (exact ? 1e-4 : 0.05 + standard_errors * noise)) continue;
      const std::string rest = fmt::format(
          " (+- {:.4f} over {} seeds); if it is loose by design, set `approximate` in its Description", noise,
          seeds);
      return fmt::format("its {}{} is {:.4f} nats {} the exact value{}", metric,
                         errors.excess.n_rows == 1 ? "" : fmt::format(" for example {}", row),
                         std::abs(error), error > 0 ? "above" : "below",
                         exact ? ", yet is labelled exact" : rest);
    }
  }
  return std::nullopt;
}

/// Only an evaluator that misses at its first try needs the seeds that tell its noise from a bias.
void check_agreement(const Suite& suite, const Toy& toy) {
  if (!disagreement(suite, toy, 1, 0)) return;
  if (const auto mistake = disagreement(suite, toy, 24, kStandardErrors)) throw Error("{}", *mistake);
}

/// A stochastic bound shows its side where it is loose: at strong weights, and with little work.
void check_bounds(const Suite& suite, const Toy& toy) {
  Choice hurried = suite.choice;
  for (const char* effort : {"steps", "chains", "samples"}) {
    for (const std::int64_t amount : {2, 1})
      set_if_allowed(suite.description(), effort, amount, hurried.options);
  }
  // A search would find every state of so small a model, and leave nothing to err.
  set_if_allowed(suite.description(), "search", 0, hurried.options);
  const std::size_t seeds = hurried.options == suite.choice.options ? 16 : 200;
  const Point point(toy, 2, 1);
  bool claimed = false;
  for (const auto& [metric, errors] : errors_of(suite, hurried, toy, point, seeds)) {
    const bool lower = errors.kind == ResultKind::lower_bound;
    if (!lower && errors.kind != ResultKind::upper_bound) continue;
    claimed = true;
    const arma::rowvec wrong_side = (lower ? 1 : -1) * arma::mean(errors.excess, 0);
    const double noise = arma::stddev(wrong_side) / std::sqrt(seeds);
    if (arma::mean(wrong_side) <= 1e-4 + kStandardErrors * noise) continue;
    throw Error(
        "its {} is labelled {} bound, but lies {:.4f} +- {:.4f} nats {} the exact value over {} seeds",
        metric, lower ? "a lower" : "an upper", arma::mean(wrong_side), noise, lower ? "above" : "below",
        seeds);
  }
  if (!claimed) throw NotApplicable("it claims none");
}

void check_same_seed(const Suite& suite, const Toy& toy) {
  const Point point(toy, 1, 1);
  require_repeatable("results", [&] {
    std::vector<double> values;
    for (const Result& result : evaluate(suite, suite.choice, toy, point, 1)) {
      values.push_back(result.value);
      values.insert(values.end(), result.per_example.begin(), result.per_example.end());
    }
    return arma::vec(values);
  });
}

}  // namespace

void check_evaluator(Suite& suite) {
  const auto accepts = [&](const Toy& toy) {
    suite.registry.make_evaluator(suite.choice)->check(*Point(toy, 1, 1).bound);
  };
  if (!suite.find_partners(accepts)) return;
  if (!suite.check_on_partners("results", "they are well formed", check_results)) return;
  suite.check_on_partners("agreement",
                          suite.description().approximate ? "it is near the exact value at weak weights"
                                                          : "it finds the exact value",
                          check_agreement);
  suite.check_on_partners("direction of bounds", "they lie on the side that they claim", check_bounds);
  suite.check_on_partners("same seed", "the same results", check_same_seed);
}

}  // namespace schatten::checks
