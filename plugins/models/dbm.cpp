// Deep Boltzmann machine (Salakhutdinov and Hinton 2009). Every link is undirected:
//     -E = sum_l b_l.x_l + sum_l x_(l-1)' W_l x_l
//
//     {"plugin": "dbm", "hidden": [500, 1000], "pretrain": 5000}

#include <schatten/core/plugin.hpp>
#include <schatten/layers/layered_model.hpp>

namespace schatten {
namespace {

class Dbm final : public layers::LayeredModel {
 public:
  static Description describe() {
    return {"dbm", "Deep Boltzmann machine", options_with_pretraining("Layer sizes from the bottom up", 0.01),
            Units::binary};
  }

  Dbm(const Options& options, const DataSummary& data)
      : LayeredModel(layers::Links::undirected, options, data) {}
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Dbm)
