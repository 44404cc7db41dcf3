#include <schatten/numerics/normal_kernels.hpp>

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schatten/numerics/normal_kernels.cpp"
#include <schatten/numerics/simd_targets.hpp>

#include <hwy/foreach_target.h>

#include <schatten/numerics/simd_math-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace schatten::HWY_NAMESPACE {

/// By Box and Muller's transform.
void draw_normals(const Tempered& logits, const float* variances, Stream& stream, float* values) {
  const std::size_t size = logits.input.size();
  thread_local std::vector<float> uniforms;
  uniforms.resize(2 * padded(size));
  stream.fill(uniforms);
  const bool has_base = logits.base != nullptr;
  const Blend at{logits.input.data(), logits.beta, has_base ? logits.base : logits.input.data(),
                 has_base ? 1 - logits.beta : 0};
  for (std::size_t i = 0; i < size; i += kLanes) {
    const Vector variance = load(variances + i);
    const Vector squared_radius = hn::Mul(all(-2), hn::Log(Floats(), load(&uniforms[i])));
    const Vector angle = hn::Mul(all(std::numbers::pi_v<float>), load(&uniforms[padded(size) + i]));
    const Vector noise = hn::Mul(hn::Sqrt(hn::Mul(variance, squared_radius)), hn::Cos(Floats(), angle));
    store(hn::MulAdd(variance, at(i), noise), values + i);
  }
}

/// In double, since callers take differences of these sums.
double sum_half_squares(const float* logits, const float* weights, float sign,
                        std::span<const float> variances) {
  std::array<double, kPadding> sums{};
  for (std::size_t first = 0; first < variances.size(); first += kPadding) {
    for (std::size_t i = 0; i < kPadding; ++i) {
      const double logit = double{logits[first + i]} + sign * weights[first + i];
      sums[i] += variances.data()[first + i] * logit * logit;
    }
  }
  double total = 0;
  for (const double sum : sums) total += sum;
  return total / 2;
}

}  // namespace schatten::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schatten {

HWY_EXPORT(draw_normals);
HWY_EXPORT(sum_half_squares);

void normal_kernels::draw(const Tempered& logits, const float* variances, Stream& stream, float* values) {
  HWY_DYNAMIC_DISPATCH(draw_normals)(logits, variances, stream, values);
}
double normal_kernels::half_squares(const float* logits, const float* weights, float sign,
                                    std::span<const float> variances) {
  return HWY_DYNAMIC_DISPATCH(sum_half_squares)(logits, weights, sign, variances);
}

}  // namespace schatten
#endif
