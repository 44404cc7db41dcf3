// Pseudo-likelihood (Besag 1975): the sum over all m of log p(v_m | the rest of v). It needs no Z, so it is
// cheap and has no Monte Carlo error, but it is not a likelihood and can rank models differently.
//
//     "pseudo_likelihood"

#include <schatten/core/plugin.hpp>

namespace schatten {
namespace {

class PseudoLikelihoodEvaluator final : public Evaluator {
 public:
  static Description describe() {
    return {.name = "pseudo_likelihood",
            .summary = "The pseudo-log-likelihood, which needs no Z",
            .options = {},
            .any_units = true};
  }

  explicit PseudoLikelihoodEvaluator(const Options& /*options*/) {}

  void check(const BoundModel& bound) const override { require<PseudoLikelihood>(bound); }

  std::vector<Result> evaluate(const BoundModel& bound, const Examples& examples,
                               Evaluation& evaluation) const override {
    constexpr std::size_t kRowsPerReport = 256;
    const auto capability = require<PseudoLikelihood>(bound);
    std::vector<double> logs;
    while (logs.size() < examples.rows()) {
      const auto more = capability->log_values(
          examples.slice(logs.size(), std::min(examples.rows(), logs.size() + kRowsPerReport)));
      logs.insert(logs.end(), more.begin(), more.end());
      evaluation.progress("flips", static_cast<double>(logs.size()) / examples.rows());
    }
    return {mean_result("pseudo_log_likelihood", ResultKind::exact, std::move(logs))};
  }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::PseudoLikelihoodEvaluator)
