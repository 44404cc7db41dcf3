// Replicated softmax (Salakhutdinov and Hinton 2009). For word counts v of length D:
//     -E = c.v + D b1.h1 + v' W1 h1,   and in a deep model + b2.h2 + h1' W2 h2 + ...
//
//     {"plugin": "rs_rbm", "hidden": 50}

#include <schatten/core/plugin.hpp>
#include <schatten/layers/layered_model.hpp>

namespace schatten {
namespace {

class RsRbm final : public layers::LayeredModel {
 public:
  static Description describe() {
    return {"rs_rbm", "Replicated softmax RBM: an undirected topic model, of any depth",
            options_with_pretraining("Hidden units, or a list of layer sizes from the bottom up", 0.01),
            Units::counts};
  }

  RsRbm(const Options& options, const DataSummary& data)
      : LayeredModel(layers::Links::undirected, options, data) {}

  /// Z depends on the length, and chains that start at the batch have exactly its lengths.
  ModelDefaults defaults() const override {
    ModelDefaults defaults = LayeredModel::defaults();
    defaults.model_sampler = {"cd", {{"sweeps", std::int64_t{5}}}};
    return defaults;
  }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::RsRbm)
