// Deep Boltzmann machine (Salakhutdinov and Hinton 2009). With x_0 = v, every link is undirected:
//
//     -E = sum_l b_l.x_l + sum_l x_(l-1)' W_l x_l
//
// Neither the posterior nor Z is tractable, so training takes mean field for one and chains for the other.
//
//     {"plugin": "dbm", "hidden": [500, 1000], "pretrain": 5000}

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/stack/pretraining.hpp>

namespace schatten {
namespace {

/// Each link and layer has an rbm's geometries: {norm, practical step, Lipschitz constant}.
Stack machine(const DataSummary& data, const std::vector<std::size_t>& hidden) {
  const auto biases = [](double n) -> std::vector<Geometry> {
    return {{Norm::linf, 1 / n, n * n}, {Norm::l2, 1 / n, n}};
  };
  Stack stack({data.units, data.columns, over(data.units, biases(data.columns))});
  for (const std::size_t size : hidden) {
    const double entries = 1.0 * stack.top() * size;
    stack.add({undirected(), over(stack.top_units(), {{Norm::spectral, 1 / std::sqrt(entries), entries}})},
              {Units::binary, size, biases(size)});
  }
  // With one link, the constants have room for all three blocks to move at once.
  if (hidden.size() == 1) stack.undirected_joint_factor = 1;
  return stack;
}

class Dbm final : public PretrainedStack {
 public:
  static Description describe() {
    return over_any_table("dbm", "Deep Boltzmann machine",
                          options_with_pretraining("Layer sizes from the bottom up", 0.01));
  }

  Dbm(const Options& options, const DataSummary& data)
      : PretrainedStack(machine(data, hidden_sizes(options)), options, data) {}

  ModelDefaults defaults() const override {
    ModelDefaults defaults = StackModel::defaults();
    defaults.schedule = "linear";
    return defaults;
  }

 private:
  Stack rbm_for(std::size_t link, const DataSummary& below) const override {
    return machine(below, {architecture().sizes[link]});
  }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Dbm)
