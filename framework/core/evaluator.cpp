#include <schatten/core/evaluator.hpp>

#include <cmath>

#include <schatten/core/units.hpp>

namespace schatten {

Result mean_result(std::string metric, ResultKind kind, std::vector<double> per_example) {
  const arma::vec values(per_example);
  return {.metric = std::move(metric),
          .kind = kind,
          .examples = values.n_elem,
          .value = arma::mean(values),
          .standard_error = arma::stddev(values) / std::sqrt(values.n_elem),
          .per_example = std::move(per_example)};
}

Result likelihood_result(ResultKind kind, std::vector<double> per_example, const Examples& examples) {
  Result result = mean_result("log_likelihood", kind, std::move(per_example));
  if (!kind_of(examples.units()).has_lengths()) return result;
  double tokens = 0;
  double per_token = 0;
  for (std::size_t row = 0; row < result.examples; ++row) {
    tokens += examples.total(row);
    per_token += result.per_example[row] / examples.total(row);
  }
  result.perplexity_per_word = std::exp(-result.value * result.examples / tokens);
  result.perplexity_per_document = std::exp(-per_token / result.examples);
  return result;
}

}  // namespace schatten
