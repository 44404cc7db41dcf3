// Parallel tempering (Desjardins et al. 2010; Cho, Raiko and Ilin 2010): persistent chains with replicas at
// several inverse temperatures. After each sweep neighbours may swap, so that the replica at 1, which alone
// feeds the gradient, can change modes.
//
//     {"plugin": "parallel_tempering", "temperatures": 10, "min_beta": 0.7}

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/persistent_chains.hpp>

namespace schatten {
namespace {

std::vector<double> even_ladder(std::size_t rungs, double lowest) {
  std::vector<double> betas(rungs);
  for (std::size_t rung = 0; rung < rungs; ++rung) betas[rung] = 1 - (1 - lowest) * rung / (rungs - 1);
  return betas;
}

class ParallelTempering final : public PersistentChains {
 public:
  static Description describe() {
    std::vector<Option> all = options(1);
    all.push_back(Option::integer("temperatures", "Replicas of each chain")
                      .at_least(2)
                      .at_most(1000)
                      .by_default(std::int64_t{10}));
    all.push_back(
        Option::real("min_beta", "The lowest inverse temperature; the others are evenly spaced up to 1")
            .at_least(0)
            .below(1)
            .by_default(0.5));
    return {.name = "parallel_tempering",
            .summary = "Persistent chains at several temperatures, with swaps",
            .options = all,
            .test_options = {{{"temperatures", 3}, {"sweeps", 3}}}};
  }

  ParallelTempering(const Options& options, const SamplerContext& context)
      : PersistentChains(options, context,
                         even_ladder(options.integer("temperatures"), options.real("min_beta"))) {}
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::ParallelTempering)
