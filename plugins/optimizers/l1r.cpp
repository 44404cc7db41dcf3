// Steepest descent in the largest l1 norm of a row (Carlson et al., IEEE JSTSP 2016). Each word moves one of
// its weights:
//
//     W[m, j] -= rate d sign(g[m, j])    at row m's largest |g[m, j]|, where d sums those largest entries
//
// Blocks for which the model gives no row norm are moved as in ssd.
//
//     {"plugin": "l1r", "rate_scale": 2}

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/optimizer_parts.hpp>

namespace schatten {
namespace {

class RowDescent final : public SteepestDescent {
 public:
  static Description describe() {
    return {"l1r", "Steepest descent in the row norm, for the word weights of count models", options()};
  }

  RowDescent(const Options& options, const OptimizerContext& context)
      : SteepestDescent(options, context, Norm::row) {
    const auto has_row_norm = [](const Block& block) {
      return std::ranges::count(block.geometries, Norm::row, &Geometry::norm) > 0;
    };
    if (std::ranges::none_of(context.blocks, has_row_norm)) {
      throw Unsupported("none of the model's blocks has a row norm, as the word weights of count models do");
    }
  }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::RowDescent)
