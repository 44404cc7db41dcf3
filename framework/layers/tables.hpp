#pragma once

// Another name for this header, with what plugins of interface 1 expect of it.
#include <schatten/layers/network.hpp>
#include <schatten/toolkit/stack/tables.hpp>

namespace schatten::layers {

/// Each row's total if the layer is of counts, else nothing.
std::vector<std::uint64_t> lengths_of(const Architecture& architecture, const LayerStates& visible);
/// Adds one document, from its tokens in any order.
void push_tokens(std::span<const Term> tokens, Counts& counts);

}  // namespace schatten::layers
