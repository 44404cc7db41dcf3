#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <schatten/numerics/vectors.hpp>

/// Kernels on a row that is cut into sites, each a softmax of its own. A vector's lanes are different sites,
/// so sites of any size fill it.
namespace schatten::category_kernels {

struct Sites {
  explicit Sites(std::span<const std::size_t> categories);

  std::size_t count;
  std::size_t units = 0;
  /// For each site, and then copies of the last to fill a group of kPadding.
  std::vector<std::int32_t> starts;
  std::vector<std::int32_t> sizes;
  /// The largest size in each group, and overall.
  std::vector<std::int32_t> widest;
  std::int32_t most = 0;
};

void softmax_in_place(float* logits, const Sites& sites);
/// One term of value 1 for each site.
void draw(const Tempered& logits, const Sites& sites, Stream& stream, Term* chosen);
/// The same by these uniforms, one for each of `sites.starts`. The logits need no padding.
void choose(const float* logits, const Sites& sites, const float* uniforms, Term* chosen);
/// The sum over sites of log sum exp(logits + sign * weights).
double normalizer(const float* logits, const float* weights, float sign, const Sites& sites);

}  // namespace schatten::category_kernels
