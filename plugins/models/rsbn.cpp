// A sigmoid belief net whose visible layer is D draws from one softmax (Carlson et al. 2016):
//     log p(v | h) = v.a - D log sum exp(a),   a = c + W1 h1
//
//     {"plugin": "rsbn", "hidden": 50}

#include <schatten/core/plugin.hpp>
#include <schatten/layers/layered_model.hpp>

namespace schatten {
namespace {

class Rsbn final : public layers::LayeredModel {
 public:
  static Description describe() {
    return {"rsbn", "Replicated softmax belief net: a directed topic model, of any depth",
            options("Hidden units, or a list of layer sizes from the bottom up", 0.1), Units::counts};
  }

  Rsbn(const Options& options, const DataSummary& data)
      : LayeredModel(layers::Links::directed, options, data) {}
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Rsbn)
