// Contrastive divergence (Hinton 2002): the model phase from chains that start at the batch and take k
// sweeps. It is biased, less so as k grows.
//
//     {"plugin": "cd", "sweeps": 25}

#include <schatten/core/draws.hpp>
#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/chain_pool.hpp>

namespace schatten {
namespace {

/// The examples under hidden states taken evenly from the posterior's weights: each example's own, if it has
/// rows of its own.
States starts(const Batch& batch, const States& posterior) {
  const std::size_t count = batch.examples.rows();
  std::vector<std::size_t> rows;
  double passed = 0;
  for (std::size_t row = 0; row < posterior.rows(); ++row) {
    passed += posterior.weight(row);
    while (rows.size() < count && (rows.size() + 0.5) / count <= passed) rows.push_back(row);
  }
  rows.resize(count);
  States states = States::clamped(batch.examples, posterior.layers.size());
  if (batch.examples.has_unobserved() && posterior[0].has_values()) states[0] = posterior[0].select(rows);
  for (std::size_t layer = 1; layer < states.layers.size(); ++layer) {
    if (!posterior[layer].is<ExactMeans>()) states[layer] = posterior[layer].select(rows);
  }
  return states;
}

class ContrastiveDivergence final : public Sampler {
 public:
  static Description describe() {
    return {.name = "cd",
            .summary = "Contrastive divergence: short chains from the data",
            .options = {Option::integer("sweeps", "Gibbs sweeps from the data: the k of CD-k")
                            .at_least(1)
                            .by_default(std::int64_t{10})},
            .any_units = true};
  }

  ContrastiveDivergence(const Options& options, const SamplerContext& context)
      : context_(context), sweeps_(options.integer("sweeps")) {}

  bool covers(Phase phase) const override { return phase == Phase::model; }
  void check(const BoundModel& bound, Phase /*phase*/) const override {
    require_model_chains(bound, context_.data);
  }
  SamplerCost cost() const override { return {.sweeps = 1.0 * sweeps_}; }

  States sample_model(const BoundModel& bound, const Batch& batch, const States& posterior) override {
    const auto path = require<GibbsChains>(bound)->free(context_.data);
    const States start = starts(batch, posterior);
    const auto run = [&](const RowBlock& block) {
      const auto chains = path->chains(start.slice(block.begin, block.end), block.streams);
      const std::vector<double> at(block.streams.size(), 1);
      for (std::size_t sweep = 0; sweep < sweeps_; ++sweep) chains->sweep(at, Order::forward);
      return chains->statistics();
    };
    return in_blocks(start.rows(), {context_.seed, "cd", batch.position}, run,
                     block_rows(*path, start.rows()));
  }

 private:
  SamplerContext context_;
  std::size_t sweeps_;
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::ContrastiveDivergence)
