#include <schatten/host/baseline.hpp>

#include <schatten/core/evaluator.hpp>
#include <schatten/core/units.hpp>

namespace schatten {

Baseline baseline_of(const Examples& examples, const DataSummary* training) {
  const DataSummary fit = training != nullptr ? *training : summarize(examples);
  const UnitKind& kind = kind_of(fit.units);
  const std::vector<double> logits = kind.independent_logits(fit, 0.5);
  const double normalizer = kind.normalizer(logits);
  std::vector<double> logs(examples.rows());
  for (std::size_t row = 0; row < logs.size(); ++row) {
    logs[row] = kind.log_measure(examples, row) - kind.length(examples, row) * normalizer;
    examples.for_each_nonzero(row,
                              [&](std::size_t unit, double value) { logs[row] += value * logits[unit]; });
  }
  const Result result = likelihood_result(ResultKind::exact, std::move(logs), examples);
  return {result.value, training != nullptr ? "training data" : "scored data", result.perplexity_per_word,
          result.perplexity_per_document};
}

}  // namespace schatten
