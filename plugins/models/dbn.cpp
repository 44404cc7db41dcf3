// Deep belief net (Hinton, Osindero and Teh 2006). The top two of the layers x_0 = v, ..., x_T are an rbm,
// which gives the model its Z. Each layer below them is Bernoulli given the one above:
//
//     p(x_(T-1), x_T) = exp(b_(T-1).x_(T-1) + b_T.x_T + x_(T-1)' W_T x_T) / Z
//     p(x_l = 1 | x_(l+1)) = sigmoid(b_l + W_(l+1) x_(l+1))
//
//     {"plugin": "dbn", "hidden": [500, 2000], "pretrain": 5000}

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/stack/pretraining.hpp>

namespace schatten {
namespace {

/// The rbm and the directed layers keep their own geometries: {norm, practical step, Lipschitz constant}.
Stack belief_net(const DataSummary& data, const std::vector<std::size_t>& hidden) {
  const std::size_t top = hidden.size();
  const auto layer = [&](std::size_t index) -> StackLayer {
    const Units units = index == 0 ? data.units : Units::binary;
    const std::size_t size = index == 0 ? data.columns : hidden[index - 1];
    if (index + 1 < top) return {units, size, over(units, {{Norm::l2, 4, 0.25}})};
    const double n = size;
    return {units, size, over(units, {{Norm::linf, 1 / n, n * n}, {Norm::l2, 1 / n, n}})};
  };
  Stack stack(layer(0));
  for (std::size_t index = 1; index < top; ++index) {
    const double parents = hidden[index - 1];
    stack.add({directed(), over(stack.top_units(), {{Norm::spectral, 8 / parents, parents / 4}})},
              layer(index));
  }
  const double entries = 1.0 * stack.top() * hidden.back();
  stack.add({undirected(), over(stack.top_units(), {{Norm::spectral, 1 / std::sqrt(entries), entries}})},
            layer(top));
  // An rbm's constants have room for its three blocks to move at once.
  stack.undirected_joint_factor = 1;
  return stack;
}

class Dbn final : public PretrainedStack {
 public:
  static Description describe() {
    return over_any_table("dbn", "Deep belief net: an RBM on top of directed layers",
                          options_with_pretraining("Layer sizes from the bottom up", 0.1));
  }

  Dbn(const Options& options, const DataSummary& data)
      : PretrainedStack(belief_net(data, hidden_sizes(options)), options, data) {}

  /// The posterior takes the stack's sampler: Gibbs chains, or mean field for a bare rbm.
  ModelDefaults defaults() const override {
    ModelDefaults defaults = StackModel::defaults();
    defaults.schedule = "linear";
    return defaults;
  }

 private:
  Stack rbm_for(std::size_t link, const DataSummary& below) const override {
    return belief_net(below, {architecture().sizes[link]});
  }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Dbn)
