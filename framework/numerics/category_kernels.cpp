#include <schatten/numerics/category_kernels.hpp>

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schatten/numerics/category_kernels.cpp"
#include <schatten/numerics/simd_targets.hpp>

#include <hwy/foreach_target.h>

#include <schatten/numerics/simd_math-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace schatten::HWY_NAMESPACE {

using category_kernels::Sites;

/// One vector of sites.
struct Lanes {
  hn::Vec<Integers> starts;
  hn::Vec<Integers> sizes;
  std::int32_t widest;

  /// Past its last category, a site repeats that one.
  HWY_INLINE hn::Vec<Integers> unit(std::int32_t category) const {
    return hn::Add(starts, hn::Min(hn::Set(Integers(), category), hn::Sub(sizes, hn::Set(Integers(), 1))));
  }
  HWY_INLINE Vector if_within(std::int32_t category, Vector value) const {
    return hn::IfThenElseZero(hn::RebindMask(Floats(), hn::Lt(hn::Set(Integers(), category), sizes)), value);
  }
};

HWY_INLINE Lanes lanes_at(const Sites& sites, std::size_t first) {
  return {hn::LoadU(Integers(), &sites.starts[first]), hn::LoadU(Integers(), &sites.sizes[first]),
          sites.widest[first / kPadding]};
}

/// Room for a blended row, and after it for the masses of one vector of sites.
HWY_INLINE float* scratch_for(const Sites& sites) {
  thread_local std::vector<float> scratch;
  scratch.resize(padded(sites.units) + sites.most * kLanes);
  return scratch.data();
}

HWY_INLINE const float* blended(const Blend& at, const Sites& sites, float* into) {
  for (std::size_t i = 0; i < sites.units; i += kLanes) store(at(i), into + i);
  return into;
}

/// Stores exp(logit - largest) for each category, and returns their sums.
HWY_INLINE Vector exponentiate_sites(const float* logits, const Lanes& lanes, float* masses,
                                     Vector& largest) {
  largest = all(-INFINITY);
  for (std::int32_t a = 0; a < lanes.widest; ++a) {
    const Vector logit = hn::GatherIndex(Floats(), logits, lanes.unit(a));
    largest = hn::Max(largest, logit);
    store(logit, masses + a * kLanes);
  }
  Vector total = all(0);
  for (std::int32_t a = 0; a < lanes.widest; ++a) {
    const Vector mass = exp_of_negative(hn::Sub(load(masses + a * kLanes), largest));
    store(mass, masses + a * kLanes);
    total = hn::Add(total, lanes.if_within(a, mass));
  }
  return total;
}

void softmax_sites(float* logits, const Sites& sites) {
  float* masses = scratch_for(sites);
  for (std::size_t first = 0; first < sites.count; first += kLanes) {
    const Lanes lanes = lanes_at(sites, first);
    Vector largest = all(0);
    const Vector scale = hn::Div(all(1), exponentiate_sites(logits, lanes, masses, largest));
    for (std::int32_t a = 0; a < lanes.widest; ++a)
      hn::ScatterIndex(hn::Mul(load(masses + a * kLanes), scale), Floats(), logits, lanes.unit(a));
  }
}

void choose_of_sites(const float* logits, const Sites& sites, const float* uniforms, Term* chosen) {
  float* masses = scratch_for(sites) + padded(sites.units);
  for (std::size_t first = 0; first < sites.count; first += kLanes) {
    const Lanes lanes = lanes_at(sites, first);
    Vector largest = all(0);
    const Vector target = hn::Mul(load(&uniforms[first]), exponentiate_sites(logits, lanes, masses, largest));
    Vector running = all(0);
    auto passed = hn::Zero(Integers());
    for (std::int32_t a = 0; a + 1 < lanes.widest; ++a) {
      running = hn::Add(running, load(masses + a * kLanes));
      passed = hn::Sub(passed, hn::BitCast(Integers(), hn::VecFromMask(Floats(), hn::Lt(running, target))));
    }
    std::array<std::int32_t, kLanes> units;
    hn::StoreU(hn::Add(lanes.starts, hn::Min(passed, hn::Sub(lanes.sizes, hn::Set(Integers(), 1)))),
               Integers(), units.data());
    for (std::size_t i = 0; i < HWY_MIN(kLanes, sites.count - first); ++i)
      *chosen++ = {static_cast<std::uint32_t>(units[i]), 1};
  }
}

void draw_sites(const Tempered& tempered, const Sites& sites, Stream& stream, Term* chosen) {
  float* scratch = scratch_for(sites);
  const float* logits = tempered.input.data();
  if (tempered.beta != 1) {
    const bool has_base = tempered.base != nullptr;
    logits =
        blended({logits, tempered.beta, has_base ? tempered.base : logits, has_base ? 1 - tempered.beta : 0},
                sites, scratch);
  }
  thread_local std::vector<float> uniforms;
  uniforms.resize(sites.starts.size());
  stream.fill_fast(uniforms);
  choose_of_sites(logits, sites, uniforms.data(), chosen);
}

double normalizer_of_sites(const float* logits, const float* weights, float sign, const Sites& sites) {
  float* scratch = scratch_for(sites);
  const float* sums = blended({logits, 1, weights, sign}, sites, scratch);
  double total = 0;
  for (std::size_t first = 0; first < sites.count; first += kLanes) {
    Vector largest = all(0);
    const Vector mass =
        exponentiate_sites(sums, lanes_at(sites, first), scratch + padded(sites.units), largest);
    total += sum_of(unless_padding(hn::Add(largest, hn::Log(Floats(), mass)), first, sites.count, 0));
  }
  return total;
}

}  // namespace schatten::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schatten {

HWY_EXPORT(softmax_sites);
HWY_EXPORT(choose_of_sites);
HWY_EXPORT(draw_sites);
HWY_EXPORT(normalizer_of_sites);

category_kernels::Sites::Sites(std::span<const std::size_t> categories) : count(categories.size()) {
  for (const std::size_t size : categories) {
    starts.push_back(static_cast<std::int32_t>(units));
    sizes.push_back(static_cast<std::int32_t>(size));
    units += size;
  }
  starts.resize(padded(count), std::int32_t{starts.back()});
  sizes.resize(padded(count), std::int32_t{sizes.back()});
  for (std::size_t first = 0; first < count; first += kPadding) {
    widest.push_back(std::ranges::max(std::span(sizes).subspan(first, kPadding)));
    most = std::max(most, widest.back());
  }
}

void category_kernels::softmax_in_place(float* logits, const Sites& sites) {
  HWY_DYNAMIC_DISPATCH(softmax_sites)(logits, sites);
}
void category_kernels::choose(const float* logits, const Sites& sites, const float* uniforms, Term* chosen) {
  HWY_DYNAMIC_DISPATCH(choose_of_sites)(logits, sites, uniforms, chosen);
}
void category_kernels::draw(const Tempered& logits, const Sites& sites, Stream& stream, Term* chosen) {
  HWY_DYNAMIC_DISPATCH(draw_sites)(logits, sites, stream, chosen);
}
double category_kernels::normalizer(const float* logits, const float* weights, float sign,
                                    const Sites& sites) {
  return HWY_DYNAMIC_DISPATCH(normalizer_of_sites)(logits, weights, sign, sites);
}

}  // namespace schatten
#endif
