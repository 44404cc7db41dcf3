// Persistent contrastive divergence (Tieleman 2008): the model phase from chains that go on from one update
// to the next. They stay near the data, so nothing checks a mode that grows elsewhere, unless there are
// scouts.
//
//     {"plugin": "pcd", "sweeps": 5, "chains": 100, "scouts": 15}

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/scouted_chains.hpp>

namespace schatten {
namespace {

class Pcd final : public ScoutedChains {
 public:
  static Description describe() { return {"pcd", "Persistent contrastive divergence", options(5, 0, 0.2)}; }

  using ScoutedChains::ScoutedChains;
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Pcd)
