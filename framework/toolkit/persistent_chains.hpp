#pragma once

#include <vector>

#include <schatten/core/options.hpp>
#include <schatten/core/sampler.hpp>

namespace schatten {

/// A sampler of the model phase that keeps a fixed pool of chains between updates. A batch of n examples
/// advances the n chains that have waited longest, so the gradient's noise falls with the batch as it does in
/// the posterior phase. Each chain is a ladder of replicas at the given inverse temperatures, the first of
/// them 1.
class PersistentChains : public Sampler {
 public:
  /// "chains" and "sweeps".
  static std::vector<Option> options(std::int64_t sweeps);

  PersistentChains(const Options& options, const SamplerContext& context, std::vector<double> betas);

  bool covers(Phase phase) const override { return phase == Phase::model; }
  void check(const BoundModel& bound, Phase phase) const override;
  States sample_model(const BoundModel& bound, const Batch& batch, const States& posterior) override;
  NamedArrays save() const override;
  void restore(const NamedArrays& state) override;

 protected:
  /// The chains, one ladder after another. There are none before the first draw.
  States& pool() { return pool_; }

 private:
  States first_states(const Batch& batch) const;
  /// Advances the first `count` chains, moves them to the back of the pool, and returns their statistics.
  States advance_front(const Path& path, std::size_t count, std::uint64_t position);
  void swap_neighbours(Chains& chains, std::size_t parity, std::span<std::size_t> row_at_rung,
                       std::span<double> at, std::span<Stream> streams) const;

  SamplerContext context_;
  std::vector<double> betas_;
  std::size_t chains_;
  std::size_t sweeps_;
  States pool_;
};

/// Throws Unsupported unless the model has a Z, and chains to estimate its gradient with.
void require_model_chains(const BoundModel& bound, const DataSummary& data);

}  // namespace schatten
