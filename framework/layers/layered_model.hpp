#pragma once

// The stack as plugins of interface 1 know it. New models state their own: see toolkit/stack.hpp.

#include <schatten/layers/network.hpp>
#include <schatten/toolkit/stack/pretraining.hpp>

namespace schatten::layers {

/// Which links point down.
enum class Links { directed, undirected, undirected_top };

/// Binary layers over a binary or count layer, with the paper's constants.
class LayeredModel : public PretrainedStack {
 public:
  LayeredModel(Links links, const Options& options, const DataSummary& data);

  ModelDefaults defaults() const override;

 private:
  Stack rbm_for(std::size_t link, const DataSummary& below) const override;
};

}  // namespace schatten::layers
