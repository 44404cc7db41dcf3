#include <schatten/numerics/flip_kernels.hpp>

#include <array>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schatten/numerics/flip_kernels.cpp"
#include <schatten/numerics/simd_targets.hpp>

#include <hwy/foreach_target.h>

#include <schatten/numerics/simd_math-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace schatten::HWY_NAMESPACE {

using flip_kernels::kLargestOdds;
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

void logs_of_row(float* uniforms, std::size_t size) {
  for (std::size_t i = 0; i < size; i += kLanes)
    store(hn::Log(Floats(), unless_padding(load(uniforms + i), i, size, 1)), uniforms + i);
}

/// Running products start this far below 1, so that four of them together have the whole range of float.
constexpr int kStartExponent = -31;
constexpr std::size_t kRunning = 4;

/// For trials of one row, the products of 1 + odds * factor over values [begin, end). Nothing cancels, and no
/// factor is below 1, so an overflow on the way cannot come undone.
template <std::size_t kTrials>
HWY_INLINE void products_of(const std::array<Trial*, kTrials>& trials, std::size_t begin, std::size_t end,
                            Vector* results) {
  Vector products[kTrials][kRunning];
  for (auto& of_trial : products) {
    for (Vector& product : of_trial) product = all(1.0F / (std::int64_t{1} << -kStartExponent));
  }
  const auto multiply = [&](std::size_t k, std::size_t i) HWY_ATTR {
    const Vector odds = load_once(trials[0]->odds + i);
    for (std::size_t t = 0; t < kTrials; ++t)
      products[t][k] = hn::MulAdd(products[t][k], hn::Mul(odds, load(trials[t]->factor + i)), products[t][k]);
  };
  std::size_t i = begin;
  for (; i + kRunning * kLanes <= end; i += kRunning * kLanes) {
    for (std::size_t k = 0; k < kRunning; ++k) multiply(k, i + k * kLanes);
  }
  for (; i < end; i += kLanes) multiply(0, i);
  for (std::size_t t = 0; t < kTrials; ++t)
    results[t] = hn::Mul(hn::Mul(products[t][0], products[t][1]), hn::Mul(products[t][2], products[t][3]));
}

/// In each lane, a product of any size.
struct LongProduct {
  /// From 1 up; NaN after an overflow.
  Vector mantissa;
  hn::Vec<Integers> exponent;

  static HWY_INLINE LongProduct one() { return {all(1), hn::Zero(Integers())}; }
  /// value * 2^exponent, with a mantissa below 2.
  static HWY_INLINE LongProduct of(Vector value, hn::Vec<Integers> exponent) {
    const auto bits = hn::BitCast(Integers(), value);
    const auto unit = hn::BitCast(Integers(), all(1));
    const Vector mantissa = hn::BitCast(Floats(), hn::Or(hn::And(bits, hn::Set(Integers(), 0x7FFFFF)), unit));
    return {hn::MulAdd(value, all(0), mantissa), hn::Add(exponent, hn::ShiftRight<23>(hn::Sub(bits, unit)))};
  }

  HWY_INLINE Vector log() const {
    // log m = 2 atanh(z) with z = (m - sqrt 2) / (m + sqrt 2), plus (log 2) / 2
    const auto [m, twos] = of(mantissa, exponent);
    const Vector root = all(std::numbers::sqrt2_v<float>);
    const Vector z = hn::Div(hn::Sub(m, root), hn::Add(m, root));
    const Vector z2 = hn::Mul(z, z);
    const Vector series =
        hn::MulAdd(hn::MulAdd(hn::MulAdd(all(2.0F / 7), z2, all(0.4F)), z2, all(2.0F / 3)), z2, all(2));
    return hn::MulAdd(hn::Add(hn::ConvertTo(Floats(), twos), all(0.5F)), all(std::numbers::ln2_v<float>),
                      hn::Mul(series, z));
  }
};

/// Trial t's product goes to totals[t * kLanes].
template <std::size_t kTrials>
HWY_INLINE void long_products_of(const std::array<Trial*, kTrials>& trials, std::size_t size,
                                 LongProduct* totals) {
  const std::size_t stretch = (trials[0]->careful ? 2 : 13) * kRunning * kLanes;
  const auto start = hn::Set(Integers(), -kStartExponent * static_cast<int>(kRunning));
  Vector products[kTrials];
  products_of(trials, 0, HWY_MIN(size, stretch), products);
  for (std::size_t t = 0; t < kTrials; ++t) totals[t * kLanes] = LongProduct::of(products[t], start);
  for (std::size_t i = stretch; i < size; i += stretch) {
    products_of(trials, i, HWY_MIN(size, i + stretch), products);
    for (std::size_t t = 0; t < kTrials; ++t) {
      LongProduct& total = totals[t * kLanes];
      total = LongProduct::of(hn::Mul(total.mantissa, products[t]), hn::Add(total.exponent, start));
    }
  }
}

