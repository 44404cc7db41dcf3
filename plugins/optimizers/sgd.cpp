// Stochastic gradient descent (Robbins and Monro 1951):
//
//     x -= rate g
//
// A count model's gradients grow with the documents' length, so the default rate shrinks with it.
//
//     {"plugin": "sgd", "rate": 0.3, "momentum": 0.9}

#include <cmath>

#include <schatten/core/optimizer_parts.hpp>
#include <schatten/core/plugin.hpp>

namespace schatten {
namespace {

constexpr double kRate = 0.1;

class Sgd final : public BlockwiseOptimizer {
 public:
  static Description describe() { return {"sgd", "Stochastic gradient descent"}; }

  Sgd(const Options& /*options*/, const OptimizerContext& context) : BlockwiseOptimizer(context) {
    for (std::size_t block = 0; block < context.blocks.size(); ++block) {
      add({"sgd", kRate / std::sqrt(context.mean_length)}, [](const arma::mat& gradient, arma::mat& step) {
        for_each_entry(step.n_elem,
                       [g = gradient.memptr(), move = step.memptr()](std::size_t i) { move[i] = -g[i]; });
      });
    }
  }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Sgd)
