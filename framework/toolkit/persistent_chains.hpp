#pragma once

#include <schatten/toolkit/chain_pool.hpp>

namespace schatten {

/// A whole sampler around a ChainPool, to derive from: tempering at the given inverse temperatures, or plain
/// persistent chains at {1}.
class PersistentChains : public Sampler {
 public:
  static std::vector<Option> options(std::int64_t sweeps) { return ChainPool::options(sweeps); }

  PersistentChains(const Options& options, const SamplerContext& context, std::vector<double> betas)
      : pool_(options, context, std::move(betas)) {}

  bool covers(Phase phase) const override { return phase == Phase::model; }
  void check(const BoundModel& bound, Phase /*phase*/) const override { pool_.check(bound); }
  SamplerCost cost() const override { return pool_.cost(); }
  States sample_model(const BoundModel& bound, const Batch& batch, const States& /*posterior*/) override {
    return pool_.advance(bound, batch, [](Chains& chains, Ladders& ladders) {
      chains.sweep(ladders.betas(), Order::forward);
      for (const std::size_t parity : {0, 1}) {
        for (const Ladders::Pair& pair : ladders.neighbours(chains, parity)) {
          if (std::log(pair.stream.uniform()) < pair.log_ratio) ladders.swap(pair);
        }
      }
    });
  }
  NamedArrays save() const override { return pool_.save(); }
  void restore(const NamedArrays& state) override { pool_.restore(state); }

 protected:
  States& pool() { return pool_.states(); }

 private:
  ChainPool pool_;
};

}  // namespace schatten