/// Multiplies the lanes of each of the kLanes products together, into one lane of the result. That takes one
/// step for each product, where each on its own would take one for every halving.
template <std::size_t kCount = kLanes>
HWY_INLINE LongProduct across_lanes(const LongProduct* products) {
  if constexpr (kCount == 1) {
    return *products;
  } else {
    const LongProduct low = across_lanes<kCount / 2>(products);
    const LongProduct high = across_lanes<kCount / 2>(products + kCount / 2);
    const hn::CappedTag<float, kLanes + 0 * kCount> d;
    const hn::RebindToSigned<decltype(d)> di;
    return {hn::Mul(ConcatEven(d, high.mantissa, low.mantissa), ConcatOdd(d, high.mantissa, low.mantissa)),
            hn::Add(ConcatEven(di, high.exponent, low.exponent), ConcatOdd(di, high.exponent, low.exponent))};
  }
}

/// Each of `trials` begins a list with one trial for each of the rows.
template <std::size_t kTrials>
HWY_INLINE void try_binary_lists(std::array<Trial*, kTrials> trials, std::size_t rows, std::size_t size) {
  for (std::size_t first = 0; first < rows; first += kLanes) {
    const std::size_t count = HWY_MIN(kLanes, rows - first);
    LongProduct products[kTrials * kLanes];
    for (std::size_t i = 0; i < count; ++i) {
      long_products_of(trials, size, products + i);
      for (Trial*& trial : trials) ++trial;
    }
    for (std::size_t t = 0; t < kTrials; ++t) {
      for (std::size_t i = count; i < kLanes; ++i) products[t * kLanes + i] = LongProduct::one();
      HWY_ALIGN float logs[kLanes];
      store(across_lanes(products + t * kLanes).log(), logs);
      for (std::size_t i = 0; i < count; ++i) (trials[t] - count)[i].total = logs[i];
    }
  }
}

void try_binary_rows(std::span<Trial> trials, std::size_t size) {
  try_binary_lists<1>({trials.data()}, trials.size(), size);
}

void try_binary_row_pairs(std::span<Trial> first, std::span<Trial> second, std::size_t size) {
  try_binary_lists<2>({first.data(), second.data()}, first.size(), size);
}

void try_count_rows(std::span<Trial> trials, std::size_t size) {
  constexpr std::size_t kSums = 4;
  for (Trial& trial : trials) {
    Vector sums[kSums]{all(0), all(0), all(0), all(0)};
    const auto add = [&](std::size_t k, std::size_t i) HWY_ATTR {
      sums[k] = hn::MulAdd(load(trial.odds + i), load(trial.factor + i), sums[k]);
    };
    std::size_t i = 0;
    for (; i + kSums * kLanes <= size; i += kSums * kLanes) {
      for (std::size_t k = 0; k < kSums; ++k) add(k, i + k * kLanes);
    }
    for (; i < size; i += kLanes) add(0, i);
    trial.total = sum_of(hn::Add(hn::Add(sums[0], sums[2]), hn::Add(sums[1], sums[3])));
  }
}

flip_kernels::Verdicts judge_rows(std::span<const Trial> trials, const flip_kernels::Group& group,
                                  const float* margins, std::uint32_t on) {
  HWY_ALIGN std::array<float, flip_kernels::kLargestGroup> tried{};
  for (std::size_t i = 0; i < trials.size(); ++i) tried[i] = trials[i].total;
  flip_kernels::Verdicts verdicts{};
  for (std::size_t i = 0; i < trials.size(); i += kLanes) {
    const Vector before = load(&group.totals[i]);
    Vector change = hn::Sub(load(&tried[i]), before);
    auto sure = hn::IsFinite(change);
    if (group.is_exponential) {
      const Vector ratio = hn::Div(load(&tried[i]), before);
      sure = hn::And(hn::IsFinite(ratio), hn::Gt(ratio, all(std::numeric_limits<float>::min())));
      change = hn::Log(Floats(), ratio);
    }
    // On, a unit's log-odds are field + scale * change, and off they are field - scale * change.
    const Vector pull = hn::Mul(load(&group.scales[i]), change);
    const Vector margin = load(margins + i);
    const std::uint32_t go_off = bits_of(hn::Ge(margin, pull));
    const std::uint32_t come_on = bits_of(hn::Lt(margin, hn::Neg(pull)));
    verdicts.flipping |= (on & (go_off << i)) | (~on & (come_on << i));
    verdicts.unsure |= bits_of(hn::Not(sure)) << i;
  }
  return verdicts;
}

