// Several trials of a document's parents in one pass over its odds, on a guess of which will flip.

#include <schatten/numerics/flip_kernels.hpp>

#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schatten/numerics/lookahead.cpp"
#include <schatten/numerics/simd_targets.hpp>

#include <hwy/foreach_target.h>

#include <schatten/numerics/simd_math-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace schatten::HWY_NAMESPACE {

using flip_kernels::kAhead;
using flip_kernels::Lookahead;

/// One row on its way through the columns.
struct RowSums {
  HWY_ALIGN float totals[kAhead][kLanes];
  float* odds;
  std::array<const float*, kAhead> factors;
};

/// Columns [begin, end) of a row with these guesses. The loop is bound by its loads, and a prefetch would be
/// one more.
template <std::size_t kFlips>
void add_columns(RowSums& row, std::size_t begin, std::size_t end) {
  // Two sums hide the latency of the multiply-add.
  Vector sums[2][kAhead];
  HWY_UNROLL(4)
  for (std::size_t k = 0; k < kAhead; ++k) {
    sums[0][k] = load(row.totals[k]);
    sums[1][k] = all(0);
  }
  float* const all_odds = row.odds;
  const auto factors = row.factors;
  const auto add = [&](Vector* totals, std::size_t i) HWY_ATTR {
    Vector odds = load_once(all_odds + i);
    HWY_UNROLL(4)
    for (std::size_t k = 0; k < kAhead; ++k) {
      if ((kFlips >> k & 1) != 0) {
        odds = in_register(hn::Mul(odds, load(factors[k] + i)));
        totals[k] = hn::Add(totals[k], odds);
      } else {
        totals[k] = hn::MulAdd(odds, load(factors[k] + i), totals[k]);
      }
    }
    if constexpr (kFlips != 0) store(odds, all_odds + i);
  };
  std::size_t i = begin;
  for (; i + kLanes < end; i += 2 * kLanes) {
    add(sums[0], i);
    add(sums[1], i + kLanes);
  }
  if (i < end) add(sums[0], i);
  HWY_UNROLL(4)
  for (std::size_t k = 0; k < kAhead; ++k) store(hn::Add(sums[0][k], sums[1][k]), row.totals[k]);
}

template <std::size_t... kFlips>
constexpr auto for_all_guesses(std::index_sequence<kFlips...> /*guesses*/) {
  return std::array{add_columns<kFlips>...};
}

void try_count_rows_ahead(std::span<const Lookahead> guesses, flip_kernels::GroupTrials& trials,
                          std::size_t size) {
  static constexpr auto kAdd = for_all_guesses(std::make_index_sequence<1 << kAhead>());
  // So many columns of the factors in use stay in the first-level cache, while the rows go by.
  constexpr std::size_t kColumns = 640;
  const std::size_t count = guesses.size();
  RowSums rows[flip_kernels::kLargestGroup];
  for (std::size_t i = 0; i < count; ++i) {
    rows[i].odds = guesses[i].odds;
    for (std::size_t k = 0; k < kAhead; ++k) {
      store(all(0), rows[i].totals[k]);
      rows[i].factors[k] = trials[k][i].factor;
    }
  }
  const std::size_t pieces = HWY_MAX(std::size_t{1}, (size + kColumns / 2) / kColumns);
  const std::size_t step = (size / pieces / (2 * kPadding) + 1) * 2 * kPadding;
  for (std::size_t begin = 0; begin < size; begin += step) {
    for (std::size_t i = 0; i < count; ++i)
      kAdd[guesses[i].flips](rows[i], begin, HWY_MIN(size, begin + step));
  }
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t k = 0; k < kAhead; ++k) trials[k][i].total = sum_of(load(rows[i].totals[k]));
  }
}

}  // namespace schatten::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schatten {

HWY_EXPORT(try_count_rows_ahead);

void flip_kernels::try_counts_ahead(std::span<const Lookahead> guesses, GroupTrials& trials,
                                    std::size_t size) {
  HWY_DYNAMIC_DISPATCH(try_count_rows_ahead)(guesses, trials, size);
}

}  // namespace schatten
#endif
