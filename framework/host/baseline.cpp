#include <schatten/host/baseline.hpp>

#include <numeric>

#include <schatten/core/evaluator.hpp>

namespace schatten {

Baseline baseline_of(const Examples& examples, const DataSummary* training) {
  const DataSummary fit = training != nullptr ? *training : summarize(examples);
  const arma::vec counts = arma::vec(fit.means) * fit.rows + 0.5;
  const bool documents = fit.units == Units::counts;
  const arma::vec chances = counts / (documents ? arma::accu(counts) : fit.rows + 1.0);
  // log p = v.slopes + at_zero
  const arma::vec slopes = arma::log(documents ? chances : arma::vec(chances / (1 - chances)));
  std::vector<double> logs(examples.rows(), documents ? 0 : arma::accu(arma::log1p(-chances)));
  for (std::size_t row = 0; row < logs.size(); ++row) {
    if (documents) {
      for (const auto [word, count] : examples.as<Counts>()[row]) logs[row] += count * slopes[word];
    } else {
      const auto bits = examples.as<Bits>()[row];
      logs[row] = std::inner_product(bits.begin(), bits.end(), slopes.begin(), logs[row]);
    }
  }
  const Result result = likelihood_result(ResultKind::exact, std::move(logs), examples);
  return {result.value, training != nullptr ? "training data" : "scored data", result.perplexity_per_word,
          result.perplexity_per_document};
}

}  // namespace schatten
