// SOAP (Vyas et al., ICLR 2025) is Adam in the eigenbases P of A and Q of B, the running means of g g' and
// g'g:
//
//     M = momentum M + (1 - momentum) g        S = decay S + (1 - decay) (P'g Q)^2
//     W -= rate P ((P'M Q) / (sqrt(S) + epsilon)) Q'        with M and S corrected for their start at zero
//
// The bases are renewed at the first update and every `refresh` after it. S is then reordered, so that each
// of its rows and columns keeps to its eigenvector. Vectors are moved by Adam.
//
// With "lagged", as in the authors' code, A and B take in a gradient only after its step, and the first
// gradient only sets the bases.
//
//     {"plugin": "soap", "rate": 0.01, "schedule": "cosine"}

#include <array>
#include <cmath>
#include <limits>

#include <schatten/core/plugin.hpp>

#include "matrix_rules.hpp"

namespace schatten::matrix_rules {
namespace {

/// Rotating g leaves rounding below this share of its norm. Adam would blow that up to whole steps.
constexpr float kRounding = 8 * std::numeric_limits<float>::epsilon();
/// The first g's own eigenvectors make it diagonal, but float finds them only to the root of its precision.
constexpr float kFirstRounding = 3e-4F;

class RotatedAdamStep {  // NOLINT(bugprone-exception-escape): Armadillo's moves may allocate
 public:
  RotatedAdamStep(SavedState& state, const Options& options, const Block& block)
      : sides_{Side(state, options, block, Side::Of::rows), Side(state, options, block, Side::Of::columns)},
        mean_(&state.matrix<float>(block, "mean")),
        squares_(&state.matrix<float>(block, "squares")),
        count_(&state.number(block.name + ".count")),
        settings_{options.real("momentum"), options.real("decay"), options.real("epsilon")},
        refresh_(options.integer("refresh")),
        lagged_(options.flag("lagged")) {}

  void operator()(const arma::mat& gradient, arma::mat& step) {
    const auto earlier = static_cast<std::int64_t>((*count_)++);
    const std::int64_t steps = lagged_ ? earlier : earlier + 1;
    take_gradient(gradient, g_, *mean_, steps == 0 ? 1 : settings_.momentum);
    if (!lagged_) observe(earlier);
    if (steps == 0) {
      step.zeros();
    } else {
      move(steps, step);
    }
    if (lagged_) observe(earlier);
  }

 private:
  void observe(std::int64_t earlier) {
    for (Side& side : sides_) {
      side.observe(g_);
      if (side.active() && earlier % refresh_ == 0) renew_basis(side);
    }
  }

  void move(std::int64_t steps, arma::mat& step) {
    x_ = *mean_;
    rotated_ = g_;
    for (Side& side : sides_) {
      side.apply(rotated_);
      side.apply(x_);
    }
    divide_by_roots(steps);
    for (Side& side : sides_) side.apply(x_, /*undo=*/true);
    step_against(x_, step);
  }

  void divide_by_roots(double steps) {
    const float mean_scale = 1 / (1 - std::pow(settings_.momentum, steps));
    const float square_scale = 1 / (1 - std::pow(settings_.decay, steps));
    const float decay = settings_.decay;
    const float epsilon = settings_.epsilon;
    const bool diagonal = *count_ == 1 && sides_[0].active() && sides_[1].active();
    const float rounding = (diagonal ? kFirstRounding : kRounding) * arma::norm(g_, "fro");
    for_each_entry(x_.n_elem,
                   [=, g = rotated_.memptr(), x = x_.memptr(), squares = squares_->memptr()](std::size_t i) {
                     squares[i] = blend(squares[i], g[i] * g[i], decay);
                     const float root = std::sqrt(square_scale * squares[i]);
                     const float quotient = mean_scale * x[i] / (root + epsilon);
                     x[i] = root < rounding ? 0 : quotient;
                   });
  }

  /// The old vector with the k-th smallest Rayleigh quotient hands its squares to the k-th new eigenvector.
  void renew_basis(Side& side) {
    arma::fmat images;
    product(view(side.statistic()), view(side.transform()), images);
    arma::fvec values = arma::sum(images % side.transform()).t();
    if (values.is_finite()) {
      const arma::uvec order = arma::stable_sort_index(values);
      *squares_ = side.of_rows() ? arma::fmat(squares_->rows(order)) : arma::fmat(squares_->cols(order));
    }
    decompose(side.statistic(), values, side.transform());
  }

  std::array<Side, 2> sides_;
  arma::fmat* mean_;
  arma::fmat* squares_;
  double* count_;
  AdamSettings settings_;
  std::int64_t refresh_;
  bool lagged_;
  arma::fmat g_, rotated_, x_;
};

class Soap final : public BlockwiseOptimizer {
 public:
  static Description describe() {
    std::vector<Option> options = Side::options();
    options.push_back(Momentum::option(0.95));
    options.push_back(epsilon_option(1e-8));
    options.push_back(
        Option::flag("lagged", "Take the bases from earlier gradients only, as its authors do"));
    return {.name = "soap",
            .summary = "Adam in the eigenbases of Shampoo's statistics; Adam on vectors",
            .options = options,
            .memory = Side::memory(2)};
  }

  Soap(const Options& options, const OptimizerContext& context) : BlockwiseOptimizer(context) {
    for (const Block& block : context.blocks) {
      if (Side::suits(options, block)) {
        add({"soap", kAdamRate}, RotatedAdamStep(state(), options, block));
      } else {
        add({"adam", kAdamRate}, adam_step(state(), block));
      }
    }
  }
};

}  // namespace
}  // namespace schatten::matrix_rules

SCHATTEN_PLUGIN(schatten::matrix_rules::Soap)
