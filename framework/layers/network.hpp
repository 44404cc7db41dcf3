#pragma once

// Another name for this header, with what plugins of interface 1 expect of it.
#include <schatten/toolkit/stack/network.hpp>

namespace schatten::layers {

/// The blocks with the paper's norms, Lipschitz constants and practical steps.
std::vector<Block> blocks_of(const Architecture& architecture, const DataSummary& data);

}  // namespace schatten::layers
