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
using Shorts = hn::CappedTag<std::int16_t, 32>;
inline constexpr std::size_t kShortLanes = hn::MaxLanes(Shorts());

HWY_INLINE Vector all(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, Floats(), to); }
HWY_INLINE float sum_of(Vector value) { return hn::GetLane(hn::SumOfLanes(Floats(), value)); }
HWY_INLINE float max_of(Vector value) { return hn::GetLane(hn::MaxOfLanes(Floats(), value)); }

/// to += scale * from, for one vector of floats.
HWY_INLINE void add_shorts(const std::int16_t* from, float scale, float* to) {
  const auto whole = hn::PromoteTo(Integers(), hn::LoadU(hn::Rebind<std::int16_t, Floats>(), from));
  store(hn::MulAdd(hn::ConvertTo(Floats(), whole), all(scale), load(to)), to);
}

/// Otherwise GCC loads or computes a vector again for each use.
HWY_INLINE Vector in_register(Vector value) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  asm("" : "+v"(value.raw));
#endif
  return value;
}
HWY_INLINE Vector load_once(const float* from) { return in_register(load(from)); }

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

/// Each x becomes exp(x), for |x| <= 87, to a relative error of 3e-7. It has half the operations of Highway's
/// own, which covers the whole range.
template <std::size_t kCount>
HWY_INLINE void exps_in_range(Vector (&x)[kCount]) {
  Vector shifted[kCount], r[kCount];
  // Adding 1.5 * 2^23 rounds to an integer n, and leaves n in the low bits.
  for (std::size_t k = 0; k < kCount; ++k)
    shifted[k] = hn::MulAdd(x[k], all(std::numbers::log2e_v<float>), all(0x1.8p23F));
  for (std::size_t k = 0; k < kCount; ++k) r[k] = hn::Sub(shifted[k], all(0x1.8p23F));
  for (std::size_t k = 0; k < kCount; ++k) x[k] = hn::MulAdd(r[k], all(-0.693359375F), x[k]);
  for (std::size_t k = 0; k < kCount; ++k) r[k] = hn::MulAdd(r[k], all(2.12194440e-4F), x[k]);
  for (Vector& y : x) y = all(1.0F / 720);
  for (const float coefficient : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) {
    for (std::size_t k = 0; k < kCount; ++k) x[k] = hn::MulAdd(x[k], r[k], all(coefficient));
  }
  for (std::size_t k = 0; k < kCount; ++k) {
    const auto exponent = hn::ShiftLeft<23>(hn::BitCast(Integers(), shifted[k]));
    x[k] = hn::BitCast(Floats(), hn::Add(hn::BitCast(Integers(), x[k]), exponent));
  }
}

HWY_INLINE Vector exp_in_range(Vector x) {
  Vector one[]{x};
  exps_in_range(one);
  return one[0];
}

/// Beyond this a probability is 0 or 1 to any sampler, and products of two such exponentials stay normal.
inline constexpr float kSaturated = 40;

HWY_INLINE Vector clamp(Vector x, float limit) { return hn::Min(hn::Max(x, all(-limit)), all(limit)); }
HWY_INLINE Vector exp_of_negative(Vector x) { return exp_in_range(hn::Max(x, all(-kSaturated))); }

/// Calls use(i, exp(at(i) - largest)) for each vector of [0, end) in order, with zeros past `size`. An exp is
/// one long chain of steps, so several side by side keep the processor busier.
template <class At, class Use>
HWY_INLINE void for_each_mass(std::size_t size, std::size_t end, const At& at, float largest,
                              const Use& use) {
  constexpr std::size_t kTogether = 4;
  std::size_t i = 0;
  for (; i + kTogether * kLanes <= size; i += kTogether * kLanes) {
    Vector x[kTogether];
    for (std::size_t k = 0; k < kTogether; ++k)
      x[k] = hn::Max(hn::Sub(at(i + k * kLanes), all(largest)), all(-kSaturated));
    exps_in_range(x);
    for (std::size_t k = 0; k < kTogether; ++k) use(i + k * kLanes, x[k]);
  }
  for (; i < end; i += kLanes)
    use(i, unless_padding(exp_of_negative(hn::Sub(at(i), all(largest))), i, size, 0));
}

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
  std::size_t i = 0;
  for (; i + 4 * kLanes <= size; i += 4 * kLanes) {
    const Vector first = hn::Max(at(i), at(i + kLanes));
    largest = hn::Max(largest, hn::Max(first, hn::Max(at(i + 2 * kLanes), at(i + 3 * kLanes))));
  }
  for (; i < size; i += kLanes) largest = hn::Max(largest, unless_padding(at(i), i, size, -INFINITY));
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
