// Muon (Jordan et al. 2024) steps along the approximate polar factor of the gradient under Nesterov's
// momentum:
//
//     M = momentum M + (1 - momentum) g        X = (1 - momentum) g + momentum M,  over its Frobenius norm
//     five times:  A = X'X,  X = X (a + b A + c A^2)
//     W -= rate X,  or with "shape_factor" rate sqrt(max(1, rows / columns)) X
//
// Unlike ssd's, the step does not shrink with the gradient. Vectors are moved by Adam.
//
//     {"plugin": "muon", "rate": 0.01, "schedule": "linear"}

#include <schatten/core/plugin.hpp>

#include "matrix_rules.hpp"

namespace schatten::matrix_rules {
namespace {

constexpr double kRate = 0.02;
constexpr float kA = 3.4445F;
constexpr float kB = -4.7750F;
constexpr float kC = 2.0315F;

class PolarStep {  // NOLINT(bugprone-exception-escape): Armadillo's moves may allocate
 public:
  PolarStep(SavedState& state, const Options& options, const Block& block)
      : mean_(&state.matrix<float>(block, "mean")),
        momentum_(options.real("momentum")),
        rounds_(options.integer("rounds")),
        factor_(options.flag("shape_factor") ? std::sqrt(std::max(1.0, 1.0 * block.rows / block.columns))
                                             : 1) {}

  void operator()(const arma::mat& gradient, arma::mat& step) {
    take_gradient(gradient, x_, *mean_, momentum_);
    x_ = (1 - momentum_) * x_ + momentum_ * *mean_;
    const float size = arma::norm(x_, "fro");
    if (size != 0) x_ /= size;
    for (std::int64_t round = 0; round < rounds_; ++round) flatten();
    x_ *= factor_;
    step_against(x_, step);
  }

 private:
  /// One round, with A on the short side.
  void flatten() {
    const bool tall = x_.n_rows >= x_.n_cols;
    const FloatView x = tall ? view(x_) : view(x_).t();
    symmetric_product(x.t(), x, gram_);
    symmetric_product(view(gram_), view(gram_), polynomial_);
    polynomial_ = kB * gram_ + kC * polynomial_;
    polynomial_.diag() += kA;
    product(view(tall ? x_ : polynomial_), view(tall ? polynomial_ : x_), next_);
    x_.swap(next_);
  }

  arma::fmat* mean_;
  float momentum_;
  std::int64_t rounds_;
  float factor_;
  arma::fmat x_, next_, gram_, polynomial_;
};

class Muon final : public BlockwiseOptimizer {
 public:
  static Description describe() {
    return {"muon",
            "Steps along the polar factor of the gradient's running mean; Adam on vectors",
            {Momentum::option(0.95),
             Option::integer("rounds", "Newton-Schulz rounds").at_least(1).at_most(10).by_default(5),
             Option::flag("shape_factor",
                          "Multiply the step by sqrt(max(1, rows / columns)), as its authors do")}};
  }

  Muon(const Options& options, const OptimizerContext& context) : BlockwiseOptimizer(context) {
    for (const Block& block : context.blocks) {
      if (is_matrix(block)) {
        add({"muon", kRate}, PolarStep(state(), options, block));
      } else {
        add({"adam", kAdamRate}, adam_step(state(), block));
      }
    }
  }
};

}  // namespace
}  // namespace schatten::matrix_rules

SCHATTEN_PLUGIN(schatten::matrix_rules::Muon)
