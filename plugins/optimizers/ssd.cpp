// Stochastic spectral descent (Carlson, Hsieh, Collins, Carin and Cevher, IEEE JSTSP 2016). The loss of a
// block that moves by U is at most
//
//     F(x) + <g, U> + (L / 2) |U|^2
//
// in that block's own norm, which the model supplies. The minimum is at U = -g# / L, where g# is the sharp of
// the gradient: for a weight matrix, (sum of its singular values) U V'. The practical steps are far longer
// than 1 / L. On documents they overshoot, so by default each word's row is bounded by its own curvature.
//
//     {"plugin": "ssd", "step_rule": "safe", "sharp": "exact"}

#include <schatten/core/plugin.hpp>
#include <schatten/numerics/sharp.hpp>
#include <schatten/toolkit/optimizer_parts.hpp>

namespace schatten {
namespace {

class SpectralDescent final : public BlockwiseOptimizer {
 public:
  static Description describe() {
    return {"ssd", "Stochastic spectral descent, with the model's own norms and steps",
            SteepestDescent::options()};
  }

  SpectralDescent(const Options& options, const OptimizerContext& context) : BlockwiseOptimizer(context) {
    const bool safe = options.text("step_rule") == "safe";
    // A safe step descends without shrinking. A practical one is far longer, and must.
    schedule_ = safe ? "constant" : context.model_schedule;
    for (const Block& block : context.blocks) {
      const Geometry& geometry = block.geometries.at(safe ? block.safe_geometry : 0);
      const double rate = safe ? 1 / joint_lipschitz(block, geometry) : geometry.step;
      BlockStep step = sharp_step(options, block, geometry.norm);
      if (options.text("step_rule") == "bounded") step = bounded_by_rows(step, block, rate, context.batch);
      add({std::string(name_of(geometry.norm)), rate}, step);
    }
  }

  std::string default_schedule() const override { return schedule_; }
  Safeguards safeguards() const override { return {.takes_prior = false}; }

 private:
  std::string schedule_;
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::SpectralDescent)
