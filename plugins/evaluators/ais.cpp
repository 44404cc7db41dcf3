// Annealed importance sampling (Neal 2001): log p(v) = log f(v) - log Z, with each term annealed unless it is
// known. The log of an unbiased estimate errs low, so annealing only f(v) gives a lower bound, only Z an
// upper bound, and both no bound. A search for modes comes before Z, and annealing starts from those too.
//
//     {"plugin": "ais", "steps": 10000, "chains": 100, "examples": 1000}

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/annealing.hpp>

namespace schatten {
namespace {

ResultKind kind_of(const Estimate& log_marginals, const Estimate& log_z) {
  if (log_marginals.steps) return log_z.steps ? ResultKind::estimate : ResultKind::lower_bound;
  return log_z.steps ? ResultKind::upper_bound : ResultKind::exact;
}

class Ais final : public Evaluator {
 public:
  static Description describe() {
    return {.name = "ais",
            .summary = "The log-likelihood by annealed importance sampling",
            .options = Annealer::options(),
            .any_units = true};
  }

  explicit Ais(const Options& options) : annealer_(options) {}

  void check(const BoundModel& bound) const override { Annealer::check(bound); }
  EvaluatorCost cost(const BoundModel& bound, const Examples& example) const override {
    return annealer_.cost(bound, example);
  }
  std::optional<CurveSize> fit_curve(const BoundModel& bound, const Examples& example,
                                     const CurveBudget& budget) const override {
    return annealer_.fit_curve(bound, example, budget);
  }

  std::vector<Result> evaluate(const BoundModel& bound, const Examples& examples,
                               Evaluation& evaluation) const override {
    const Estimate log_marginals = annealer_.log_marginals(bound, examples, evaluation);
    const Estimate log_z = annealer_.log_z(bound, examples, evaluation, log_marginals.mean());
    return {annealing_result(kind_of(log_marginals, log_z), log_marginals, &log_z, examples)};
  }

 private:
  Annealer annealer_;
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Ais)
