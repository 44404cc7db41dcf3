// Adam (Kingma and Ba, ICLR 2015), entry by entry, at update k:
//
//     M = momentum M + (1 - momentum) g        S = decay S + (1 - decay) g^2
//     x -= rate (M / (1 - momentum^k)) / (sqrt(S / (1 - decay^k)) + epsilon)
//
// The penalty stays outside the division, as in AdamW.
//
//     {"plugin": "adam", "rate": 0.006, "schedule": "linear"}

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/optimizer_parts.hpp>

namespace schatten {
namespace {

class Adam final : public EntrywiseOptimizer {
 public:
  static Description describe() {
    const AdamSettings usual;
    return {
        "adam",
        "The running mean of the gradient over the root of its running mean square",
        {Momentum::option(usual.momentum), square_decay_option(usual.decay), epsilon_option(usual.epsilon)}};
  }

  Adam(const Options& options, const OptimizerContext& context) : EntrywiseOptimizer(context) {
    const AdamSettings settings{options.real("momentum"), options.real("decay"), options.real("epsilon")};
    const double epsilon = settings.epsilon;
    for (const Block& block : context.blocks) {
      Moments moments(state(), block, settings);
      add_for_each_update({"adam", kAdamRate * short_document_factor(context)}, [=]() mutable {
        return [epsilon, now = moments.next_update()](std::size_t i, double gradient) {
          const auto [mean, mean_square] = now.take(i, gradient);
          return -mean / (std::sqrt(mean_square) + epsilon);
        };
      });
    }
  }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Adam)
