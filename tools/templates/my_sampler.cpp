// The posterior by annealed importance sampling (Neal 2001). Each example gets a few particles, which are
// annealed from the base of the model's clamped path to p(h | v). The gradient weights them by
//
//     w = product over k of f_k(h) / f_(k-1)(h),      normalised within the example

#include <schatten/core/draws.hpp>
#include <schatten/core/plugin.hpp>

using namespace schatten;

class AnnealedParticles final : public Sampler {
 public:
  static Description describe() {
    return {
        "my_sampler",
        "Weighted particles, annealed to the posterior",
        {Option::integer("sweeps", "Annealing steps, of one sweep each").at_least(1).by_default(5),
         Option::integer("particles", "Particles for each example").at_least(1).at_most(1000).by_default(4)}};
  }

  AnnealedParticles(const Options& options, const SamplerContext& context)
      : seed_(context.seed), sweeps_(options.integer("sweeps")), particles_(options.integer("particles")) {}

  bool covers(Phase phase) const override { return phase == Phase::posterior; }

  // A sampler knows a model only by its capabilities. require() refuses a model that lacks one.
  void check(const BoundModel& bound, Phase /*phase*/) const override {
    require<Annealing>(bound)->clamped();
  }

  // It keeps nothing between calls. One that did would also override save() and restore().
  States sample_posterior(const BoundModel& bound, const Batch& batch) override {
    const auto annealing = require<Annealing>(bound);
    const auto path = annealing->clamped();
    const States start =
        repeat_rows(States::clamped(batch.examples, bound.model().layers().size()), particles_);
    arma::mat weights(particles_, batch.examples.rows(), arma::fill::zeros);

    // Each row draws from its own place in the stream, so the result does not depend on the threads.
    const Stream stream(seed_, "particles", batch.position * particles_);
    States states = in_blocks(start.rows(), stream, [&](const RowBlock& block) {
      const auto chains = path->chains(start.slice(block.begin, block.end), block.streams);
      std::vector<double> from(block.streams.size());
      std::vector<double> to = from;
      for (std::size_t sweep = 1; sweep <= sweeps_; ++sweep, from = to) {
        for (std::size_t row = 0; row < to.size(); ++row) {
          to[row] =
              path->point(static_cast<double>(sweep) / sweeps_, path->stop(start[0], block.begin + row));
        }
        chains->add_log_ratio(from, to, {&weights[block.begin], to.size()});
        chains->sweep(to, Order::forward);
      }
      return chains->statistics();
    });

    // From logs to weights that sum to 1 over the whole batch.
    weights.each_row() -= arma::max(weights);
    weights = arma::normalise(arma::exp(weights), 1) / weights.n_cols;
    states.weights.assign(weights.begin(), weights.end());
    return states;
  }

 private:
  std::uint64_t seed_;
  std::size_t sweeps_;
  std::size_t particles_;
};

SCHATTEN_PLUGIN(AnnealedParticles)
