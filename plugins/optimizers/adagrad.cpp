// ADAgrad (Duchi, Hazan and Singer, JMLR 2011), entry by entry:
//
//     S += g^2        x -= rate g / (sqrt(S) + epsilon)
//
//     {"plugin": "adagrad", "rate": 0.3}

#include <cmath>

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/optimizer_parts.hpp>

namespace schatten {
namespace {

constexpr double kRate = 0.1;

class Adagrad final : public EntrywiseOptimizer {
 public:
  static Description describe() {
    return {"adagrad", "Divides each entry by the root of its summed squares", {epsilon_option(1e-8)}};
  }

  Adagrad(const Options& options, const OptimizerContext& context) : EntrywiseOptimizer(context) {
    const double epsilon = options.real("epsilon");
    for (const Block& block : context.blocks) {
      double* sums = state().matrix(block, "squares").memptr();
      add({"adagrad", kRate * short_document_factor(context)}, [=](std::size_t i, double gradient) {
        sums[i] += gradient * gradient;
        return -gradient / (std::sqrt(sums[i]) + epsilon);
      });
    }
  }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Adagrad)
