// RMSspectral (Carlson, Collins, Hsieh, Carin and Cevher, NeurIPS 2015): spectral descent in coordinates that
// RMSprop has rescaled. With divisions entry by entry, and the sharp in the block's own norm:
//
//     S = decay S + (1 - decay) g^2        P = sqrt(epsilon + sqrt(S))        x -= rate (g / P)# / P
//
//     {"plugin": "rms_spectral", "rate_scale": 3}

#include <algorithm>
#include <cmath>

#include <schatten/core/plugin.hpp>
#include <schatten/numerics/sharp.hpp>
#include <schatten/toolkit/optimizer_parts.hpp>

namespace schatten {
namespace {

/// About how far an entry moves in one update.
constexpr double kEntryRate = 0.01;

/// About how much longer than a noisy gradient its sharp is.
double gain(const Block& block, Norm norm) {
  switch (norm) {
    case Norm::spectral:
      return std::min(block.rows, block.columns);
    case Norm::linf:
      return block.rows * block.columns;
    case Norm::row:
      return block.rows;
    case Norm::l2:
      break;
  }
  return 1;
}

class RmsSpectral final : public BlockwiseOptimizer {
 public:
  static Description describe() {
    return {"rms_spectral",
            "Spectral descent in coordinates rescaled by running mean squares",
            {square_decay_option(0.95), epsilon_option(1e-3), sharp_option()}};
  }

  RmsSpectral(const Options& options, const OptimizerContext& context) : BlockwiseOptimizer(context) {
    for (const Block& block : context.blocks) {
      const Norm norm = block.geometries.at(0).norm;
      add({fmt::format("rms_{}", name_of(norm)), kEntryRate / gain(block, norm)},
          rescaled(sharp_step(options, block, norm), block, options.real("decay"), options.real("epsilon")));
    }
  }

 private:
  BlockStep rescaled(const BlockStep& descend, const Block& block, double decay, double epsilon) {
    double* squares = state().matrix(block, "squares").memptr();
    arma::mat inverse_scale(block.rows, block.columns);
    arma::mat scaled(block.rows, block.columns);
    // NOLINTNEXTLINE(bugprone-exception-escape): Armadillo's moves may allocate
    return [=](const arma::mat& gradient, arma::mat& step) mutable {
      double* inverse = inverse_scale.memptr();
      for_each_entry(step.n_elem, [=, g = gradient.memptr(), out = scaled.memptr()](std::size_t i) {
        squares[i] = blend(squares[i], g[i] * g[i], decay);
        inverse[i] = 1 / std::sqrt(epsilon + std::sqrt(squares[i]));
        out[i] = g[i] * inverse[i];
      });
      descend(scaled, step);
      for_each_entry(step.n_elem, [=, move = step.memptr()](std::size_t i) { move[i] *= inverse[i]; });
    };
  }

  Safeguards safeguards() const override { return {.takes_prior = false}; }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::RmsSpectral)
