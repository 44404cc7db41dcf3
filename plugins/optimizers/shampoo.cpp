// Shampoo (Gupta, Koren and Singer, ICML 2018), with running means M of g, A of g g' and B of g'g:
//
//     W -= rate A^-1/4 M B^-1/4
//
// Eigenvalues are clamped at 0, then raised by epsilon times the largest. If one side is too long, the other
// takes the power -1/2. The roots are renewed at each of the first `refresh` updates, while A and B still
// gain new directions, and at every `refresh`-th after that. Vectors are moved by Adam.
//
//     {"plugin": "shampoo", "rate_scale": 3, "refresh": 20}

#include <array>
#include <cmath>

#include <schatten/core/plugin.hpp>

#include "matrix_rules.hpp"

namespace schatten::matrix_rules {
namespace {

class RootStep {  // NOLINT(bugprone-exception-escape): Armadillo's moves may allocate
 public:
  RootStep(SavedState& state, const Options& options, const Block& block)
      : sides_{Side(state, options, block, Side::Of::rows), Side(state, options, block, Side::Of::columns)},
        mean_(&state.matrix<float>(block, "mean")),
        count_(&state.number(block.name + ".count")),
        momentum_(options.real("momentum")),
        epsilon_(options.real("epsilon")),
        refresh_(options.integer("refresh")) {}

  void operator()(const arma::mat& gradient, arma::mat& step) {
    const auto count = static_cast<std::int64_t>(++*count_);
    take_gradient(gradient, x_, *mean_, momentum_);
    for (Side& side : sides_) {
      side.observe(x_);
      if (side.active() && (count <= refresh_ || count % refresh_ == 0)) renew_root(side);
    }
    x_ = *mean_;
    for (Side& side : sides_) side.apply(x_);
    step_against(x_, step);
  }

 private:
  void renew_root(Side& side) const {
    const float power = sides_[0].active() && sides_[1].active() ? -0.25F : -0.5F;
    arma::fvec values;
    arma::fmat vectors;
    decompose(side.statistic(), values, vectors);
    const float floor = epsilon_ * values.back();
    // With no gradient yet, there is nothing to scale.
    for (float& value : values) value = floor <= 0 ? 0 : std::pow(std::max(value, 0.0F) + floor, power);
    compose(values, vectors, side.transform());
  }

  std::array<Side, 2> sides_;
  arma::fmat* mean_;
  double* count_;
  float momentum_;
  float epsilon_;
  std::int64_t refresh_;
  arma::fmat x_;
};

class Shampoo final : public BlockwiseOptimizer {
 public:
  static Description describe() {
    std::vector<Option> options = Side::options();
    options.push_back(Momentum::option(0.9));
    options.push_back(Option::real("epsilon", "Added to each eigenvalue, as a share of the largest")
                          .above(0)
                          .by_default(1e-6));
    return {.name = "shampoo",
            .summary = "Whitens the rows and columns of the gradient's running mean; Adam on vectors",
            .options = options,
            .memory = Side::memory(2)};
  }

  Shampoo(const Options& options, const OptimizerContext& context) : BlockwiseOptimizer(context) {
    for (const Block& block : context.blocks) {
      if (Side::suits(options, block)) {
        add({"shampoo", whitened_rate(options, block)}, RootStep(state(), options, block));
      } else {
        add({"adam", kAdamRate}, adam_step(state(), block));
      }
    }
  }

 private:
  /// Entries then move about as far as under Adam.
  static double whitened_rate(const Options& options, const Block& block) {
    const std::size_t longer = std::max(block.rows, block.columns);
    return kAdamRate *
           (Side::fits(options, longer) ? std::pow(block.rows * block.columns, 0.25) : std::sqrt(longer));
  }
};

}  // namespace
}  // namespace schatten::matrix_rules

SCHATTEN_PLUGIN(schatten::matrix_rules::Shampoo)
