#pragma once

#include <schatten/toolkit/stack/tables.hpp>

namespace schatten::layers {

/// add_exact_gradient in float, with sparse products, on all threads.
void add_fast_gradient(const Tables& tables, const States& states, double scale, Parameters& gradient);
/// The same for the biases alone. It returns the weights' gradients.
GradientProducts add_bias_gradients(const Tables& tables, const States& states, double scale,
                                    Parameters& gradient);

struct ScaledStates {
  const States& states;
  double scale;
};
/// These two for the sum over states whose layers are stored alike, with one pass over each W.
void add_fast_gradient(const Tables& tables, std::span<const ScaledStates> parts, Parameters& gradient);
GradientProducts add_bias_gradients(const Tables& tables, std::span<const ScaledStates> parts,
                                    Parameters& gradient);

}  // namespace schatten::layers
