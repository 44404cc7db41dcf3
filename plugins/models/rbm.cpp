// Restricted Boltzmann machine (Smolensky 1986):
//     -E = c.v + b1.h + v' W1 h
//
//     {"plugin": "rbm", "hidden": 500, "sampler": {"plugin": "cd", "sweeps": 25}}

#include <schatten/core/plugin.hpp>
#include <schatten/layers/layered_model.hpp>

namespace schatten {
namespace {

class Rbm final : public layers::LayeredModel {
 public:
  static Description describe() {
    return {"rbm", "Restricted Boltzmann machine", options("Hidden units", 0.01), Units::binary};
  }

  Rbm(const Options& options, const DataSummary& data)
      : LayeredModel(layers::Links::undirected, options, data) {
    if (architecture().depth() > 1) {
      throw InputError(R"("hidden" lists {} layers, but an rbm has one; a deep model is a "dbm" or a "dbn")",
                       architecture().depth());
    }
  }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Rbm)
