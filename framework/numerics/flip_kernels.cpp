#include <schatten/numerics/flip_kernels.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schatten/numerics/flip_kernels.cpp"
#include <schatten/numerics/simd_targets.hpp>

#include <hwy/foreach_target.h>

#include <schatten/numerics/simd_math-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace schatten::HWY_NAMESPACE {

using flip_kernels::kOddsRange;
using flip_kernels::kWeightRange;
using flip_kernels::Trial;

bool exponentiate_row(const float* weights, std::size_t size, float* up, float* down) {
  Vector largest = all(0);
  for (std::size_t i = 0; i < size; i += kLanes) {
    const Vector weight = load(weights + i);
    const Vector factor = exp_in_range(clamp(weight, kWeightRange));
    largest = hn::Max(largest, hn::Abs(weight));
    store(factor, up + i);
    store(hn::Div(all(1), factor), down + i);
  }
  return max_of(largest) <= kWeightRange;
}

void logits_of_row(float* uniforms, std::size_t size) {
  for (std::size_t i = 0; i < size; i += kLanes) {
    const Vector u = unless_padding(load(uniforms + i), i, size, 0.5F);
    store(hn::Log(Floats(), hn::Div(u, hn::Sub(all(1), u))), uniforms + i);
  }
}

/// product * (1 + odds * factor): two operations, and no cancellation since every term is positive.
HWY_INLINE Vector times(Vector product, const Trial& trial, std::size_t i) {
  return hn::MulAdd(product, hn::Mul(load(trial.odds + i), load(trial.factor + i)), product);
}

/// Eight running values cover the latency of both multiply-add units.
constexpr std::size_t kRunning = 8;

/// Multiplies values [begin, end) into `total`. No factor is below 1, so an overflow on the way cannot come
/// undone, and shows in the answer.
HWY_INLINE void multiply_stretch(const Trial& trial, std::size_t begin, std::size_t end, LongProduct& total) {
  Vector products[kRunning];
  for (Vector& product : products) product = all(1);
  std::size_t i = begin;
  for (; i + kRunning * kLanes <= end; i += kRunning * kLanes) {
    for (std::size_t k = 0; k < kRunning; ++k) products[k] = times(products[k], trial, i + k * kLanes);
  }
  for (; i < end; i += kLanes) products[0] = times(products[0], trial, i);
  total.multiply(hn::Mul(products[0], products[4]), hn::Mul(products[1], products[5]),
                 hn::Mul(products[2], products[6]), hn::Mul(products[3], products[7]));
}

void try_binary_rows(std::span<Trial> trials, std::size_t size) {
  // A log is a long chain of dependent steps. Taken apart from the products, several overlap.
  constexpr std::size_t kAtOnce = 8;
  for (std::size_t first = 0; first < trials.size(); first += kAtOnce) {
    const std::size_t count = HWY_MIN(kAtOnce, trials.size() - first);
    LongProduct totals[kAtOnce];
    for (std::size_t t = 0; t < count; ++t) {
      const Trial trial = trials[first + t];
      const std::size_t stretch = (trial.careful ? 1 : 16) * kRunning * kLanes;
      LongProduct total;
      for (std::size_t i = 0; i < size; i += stretch)
        multiply_stretch(trial, i, HWY_MIN(size, i + stretch), total);
      totals[t] = total;
    }
    for (std::size_t t = 0; t < count; ++t) trials[first + t].total = totals[t].log();
  }
}

/// kRows trials of one factor, which is loaded once for all. A row's sum is the same for any kRows.
template <std::size_t kRows>
HWY_INLINE void try_together(Trial* trials, std::size_t size) {
  constexpr std::size_t kSums = 4;
  Vector sums[kRows][kSums];
  for (auto& row : sums) {
    for (Vector& sum : row) sum = all(0);
  }
  const auto add = [&](std::size_t k, std::size_t i) HWY_ATTR {
    const Vector factor = load(trials->factor + i);
    for (std::size_t r = 0; r < kRows; ++r)
      sums[r][k] = hn::MulAdd(load(trials[r].odds + i), factor, sums[r][k]);
  };
  std::size_t i = 0;
  for (; i + kSums * kLanes <= size; i += kSums * kLanes) {
    for (std::size_t k = 0; k < kSums; ++k) add(k, i + k * kLanes);
  }
  for (; i < size; i += kLanes) add(0, i);
  for (std::size_t r = 0; r < kRows; ++r) {
    trials[r].total = sum_of(hn::Add(hn::Add(sums[r][0], sums[r][2]), hn::Add(sums[r][1], sums[r][3])));
  }
}

