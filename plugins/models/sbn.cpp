// Sigmoid belief net (Neal 1992). With x_0 = v, each layer is Bernoulli given the one above, and the top
// layer's logits are its bias:
//
//     log p(v, h) = sum_l x_l.a_l - sum softplus(a_l),        a_l = b_l + W_(l+1) x_(l+1)
//
// So Z = 1, and there is no model phase. The posterior is what needs chains.
//
//     {"plugin": "sbn", "hidden": [200, 200]}

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/stack.hpp>

namespace schatten {
namespace {

// The curvature of softplus is at most 1/4. That bounds a bias, and J parents that are all on multiply it by
// J (Carlson et al. 2016).

StackLayer layer(Units units, std::size_t size) {
  return {units, size, over(units, {{.norm = Norm::l2, .step = 4, .lipschitz = 0.25}})};
}

StackLink link_from(double parents, Units below) {
  return {directed(), over(below, {{.norm = Norm::spectral, .step = 8 / parents, .lipschitz = parents / 4}})};
}

Stack belief_net(const DataSummary& data, const std::vector<std::size_t>& hidden) {
  Stack stack(layer(data.units, data.columns));
  for (const std::size_t size : hidden)
    stack.add(link_from(size, stack.top_units()), layer(Units::binary, size));
  return stack;
}

class Sbn final : public StackModel {
 public:
  static Description describe() {
    return over_any_table("sbn", "Sigmoid belief net, of any depth",
                          options("Hidden units, or a list of layer sizes from the bottom up", 0.1));
  }

  Sbn(const Options& options, const DataSummary& data)
      : StackModel(belief_net(data, hidden_sizes(options)), options, data) {}

  ModelDefaults defaults() const override {
    ModelDefaults defaults = StackModel::defaults();
    // Each example keeps its chain between epochs, and a new chain is annealed to its posterior.
    defaults.posterior_sampler = {"gibbs", {{"anneal", true}, {"persistent", true}}};
    defaults.schedule = "inverse_sqrt";
    return defaults;
  }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Sbn)
