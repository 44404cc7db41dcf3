// Lion (Chen et al. 2023): every entry moves by the same amount, against the sign of a smoothed gradient.
//
//     x -= rate sign(blend M + (1 - blend) g)        M = decay M + (1 - decay) g

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/optimizer_parts.hpp>

using namespace schatten;

class Lion final : public BlockwiseOptimizer {
 public:
  // "rate", "schedule", "penalty", "center" and the like come with every optimizer.
  static Description describe() {
    return {"my_optimizer",
            "Lion: steps along the sign of a smoothed gradient",
            {decay_option("blend", "Weight of the running mean in each step's direction", 0.9),
             decay_option("decay", "Weight of the past in the running mean", 0.99)}};
  }

  Lion(const Options& options, const OptimizerContext& context) : BlockwiseOptimizer(context) {
    const double blend = options.real("blend");
    const double decay = options.real("decay");
    for (const Block& block : context.blocks) {
      // Whatever is kept in state() survives a checkpoint.
      arma::mat& mean = state().matrix(block, "mean");
      // The training loop adds rate x step to the block.
      add({.name = "lion", .rate = 0.01}, [=, &mean](const arma::mat& gradient, arma::mat& step) {
        step = -arma::sign(blend * mean + (1 - blend) * gradient);
        mean = decay * mean + (1 - decay) * gradient;
      });
    }
  }

  std::string default_schedule() const override { return "linear"; }
};

SCHATTEN_PLUGIN(Lion)
