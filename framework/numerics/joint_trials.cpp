// Two flips of a document's parents, tried alone and together.

#include <schatten/numerics/flip_kernels.hpp>

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schatten/numerics/joint_trials.cpp"
#include <schatten/numerics/simd_targets.hpp>

#include <hwy/foreach_target.h>

#include <schatten/numerics/simd_math-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace schatten::HWY_NAMESPACE {

using flip_kernels::JointTrial;
using flip_kernels::Trial;

/// One row on its way through the columns.
struct JointSums {
  /// With the first flip, with the second, and with both.
  Vector totals[3];
  float* odds;
  std::array<const float*, 2> owed;
  std::array<const float*, 2> factors;
};

/// Columns [begin, end). `next` is the odds that will be wanted after these.
template <std::size_t kOwed>
HWY_INLINE void add_columns(JointSums& row, std::size_t begin, std::size_t end, const float* next) {
  // As many sums as the registers hold.
  constexpr std::size_t kSums = kOwed == 0 ? 4 : 2;
  Vector sums[kSums][3];
  for (auto& three : sums) three[0] = three[1] = three[2] = all(0);
  float* const all_odds = row.odds;
  const auto owed = row.owed;
  const auto factors = row.factors;
  const auto add = [&](Vector* three, std::size_t i) HWY_ATTR {
    Vector odds = load_once(all_odds + i);
    if constexpr (kOwed > 0) {
      for (std::size_t k = 0; k < kOwed; ++k) odds = hn::Mul(odds, load(owed[k] + i));
      store(odds, all_odds + i);
    }
    const Vector second = load_once(factors[1] + i);
    const Vector after_first = in_register(hn::Mul(odds, load(factors[0] + i)));
    three[0] = hn::Add(three[0], after_first);
    three[1] = hn::MulAdd(odds, second, three[1]);
    three[2] = hn::MulAdd(after_first, second, three[2]);
  };
  std::size_t i = begin;
  HWY_UNROLL(2)
  for (; i + kSums * kLanes <= end; i += kSums * kLanes) {
    for (std::size_t k = 0; k < kSums * kLanes; k += kPadding) __builtin_prefetch(next + i + k);
    for (std::size_t k = 0; k < kSums; ++k) add(sums[k], i + k * kLanes);
  }
  for (; i < end; i += kLanes) add(sums[0], i);
  for (const auto& three : sums) {
    for (std::size_t m = 0; m < 3; ++m) row.totals[m] = hn::Add(row.totals[m], three[m]);
  }
}

/// The rows that owe the same number of flips, so that no branch depends on it.
struct Debtors {
  std::array<JointSums*, flip_kernels::kLargestGroup> rows;
  std::size_t count = 0;

  template <std::size_t kOwed>
  HWY_INLINE void add(std::size_t begin, std::size_t end) const {
    for (std::size_t i = 0; i < count; ++i)
      add_columns<kOwed>(*rows[i], begin, end, rows[HWY_MIN(i + 1, count - 1)]->odds);
  }
};

void try_counts_together(std::span<Trial> first, std::span<Trial> second, std::span<JointTrial> joint,
                         std::size_t size) {
  // So many columns of the eight factors in use stay in the first-level cache, while the rows go by.
  constexpr std::size_t kColumns = 640;
  JointSums rows[flip_kernels::kLargestGroup];
  std::array<Debtors, 3> by_debt;
  for (std::size_t i = 0; i < joint.size(); ++i) {
    rows[i] = {{all(0), all(0), all(0)}, joint[i].odds, joint[i].owed, {first[i].factor, second[i].factor}};
    Debtors& debtors = by_debt[joint[i].owed_count];
    debtors.rows[debtors.count++] = rows + i;
  }
  const std::size_t pieces = HWY_MAX(std::size_t{1}, (size + kColumns / 2) / kColumns);
  const std::size_t step = (size / pieces / (4 * kLanes) + 1) * 4 * kLanes;
  for (std::size_t begin = 0; begin < size; begin += step) {
    const std::size_t end = HWY_MIN(size, begin + step);
    by_debt[0].add<0>(begin, end);
    by_debt[1].add<1>(begin, end);
    by_debt[2].add<2>(begin, end);
  }
  for (std::size_t i = 0; i < joint.size(); ++i) {
    first[i].total = sum_of(rows[i].totals[0]);
    second[i].total = sum_of(rows[i].totals[1]);
    joint[i].total = sum_of(rows[i].totals[2]);
    joint[i].owed_count = 0;
  }
}

}  // namespace schatten::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schatten {

HWY_EXPORT(try_counts_together);

void flip_kernels::try_counts_jointly(std::span<Trial> first, std::span<Trial> second,
                                      std::span<JointTrial> joint, std::size_t size) {
  HWY_DYNAMIC_DISPATCH(try_counts_together)(first, second, joint, size);
}

}  // namespace schatten
#endif
