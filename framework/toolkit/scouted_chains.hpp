#pragma once

#include <schatten/toolkit/persistent_chains.hpp>
#include <schatten/toolkit/scouts.hpp>

namespace schatten {

/// Persistent chains at one temperature, with any scouts.
class ScoutedChains : public PersistentChains {
 public:
  static std::vector<Option> options(std::int64_t sweeps, std::int64_t scouts, double scout_weight) {
    std::vector<Option> all = PersistentChains::options(sweeps);
    for (Option& option : Scouts::options(scouts, scout_weight)) all.push_back(std::move(option));
    return all;
  }

  ScoutedChains(const Options& options, const SamplerContext& context)
      : PersistentChains(options, context, {1}), scouts_(options, context) {}

  void check(const BoundModel& bound, Phase phase) const override {
    PersistentChains::check(bound, phase);
    scouts_.check(bound);
  }
  States sample_model(const BoundModel& bound, const Batch& batch, const States& posterior) override {
    States statistics = PersistentChains::sample_model(bound, batch, posterior);
    scouts_.join(bound, pool(), batch.position, statistics);
    return statistics;
  }
  LoggedNumbers logged() const override { return scouts_.logged(); }
  NamedArrays save() const override {
    NamedArrays state = PersistentChains::save();
    scouts_.save(state);
    return state;
  }
  void restore(const NamedArrays& state) override {
    PersistentChains::restore(state);
    scouts_.restore(state);
  }

 protected:
  const Scouts& scouts() const { return scouts_; }

 private:
  Scouts scouts_;
};

}  // namespace schatten
