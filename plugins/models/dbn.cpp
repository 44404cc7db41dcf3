// Deep belief net (Hinton, Osindero and Teh 2006). The top two layers are an rbm, which gives the model its
// Z. Each layer below them is Bernoulli given the one above.
//
//     {"plugin": "dbn", "hidden": [500, 2000], "pretrain": 5000}

#include <schatten/core/plugin.hpp>
#include <schatten/layers/layered_model.hpp>

namespace schatten {
namespace {

class Dbn final : public layers::LayeredModel {
 public:
  static Description describe() {
    return {"dbn", "Deep belief net: an RBM on top of directed layers",
            options_with_pretraining("Layer sizes from the bottom up", 0.1), Units::binary};
  }

  Dbn(const Options& options, const DataSummary& data)
      : LayeredModel(layers::Links::undirected_top, options, data) {}
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Dbn)
