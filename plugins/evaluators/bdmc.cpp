// Bidirectional Monte Carlo (Grosse, Ghahramani and Adams 2015): how tight AIS is on this model. It draws as
// many examples from the model as it is given. The hidden states that generated each are an exact draw from
// its posterior, so a reverse run from them is an upper bound, and a forward run a lower one. The figures are
// of that simulated data, not of the examples given.
//
//     {"plugin": "bdmc", "steps": 1000, "examples": 200}

#include <schatten/core/draws.hpp>
#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/annealing.hpp>

namespace schatten {
namespace {

constexpr std::size_t kMostUnitsForExactValue = 12;

Result of_simulated_data(Result result, const std::string& suffix) {
  result.metric = "simulated_log_likelihood" + suffix;
  result.per_example.clear();
  result.simulated = true;
  return result;
}

class Bdmc final : public Evaluator {
 public:
  static Description describe() {
    return {.name = "bdmc",
            .summary = "Lower and upper bounds on data simulated from a directed model",
            .options = Annealer::options_per_example(),
            .any_units = true};
  }

  explicit Bdmc(const Options& options) : annealer_(options) {}

  void check(const BoundModel& bound) const override {
    if (!bound.model().normalized())
      throw Unsupported("it brackets the likelihood only where Z = 1, and this model has a Z");
    require<ExactDraws>(bound);
    Annealer::check(bound);
  }
  EvaluatorCost cost(const BoundModel& bound, const Examples& example) const override {
    return annealer_.cost(bound, example);
  }

  std::vector<Result> evaluate(const BoundModel& bound, const Examples& examples,
                               Evaluation& evaluation) const override {
    std::vector<std::uint64_t> lengths(examples.rows());
    for (std::size_t row = 0; row < lengths.size(); ++row) lengths[row] = examples.total(row);
    const States joint =
        draw_from_model(bound, summarize(examples), lengths, 0, {evaluation.seed(), "simulation"}).states;
    const Examples& simulated = joint[0];

    const auto annealing = require<Annealing>(bound);
    const auto path = annealer_.clamped(*annealing);
    const Estimate lower = annealer_.log_marginals(bound, simulated, evaluation);
    const Estimate upper = annealer_.per_example(reverse_recipe(*path), joint, evaluation);
    std::vector<Result> results{
        of_simulated_data(annealing_result(ResultKind::lower_bound, lower, nullptr, simulated), "_lower"),
        of_simulated_data(annealing_result(ResultKind::upper_bound, upper, nullptr, simulated), "_upper")};

    const auto enumeration = require<Enumeration>(bound);
    if (enumeration->units(Phase::posterior) <= kMostUnitsForExactValue) {
      const std::vector<double> logs = enumeration->log_sums(simulated, Phase::posterior, {});
      results.push_back(of_simulated_data(likelihood_result(ResultKind::exact, logs, simulated), ""));
    }
    return results;
  }

 private:
  Annealer annealer_;
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Bdmc)
