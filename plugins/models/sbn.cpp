// Sigmoid belief net (Neal 1992). Each layer is Bernoulli given the one above, and Z = 1:
//     log p(v, h) = sum_l x_l.a_l - sum softplus(a_l),   a_l = b_l + W_(l+1) x_(l+1)
//
//     {"plugin": "sbn", "hidden": [200, 200]}

#include <schatten/core/plugin.hpp>
#include <schatten/layers/layered_model.hpp>

namespace schatten {
namespace {

class Sbn final : public layers::LayeredModel {
 public:
  static Description describe() {
    return {"sbn", "Sigmoid belief net, of any depth",
            options("Hidden units, or a list of layer sizes from the bottom up", 0.1), Units::binary};
  }

  Sbn(const Options& options, const DataSummary& data)
      : LayeredModel(layers::Links::directed, options, data) {}
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Sbn)
