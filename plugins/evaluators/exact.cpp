// The log-likelihood by summing over every hidden state, in double.
//
//     {"plugin": "exact", "max_units": 25}

#include <schatten/core/plugin.hpp>

namespace schatten {
namespace {

class Exact final : public Evaluator {
 public:
  static Description describe() {
    return {.name = "exact",
            .summary = "The exact log-likelihood, by enumeration; small models only",
            .options = {Option::integer("max_units",
                                        "Refuse sums over more units than this; each one doubles the time")
                            .at_least(1)
                            .at_most(32)
                            .by_default(std::int64_t{20})},
            .any_units = true};
  }

  explicit Exact(const Options& options) : max_units_(options.integer("max_units")) {}

  void check(const BoundModel& bound) const override {
    for (const Phase phase : {Phase::posterior, Phase::model}) require_enumeration(bound, phase, max_units_);
  }

  std::vector<Result> evaluate(const BoundModel& bound, const Examples& examples,
                               Evaluation& evaluation) const override {
    const auto enumeration = require<Enumeration>(bound);
    const auto log_sums = [&](Phase phase, const std::string& stage) {
      const auto progress = [&](double fraction) { evaluation.progress(stage, fraction); };
      return evaluation.remember(stage, [&] { return enumeration->log_sums(examples, phase, progress); });
    };
    std::vector<double> logs = log_sums(Phase::posterior, "sums for the examples");
    const std::vector<double> log_z = log_sums(Phase::model, "sum for Z");
    for (std::size_t row = 0; row < logs.size(); ++row) logs[row] -= log_z[row];
    Result result = likelihood_result(ResultKind::exact, std::move(logs), examples);
    result.log_z = arma::mean(arma::vec(log_z));
    return {result};
  }

 private:
  std::size_t max_units_;
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Exact)
