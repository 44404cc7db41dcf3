// Every state with its exact weight, so that a batch's gradient has no sampling noise. For small models.
//
//     {"plugin": "enumerate", "phases": "model"}

#include <schatten/core/plugin.hpp>

namespace schatten {
namespace {

class Enumerate final : public Sampler {
 public:
  static Description describe() {
    return {
        .name = "enumerate",
        .summary = "Exact gradients by summing over every state; small models only",
        .options = {Option::word("phases", "The phases that it covers", {"both", "posterior", "model"})
                        .by_default(std::string("both")),
                    Option::integer("max_units",
                                    "Refuse sums over more units than this; each one doubles time and memory")
                        .at_least(1)
                        .at_most(20)
                        .by_default(std::int64_t{16})},
        .any_units = true};
  }

  Enumerate(const Options& options, const SamplerContext& /*context*/)
      : phases_(options.text("phases")), max_units_(options.integer("max_units")) {}

  bool covers(Phase phase) const override {
    return phases_ != (phase == Phase::model ? "posterior" : "model");
  }
  void check(const BoundModel& bound, Phase phase) const override {
    require_enumeration(bound, phase, max_units_);
  }

  States sample_posterior(const BoundModel& bound, const Batch& batch) override {
    return require<Enumeration>(bound)->states(batch.examples, Phase::posterior);
  }
  States sample_model(const BoundModel& bound, const Batch& batch, const States& /*posterior*/) override {
    return require<Enumeration>(bound)->states(batch.examples, Phase::model);
  }

 private:
  std::string phases_;
  std::size_t max_units_;
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Enumerate)
