// Vector functions for the kernels. Highway includes this once for each target, hence the toggling guard.
#if defined(SCHATTEN_SIMD_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SCHATTEN_SIMD_MATH_INL
#undef SCHATTEN_SIMD_MATH_INL
#else
#define SCHATTEN_SIMD_MATH_INL
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cmath>
#include <numbers>

#include <schatten/numerics/table.hpp>

HWY_BEFORE_NAMESPACE();
namespace schatten::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, kPadding>;
using Integers = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;
inline constexpr std::size_t kLanes = hn::MaxLanes(Floats());

HWY_INLINE Vector all(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, Floats(), to); }
HWY_INLINE float sum_of(Vector value) { return hn::GetLane(hn::SumOfLanes(Floats(), value)); }
HWY_INLINE float max_of(Vector value) { return hn::GetLane(hn::MaxOfLanes(Floats(), value)); }

/// A bit for each lane.
HWY_INLINE std::uint32_t bits_of(hn::Mask<Floats> mask) {
  std::uint8_t bytes[8];
  hn::StoreMaskBits(Floats(), mask, bytes);
  // Reading more than was written would have to wait for the cache.
  return kLanes > 8 ? bytes[0] | bytes[1] << 8 : bytes[0];
}

/// The vector at index `first` of a row of `size`, with `other` in the lanes that are padding.
HWY_INLINE Vector unless_padding(Vector value, std::size_t first, std::size_t size, float other) {
  if (HWY_LIKELY(first + kLanes <= size)) return value;
  return hn::IfThenElse(hn::FirstN(Floats(), first < size ? size - first : 0), value, all(other));
}

/// exp(x) for |x| <= 87, to a relative error of 3e-7. It has half the operations of Highway's own, which
/// covers the whole range.
HWY_INLINE Vector exp_in_range(Vector x) {
  // Adding 1.5 * 2^23 rounds to an integer n, and leaves n in the low bits.
  const Vector shifted = hn::MulAdd(x, all(std::numbers::log2e_v<float>), all(0x1.8p23F));
  const Vector n = hn::Sub(shifted, all(0x1.8p23F));
  const Vector r = hn::MulAdd(n, all(2.12194440e-4F), hn::MulAdd(n, all(-0.693359375F), x));
  Vector y = hn::MulAdd(all(1.0F / 720), r, all(1.0F / 120));
  y = hn::MulAdd(y, r, all(1.0F / 24));
  y = hn::MulAdd(y, r, all(1.0F / 6));
  y = hn::MulAdd(y, r, all(0.5F));
  y = hn::MulAdd(y, r, all(1));
  y = hn::MulAdd(y, r, all(1));
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(Integers(), shifted));
  return hn::BitCast(Floats(), hn::Add(hn::BitCast(Integers(), y), exponent));
}

/// Beyond this a probability is 0 or 1 to any sampler, and products of two such exponentials stay normal.
inline constexpr float kSaturated = 40;

HWY_INLINE Vector clamp(Vector x, float limit) { return hn::Min(hn::Max(x, all(-limit)), all(limit)); }
HWY_INLINE Vector exp_of_negative(Vector x) { return exp_in_range(hn::Max(x, all(-kSaturated))); }

/// The sum of log(1 + exp(-|x|)) over a padded row whose vectors `at` gives.
template <class At>
HWY_INLINE double softplus_remainder(std::size_t size, const At& at) {
  constexpr std::size_t kStretch = 64 * kLanes;  // each factor is at most 2
  double sum = 0;
  for (std::size_t first = 0; first < size; first += kStretch) {
    Vector product = all(1);
    for (std::size_t i = first; i < HWY_MIN(size, first + kStretch); i += kLanes) {
      const Vector small = unless_padding(exp_of_negative(hn::Neg(hn::Abs(at(i)))), i, size, 0);
      product = hn::MulAdd(product, small, product);
    }
    sum += sum_of(hn::Log(Floats(), product));
  }
  return sum;
}

/// The sum of max(x, 0) over the same, whose padding is zero.
template <class At>
HWY_INLINE double positive_sum(std::size_t size, const At& at) {
  Vector sum = all(0);
  for (std::size_t i = 0; i < size; i += kLanes) sum = hn::Add(sum, hn::Max(at(i), all(0)));
  return sum_of(sum);
}

template <class At>
HWY_INLINE float row_max(std::size_t size, const At& at) {
  Vector largest = all(-INFINITY);
  for (std::size_t i = 0; i < size; i += kLanes)
    largest = hn::Max(largest, unless_padding(at(i), i, size, -INFINITY));
  return max_of(largest);
}

/// Functors, since lambdas do not inherit the target's instruction set on every compiler.
struct Scaled {
  const float* x;
  float scale;
  HWY_INLINE Vector operator()(std::size_t i) const { return hn::Mul(load(x + i), all(scale)); }
};

/// scale * x + other_scale * other
struct Blend {
  const float* x;
  float scale;
  const float* other;
  float other_scale;
  HWY_INLINE Vector operator()(std::size_t i) const {
    return hn::MulAdd(load(x + i), all(scale), hn::Mul(load(other + i), all(other_scale)));
  }
};

}  // namespace schatten::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
