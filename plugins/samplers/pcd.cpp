// Persistent contrastive divergence (Tieleman 2008): the model phase from chains that go on from one update
// to the next.
//
//     {"plugin": "pcd", "sweeps": 5, "chains": 100}

#include <schatten/core/persistent_chains.hpp>
#include <schatten/core/plugin.hpp>

namespace schatten {
namespace {

class Pcd final : public PersistentChains {
 public:
  static Description describe() { return {"pcd", "Persistent contrastive divergence", options(5)}; }

  Pcd(const Options& options, const SamplerContext& context) : PersistentChains(options, context, {1}) {}
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Pcd)
