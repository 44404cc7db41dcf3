#pragma once

#include <schatten/toolkit/stack/network.hpp>

namespace schatten::layers {

/// A network whose visible units are normal. The last of the parameters is log_sigma.
std::unique_ptr<BoundModel> bind_gaussian_network(const Model& model, const Architecture& architecture,
                                                  const Parameters& parameters);

}  // namespace schatten::layers
