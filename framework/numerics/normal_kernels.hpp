#pragma once

#include <schatten/numerics/vectors.hpp>

/// Kernels on a padded row of normal units, whose means are their variances times their logits.
namespace schatten::normal_kernels {

void draw(const Tempered& logits, const float* variances, Stream& stream, float* values);
/// The sum of variance * (logit + sign * weight)^2 / 2.
double half_squares(const float* logits, const float* weights, float sign, std::span<const float> variances);

}  // namespace schatten::normal_kernels
