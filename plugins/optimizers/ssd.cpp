// Stochastic spectral descent (Carlson, Hsieh, Collins, Carin and Cevher, IEEE JSTSP 2016):
//
//     x -= rate g#
//
// where g# is the sharp of a block's gradient in that block's norm: (sum of singular values) U V' for a
// weight matrix. The model supplies each norm, and the default rates and schedule.
//
//     {"plugin": "ssd", "step_rule": "safe", "sharp": "exact"}

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/optimizer_parts.hpp>

namespace schatten {
namespace {

class SpectralDescent final : public SteepestDescent {
 public:
  using SteepestDescent::SteepestDescent;

  static Description describe() {
    return {"ssd", "Stochastic spectral descent, with the model's own norms and steps", options()};
  }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::SpectralDescent)
