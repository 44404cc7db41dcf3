#include "peak.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peak.cpp"
#include <schatten/numerics/simd_targets.hpp>

#include <hwy/foreach_target.h>

#include <schatten/numerics/simd_math-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace schatten::HWY_NAMESPACE {

double burn() {
  constexpr std::size_t kChains = 12;  // more than the units' count times their latency
  constexpr std::size_t kRounds = 1000000;
  static volatile float opaque = 0.5F;
  const Vector factor = all(opaque);
  Vector sums[kChains];
  for (std::size_t k = 0; k < kChains; ++k) sums[k] = all(k);
  for (std::size_t round = 0; round < kRounds; ++round) {
    for (Vector& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  for (std::size_t k = 1; k < kChains; ++k) sums[0] = hn::Add(sums[0], sums[k]);
  opaque = sum_of(sums[0]) / (2 * kChains * kLanes);
  return 2.0 * kChains * kLanes * kRounds;
}

}  // namespace schatten::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schatten {

HWY_EXPORT(burn);
double bench::burn_operations() { return HWY_DYNAMIC_DISPATCH(burn)(); }

}  // namespace schatten
#endif
