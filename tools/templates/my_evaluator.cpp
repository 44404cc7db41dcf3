// The importance-weighted bound (Burda, Grosse and Salakhutdinov 2016), with a mean-field proposal q:
//
//     log mean over k of p(v, h_k) / q(h_k),      h_k drawn from q
//
// The mean is unbiased for p(v), so its log is too low on average: a lower bound, which tightens as k grows.

#include <schatten/core/draws.hpp>
#include <schatten/core/plugin.hpp>
#include <schatten/numerics/logs.hpp>
#include <schatten/numerics/parallel.hpp>

using namespace schatten;

class ImportanceWeightedBound final : public Evaluator {
 public:
  // "examples" comes with every evaluator.
  static Description describe() {
    return {"my_evaluator",
            "A lower bound on the log-likelihood by importance sampling",
            {Option::integer("samples", "Draws from q for each example")
                 .at_least(1)
                 .at_most(1e6)
                 .by_default(1000),
             Option::integer("sweeps", "Sweeps that fit q").at_least(1).by_default(20)}};
  }

  explicit ImportanceWeightedBound(const Options& options)
      : samples_(options.integer("samples")), sweeps_(options.integer("sweeps")) {}

  // This is asked before any training, and the reason is shown to the user.
  void check(const BoundModel& bound) const override {
    if (!bound.model().normalized()) throw Unsupported("it needs Z = 1, and this model has a Z");
    require<MeanField>(bound);
  }

  std::vector<Result> evaluate(const BoundModel& bound, const Examples& examples,
                               Evaluation& evaluation) const override {
    const auto mean_field = require<MeanField>(bound);
    std::vector<double> logs(examples.rows());
    parallel_for(logs.size(), 1, [&](std::size_t row, std::size_t /*end*/) {
      // Each example draws from its own place in the streams, so the result does not depend on the threads.
      const States q =
          mean_field->fit(examples.slice(row, row + 1), sweeps_, {{evaluation.seed(), "fit", row}});
      logs[row] = log_mean_weight(bound, q, {evaluation.seed(), "draws", row * samples_});
      evaluation.progress("importance sampling", static_cast<double>(row) / logs.size());
    });
    return {likelihood_result(ResultKind::lower_bound, logs, examples)};
  }

 private:
  double log_mean_weight(const BoundModel& bound, States q, Stream stream) const {
    // Mean field is too sure of itself, and a proposal must reach every state.
    for (std::size_t layer = 1; layer < q.layers.size(); ++layer) {
      for (float& mean : q[layer].as<Means>().values()) mean = 0.02F + 0.96F * mean;
    }
    std::vector<Stream> streams = stream.successive(samples_);
    const States draws = draw_from_means(repeat_rows(q, samples_), streams);
    arma::vec log_weights = bound.log_joint(draws);
    for (std::size_t layer = 1; layer < q.layers.size(); ++layer) {
      const arma::vec means = to_columns(q[layer]);
      const arma::mat on = to_columns(draws[layer]).t();
      log_weights -= on * arma::log(means) + (1 - on) * arma::log(1 - means);
    }
    return log_sum_exp({log_weights.memptr(), samples_}) - std::log(samples_);
  }

  std::size_t samples_;
  std::size_t sweeps_;
};

SCHATTEN_PLUGIN(ImportanceWeightedBound)