/// The smallest and the largest, in each lane, of 1 and the vectors that `at` gives for a padded row.
template <class At>
HWY_INLINE std::array<Vector, 2> extremes(std::size_t size, const At& at) {
  Vector smallest = all(1), largest = smallest;
  std::size_t i = 0;
  for (; i + 2 * kLanes <= size; i += 2 * kLanes) {
    const Vector a = at(i);
    const Vector b = at(i + kLanes);
    smallest = hn::Min(smallest, hn::Min(a, b));
    largest = hn::Max(largest, hn::Max(a, b));
  }
  for (; i < size; i += kLanes) {
    const Vector value = unless_padding(at(i), i, size, 1);
    smallest = hn::Min(smallest, value);
    largest = hn::Max(largest, value);
  }
  return {smallest, largest};
}

bool apply_to_row(float* odds, const float* factor, std::size_t size) {
  const auto [smallest, largest] = extremes(size, [=](std::size_t i) HWY_ATTR {
    const Vector value = hn::Mul(load(odds + i), load(factor + i));
    store(value, odds + i);
    return value;
  });
  return hn::AllTrue(Floats(),
                     hn::And(hn::Gt(smallest, all(1 / kLargestOdds)), hn::Lt(largest, all(kLargestOdds))));
}

float extent_of_row(const float* odds, std::size_t size) {
  const auto [smallest, largest] = extremes(size, [=](std::size_t i) HWY_ATTR { return load(odds + i); });
  return std::log(max_of(hn::Max(largest, hn::Div(all(1), smallest))));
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
  for_each_mass(size, size, at, largest,
                [&](std::size_t /*i*/, Vector mass) HWY_ATTR { sum = hn::Add(sum, mass); });
  return largest + std::log(double{sum_of(sum)});
}

}  // namespace schatten::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schatten {

HWY_EXPORT(exponentiate_row);
HWY_EXPORT(logits_of_row);
HWY_EXPORT(logs_of_row);
HWY_EXPORT(try_binary_rows);
HWY_EXPORT(try_binary_row_pairs);
HWY_EXPORT(try_count_rows);
HWY_EXPORT(judge_rows);
HWY_EXPORT(apply_to_row);
HWY_EXPORT(extent_of_row);
HWY_EXPORT(odds_from_row);
HWY_EXPORT(row_normalizer);

bool flip_kernels::exponentiate(const float* weights, std::size_t size, float* up, float* down) {
  return HWY_DYNAMIC_DISPATCH(exponentiate_row)(weights, size, up, down);
}
void flip_kernels::logits_of(float* uniforms, std::size_t size) {
  HWY_DYNAMIC_DISPATCH(logits_of_row)(uniforms, size);
}
void flip_kernels::logs_of(float* uniforms, std::size_t size) {
  HWY_DYNAMIC_DISPATCH(logs_of_row)(uniforms, size);
}
void flip_kernels::try_binary(std::span<Trial> trials, std::size_t size) {
  HWY_DYNAMIC_DISPATCH(try_binary_rows)(trials, size);
}
void flip_kernels::try_binary_pairs(std::span<Trial> first, std::span<Trial> second, std::size_t size) {
  HWY_DYNAMIC_DISPATCH(try_binary_row_pairs)(first, second, size);
}
void flip_kernels::try_counts(std::span<Trial> trials, std::size_t size) {
  HWY_DYNAMIC_DISPATCH(try_count_rows)(trials, size);
}
flip_kernels::Verdicts flip_kernels::judge(std::span<const Trial> trials, const Group& group,
                                           const float* margins, std::uint32_t on) {
  return HWY_DYNAMIC_DISPATCH(judge_rows)(trials, group, margins, on);
}
bool flip_kernels::apply(float* odds, const float* factor, std::size_t size) {
  return HWY_DYNAMIC_DISPATCH(apply_to_row)(odds, factor, size);
}
float flip_kernels::extent(const float* odds, std::size_t size) {
  return HWY_DYNAMIC_DISPATCH(extent_of_row)(odds, size);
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
