#pragma once

#include <schatten/toolkit/stack/network.hpp>

namespace schatten::layers {

/// A layered model at fixed parameters, offering its fast kernels as capabilities.
std::unique_ptr<BoundModel> bind_network(const Model& model, const Architecture& architecture,
                                         const Parameters& parameters);

}  // namespace schatten::layers
