// RMSprop (Tieleman and Hinton 2012), entry by entry:
//
//     S = decay S + (1 - decay) g^2        x -= rate g / (sqrt(S) + epsilon)
//
//     {"plugin": "rmsprop", "rate": 0.005, "schedule": "linear", "center": true}

#include <cmath>

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/optimizer_parts.hpp>

namespace schatten {
namespace {

constexpr double kRate = 0.005;

class RmsProp final : public EntrywiseOptimizer {
 public:
  static Description describe() {
    return {"rmsprop",
            "Divides each entry by the root of its running mean square",
            {square_decay_option(0.9), epsilon_option(1e-8)}};
  }

  RmsProp(const Options& options, const OptimizerContext& context) : EntrywiseOptimizer(context) {
    const double decay = options.real("decay");
    const double epsilon = options.real("epsilon");
    for (const Block& block : context.blocks) {
      double* squares = state().matrix(block, "squares").memptr();
      add({"rmsprop", kRate * short_document_factor(context)}, [=](std::size_t i, double gradient) {
        squares[i] = blend(squares[i], gradient * gradient, decay);
        return -gradient / (std::sqrt(squares[i]) + epsilon);
      });
    }
  }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::RmsProp)
