// Restricted Boltzmann machine (Smolensky 1986), with M visible and J hidden units:
//
//     -E = c.v + b1.h + v' W1 h,        p(v) = sum over h of exp(-E) / Z
//
// Given either layer, the units of the other are independent. So the posterior is exact, and only Z needs
// chains. The visible units may also be categories, as one-hot bits, or normal.
//
//     {"plugin": "rbm", "hidden": 500, "sampler": {"plugin": "cd", "sweeps": 25}}

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/stack.hpp>

namespace schatten {
namespace {

// A geometry is {norm, practical step, Lipschitz constant}. The constants are those of Carlson et al. 2016.

/// A bias moves in the maximum norm. Safe steps use the Euclidean one, whose bound is tighter.
StackLayer layer(Units units, std::size_t size) {
  const double n = size;
  return {units, size, over(units, {{Norm::linf, 1 / n, n * n}, {Norm::l2, 1 / n, n}})};
}

Stack machine(const DataSummary& data, const std::vector<std::size_t>& hidden) {
  if (hidden.size() > 1) {
    throw InputError(R"("hidden" lists {} layers, but an rbm has one; a deep model is a "dbm" or a "dbn")",
                     hidden.size());
  }
  const double entries = 1.0 * data.columns * hidden[0];
  const Geometry weights{Norm::spectral, 1 / std::sqrt(entries), entries};

  Stack stack(layer(data.units, data.columns));
  stack.add({undirected(), over(data.units, {weights})}, layer(Units::binary, hidden[0]));
  // These constants have room for all three blocks to move at once.
  stack.undirected_joint_factor = 1;
  return stack;
}

class Rbm final : public StackModel {
 public:
  static Description describe() {
    return over_any_table("rbm", "Restricted Boltzmann machine", options("Hidden units", 0.01));
  }

  Rbm(const Options& options, const DataSummary& data)
      : StackModel(machine(data, hidden_sizes(options)), options, data) {}

  ModelDefaults defaults() const override {
    // The stack takes mean field for the posterior, which is exact here if every cell is observed.
    ModelDefaults defaults = StackModel::defaults();
    // The steps are small enough to keep up for long, but a constant one can oscillate to the end.
    defaults.schedule = "linear";
    return defaults;
  }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Rbm)
