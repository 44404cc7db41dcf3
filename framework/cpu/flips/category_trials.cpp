// Trials of the parents of categories: the sum over sites of log sum odds * factor.

#include <schatten/cpu/flips/flip_kernels.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schatten/cpu/flips/category_trials.cpp"
#include <schatten/numerics/simd_targets.hpp>

#include <hwy/foreach_target.h>

#include <schatten/numerics/simd_math-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace schatten::HWY_NAMESPACE {

/// Each site's sum is one long chain of steps, so those of several trials go side by side.
template <std::size_t kTrials>
HWY_INLINE void try_together(flip_kernels::Trial* trials, const category_kernels::Sites& sites) {
  Vector logs[kTrials];
  for (Vector& log : logs) log = all(0);
  for (std::size_t first = 0, group = 0; first < sites.count; first += kLanes) {
    const auto sizes = hn::LoadU(Integers(), &sites.sizes[first]);
    const std::int32_t widest = sites.widest[first / kPadding];
    Vector masses[kTrials];
    for (Vector& mass : masses) mass = all(0);
    for (std::int32_t category = 0; category < widest; ++category) {
      const std::size_t i = group + category * kPadding + first % kPadding;
      const auto exists = hn::RebindMask(Floats(), hn::Lt(hn::Set(Integers(), category), sizes));
      for (std::size_t k = 0; k < kTrials; ++k) {
        const Vector odds = hn::IfThenElseZero(exists, load(trials[k].odds + i));
        masses[k] = hn::MulAdd(odds, load(trials[k].factor + i), masses[k]);
      }
    }
    for (std::size_t k = 0; k < kTrials; ++k) {
      // The first term is zero, or NaN after an overflow, which Log() would hide.
      const Vector log = hn::MulAdd(masses[k], all(0), hn::Log(Floats(), masses[k]));
      logs[k] = hn::Add(logs[k], unless_padding(log, first, sites.count, 0));
    }
    if ((first + kLanes) % kPadding == 0) group += widest * kPadding;
  }
  for (std::size_t k = 0; k < kTrials; ++k) trials[k].total = sum_of(logs[k]);
}

void try_site_rows(std::span<flip_kernels::Trial> trials, const category_kernels::Sites& sites) {
  constexpr std::size_t kTogether = 4;
  std::size_t done = 0;
  for (; done + kTogether <= trials.size(); done += kTogether) try_together<kTogether>(&trials[done], sites);
  for (; done < trials.size(); ++done) try_together<1>(&trials[done], sites);
}

}  // namespace schatten::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schatten {

HWY_EXPORT(try_site_rows);

std::vector<std::int32_t> flip_kernels::interleaved(const category_kernels::Sites& sites) {
  std::vector<std::int32_t> order;
  for (std::size_t first = 0; first < sites.count; first += kPadding) {
    for (std::int32_t category = 0; category < sites.widest[first / kPadding]; ++category) {
      for (std::size_t site = first; site < first + kPadding; ++site)
        order.push_back(category < sites.sizes[site] ? sites.starts[site] + category : -1);
    }
  }
  return order;
}

void flip_kernels::try_categories(std::span<Trial> trials, const category_kernels::Sites& sites) {
  HWY_DYNAMIC_DISPATCH(try_site_rows)(trials, sites);
}

}  // namespace schatten
#endif
