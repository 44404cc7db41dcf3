// Stochastic gradient descent (Robbins and Monro 1951):
//
//     x -= rate g
//
// A count model's gradients grow with the documents' length, so the default rate shrinks with it. A bias
// whose model gives it a still smaller l2 step keeps that step: a replicated softmax multiplies its hidden
// biases by the length, and at the weights' rate they would saturate every unit.
//
//     {"plugin": "sgd", "rate": 0.3, "momentum": 0.9}

#include <algorithm>
#include <cmath>

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/optimizer_parts.hpp>

namespace schatten {
namespace {

constexpr double kRate = 0.2;

class Sgd final : public EntrywiseOptimizer {
 public:
  static Description describe() { return {"sgd", "Stochastic gradient descent"}; }

  Sgd(const Options& /*options*/, const OptimizerContext& context) : EntrywiseOptimizer(context) {
    // A block with a floor is a learned scale, and the others' gradients grow as that shrinks.
    const bool has_scale =
        std::ranges::any_of(context.blocks, [](const Block& block) { return block.lowest.has_value(); });
    const double rate = kRate * std::min(1.0, 2 / std::sqrt(context.mean_length)) / (has_scale ? 10 : 1);
    for (const Block& block : context.blocks) {
      const Geometry& own = block.geometries.at(0);
      const bool delicate = block.role == Block::Role::bias && own.norm == Norm::l2 && own.step < rate;
      const double stable = block.row_curvature.empty() ? rate : 1 / std::ranges::max(block.row_curvature);
      add(delicate ? Rule{"l2", own.step} : Rule{"sgd", std::min(rate, stable)},
          [](std::size_t /*i*/, double gradient) { return -gradient; });
    }
  }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Sgd)
