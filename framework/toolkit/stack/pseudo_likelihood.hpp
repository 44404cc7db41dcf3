#pragma once

#include <schatten/core/capabilities.hpp>
#include <schatten/toolkit/stack/tables.hpp>

namespace schatten::layers {

/// Null if the network has no way of its own to it.
std::unique_ptr<PseudoLikelihood> network_pseudo_likelihood(const Tables& tables);

}  // namespace schatten::layers
