// The variational bound under a factorised q fitted to each example:
//     E_q[-E] + H(q) - log Z <= log p(v)
// It is a lower bound where Z is 1 or is enumerated. Otherwise Z is annealed, and it is an estimate.
//
//     {"plugin": "elbo", "sweeps": 50, "samples": 20}

#include <schatten/core/draws.hpp>
#include <schatten/core/plugin.hpp>
#include <schatten/numerics/parallel.hpp>
#include <schatten/toolkit/annealing.hpp>

namespace schatten {
namespace {

double entropy(const States& means, std::size_t row) {
  double sum = 0;
  for (std::size_t layer = 1; layer < means.layers.size(); ++layer) {
    for (const double mean : means[layer].as<Means>()[row]) {
      if (mean > 0 && mean < 1) sum -= mean * std::log(mean) + (1 - mean) * std::log1p(-mean);
    }
  }
  return sum;
}

class Elbo final : public Evaluator {
 public:
  static Description describe() {
    std::vector<Option> options{
        Option::integer("sweeps", "Sweeps of coordinate ascent for each example's q")
            .at_least(1)
            .by_default(std::int64_t{50}),
        Option::integer("samples", "Draws from q for each example, where its means will not do")
            .at_least(2)
            .at_most(1e4)
            .by_default(std::int64_t{10})};
    for (Option& option : Annealer::options()) {
      if (!option.name.starts_with("example_") && option.name != "coins")
        options.push_back(std::move(option));
    }
    return {.name = "elbo",
            .summary = "The mean-field lower bound on the log-likelihood",
            .options = options,
            .approximate = true,
            .any_units = true};
  }

  explicit Elbo(const Options& options)
      : annealer_(options), sweeps_(options.integer("sweeps")), samples_(options.integer("samples")) {}

  void check(const BoundModel& bound) const override {
    require<MeanField>(bound);
    if (!bound.model().normalized()) Annealer::check(bound);
  }
  EvaluatorCost cost(const BoundModel& bound, const Examples& example) const override {
    EvaluatorCost cost = annealer_.cost(bound, example);
    if (!has_exact_posterior(bound, example)) cost.per_example = 1 + sweeps_ + samples_;
    return cost;
  }

  std::vector<Result> evaluate(const BoundModel& bound, const Examples& examples,
                               Evaluation& evaluation) const override {
    const Estimate bounds = unnormalized_bounds(bound, examples, evaluation);
    const Estimate log_z = bound.model().normalized()
                               ? Estimate{std::vector<double>(examples.rows())}
                               : annealer_.log_z(bound, examples, evaluation, bounds.mean());
    Result result = annealing_result(log_z.steps ? ResultKind::estimate : ResultKind::lower_bound, bounds,
                                     &log_z, examples);
    // More steps would not close this bound's gap, so it must not be taken for a run that converges.
    result.steps.reset();
    if (result.interval) result.interval->above.reset();
    return {result};
  }

 private:
  /// E_q[-E] + H(q)
  Estimate unnormalized_bounds(const BoundModel& bound, const Examples& examples,
                               Evaluation& evaluation) const {
    // q is then the posterior, whatever the kind of its units.
    if (auto exact = require<Annealing>(bound)->clamped()->log_sums(examples)) return {std::move(*exact)};
    const auto mean_field = require<MeanField>(bound);
    const std::size_t samples = mean_field->linear() ? 1 : samples_;
    Estimate bounds{std::vector<double>(examples.rows())};
    arma::vec variances(examples.rows());
    StepCounter counter(evaluation, "mean field", examples.rows());
    parallel_for(examples.rows(), mean_field->rows_per_block(), [&](std::size_t begin, std::size_t end) {
      const States means =
          mean_field->fit(examples.slice(begin, end), sweeps_,
                          Stream(evaluation.seed(), "mean field", begin).successive(end - begin));
      for (std::size_t row = begin; row < end; ++row) {
        States states = means.slice(row - begin, row - begin + 1);
        auto streams = Stream(evaluation.seed(), "draws from q", row * samples).successive(samples);
        const arma::vec logs = bound.log_joint(
            mean_field->linear() ? states : draw_from_means(repeat_rows(states, samples), streams));
        bounds.logs[row] = arma::mean(logs) + entropy(states, 0);
        variances[row] = arma::var(logs) / samples;
      }
      counter.add(end - begin);
    });
    bounds.monte_carlo_error = std::sqrt(arma::accu(variances)) / examples.rows();
    return bounds;
  }

  Annealer annealer_;
  std::size_t sweeps_;
  std::size_t samples_;
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Elbo)