void try_count_rows(std::span<Trial> trials, std::size_t size) {
  for (std::size_t t = 0; t < trials.size();) {
    const auto shares = [&](std::size_t ahead) {
      return t + ahead < trials.size() && trials[t + ahead].factor == trials[t].factor;
    };
    if (shares(1) && shares(2)) {
      try_together<3>(&trials[t], size);
      t += 3;
    } else {
      try_together<1>(&trials[t], size);
      t += 1;
    }
  }
}

bool apply_to_row(float* odds, const float* factor, std::size_t size) {
  Vector smallest = all(1), largest = smallest;
  std::size_t i = 0;
  for (; i + 2 * kLanes <= size; i += 2 * kLanes) {
    const Vector a = hn::Mul(load(odds + i), load(factor + i));
    const Vector b = hn::Mul(load(odds + i + kLanes), load(factor + i + kLanes));
    store(a, odds + i);
    store(b, odds + i + kLanes);
    smallest = hn::Min(smallest, hn::Min(a, b));
    largest = hn::Max(largest, hn::Max(a, b));
  }
  for (; i < size; i += kLanes) {
    const Vector value = hn::Mul(load(odds + i), load(factor + i));
    store(value, odds + i);
    smallest = hn::Min(smallest, unless_padding(value, i, size, 1));
    largest = hn::Max(largest, value);
  }
  constexpr float kLargestOdds = 1.1e26F;  // exp(kOddsRange)
  return min_of(smallest) > 1 / kLargestOdds && max_of(largest) < kLargestOdds;
}

bool odds_from_row(const float* logits, float shift, float* odds, std::size_t size) {
  Vector largest = all(0);
  for (std::size_t i = 0; i < size; i += kLanes) {
    const Vector logit = unless_padding(hn::Sub(load(logits + i), all(shift)), i, size, 0);
    largest = hn::Max(largest, hn::Abs(logit));
    store(unless_padding(exp_in_range(clamp(logit, kOddsRange)), i, size, 0), odds + i);
  }
  return max_of(largest) <= kOddsRange;
}

double row_normalizer(const float* logits, const float* weights, float sign, std::size_t size, bool counts) {
  const Blend at{logits, 1, weights, sign};
  if (!counts) return positive_sum(size, at) + softplus_remainder(size, at);
  const float largest = row_max(size, at);
  Vector sum = all(0);
  for (std::size_t i = 0; i < size; i += kLanes) {
    sum = hn::Add(sum, unless_padding(exp_of_negative(hn::Sub(at(i), all(largest))), i, size, 0));
  }
  return largest + std::log(double{sum_of(sum)});
}

}  // namespace schatten::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schatten {

HWY_EXPORT(exponentiate_row);
HWY_EXPORT(logits_of_row);
HWY_EXPORT(try_binary_rows);
HWY_EXPORT(try_count_rows);
HWY_EXPORT(apply_to_row);
HWY_EXPORT(odds_from_row);
HWY_EXPORT(row_normalizer);

bool flip_kernels::exponentiate(const float* weights, std::size_t size, float* up, float* down) {
  return HWY_DYNAMIC_DISPATCH(exponentiate_row)(weights, size, up, down);
}
void flip_kernels::logits_of(float* uniforms, std::size_t size) {
  HWY_DYNAMIC_DISPATCH(logits_of_row)(uniforms, size);
}
void flip_kernels::try_binary(std::span<Trial> trials, std::size_t size) {
  HWY_DYNAMIC_DISPATCH(try_binary_rows)(trials, size);
}
void flip_kernels::try_counts(std::span<Trial> trials, std::size_t size) {
  HWY_DYNAMIC_DISPATCH(try_count_rows)(trials, size);
}
bool flip_kernels::apply(float* odds, const float* factor, std::size_t size) {
  return HWY_DYNAMIC_DISPATCH(apply_to_row)(odds, factor, size);
}
bool flip_kernels::odds_from(const float* logits, float shift, float* odds, std::size_t size) {
  return HWY_DYNAMIC_DISPATCH(odds_from_row)(logits, shift, odds, size);
}
double flip_kernels::normalizer(const float* logits, const float* weights, float sign, std::size_t size,
                                bool counts) {
  return HWY_DYNAMIC_DISPATCH(row_normalizer)(logits, weights, sign, size, counts);
}

}  // namespace schatten
#endif
