#include <schatten/numerics/rounded_matrix.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <new>
#include <utility>
#include <vector>

#include <schatten/numerics/parallel.hpp>
#include <schatten/numerics/transposition.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schatten/numerics/rounded_matrix.cpp"
#include <schatten/numerics/simd_targets.hpp>

#include <hwy/foreach_target.h>

#include <schatten/numerics/simd_math-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace schatten::HWY_NAMESPACE {

using Shorts = hn::CappedTag<std::int16_t, 32>;
constexpr std::size_t kShortLanes = hn::MaxLanes(Shorts());
constexpr std::size_t kStrip = RoundedTable::kStrip;

/// Returns the bits of the largest magnitude as a float, in steps. Those of a NaN are larger than any.
HWY_INLINE std::int32_t round_entries(const double* HWY_RESTRICT from, std::int16_t* HWY_RESTRICT to,
                                      std::size_t size) {
  std::int32_t largest = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const float steps = static_cast<float>(from[i]) / RoundedTable::kStep;
    // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
    to[i] = static_cast<std::int16_t>(__builtin_bit_cast(std::int32_t, steps + 0x1.8p23F));
    largest = HWY_MAX(largest, __builtin_bit_cast(std::int32_t, steps) & 0x7FFFFFFF);
  }
  return largest;
}

/// round_entries() for a row, whose pieces go to strips that are `strip_size` apart.
std::int32_t round_row(const double* from, std::size_t size, std::int16_t* to, std::size_t strip_size) {
  std::int32_t largest = 0;
  for (; size >= kStrip; size -= kStrip, from += kStrip, to += strip_size)
    largest = std::max(largest, round_entries(from, to, kStrip));
  if (size == 0) return largest;
  std::fill_n(to, kStrip, 0);
  return std::max(largest, round_entries(from, to, size));
}

/// Raises each of `largest` to the magnitudes in its column, in kStrip rows of a strip.
void raise_to_largest(const std::int16_t* square, std::int16_t* largest) {
  const Shorts d;
  hn::Vec<Shorts> so_far[kStrip / kShortLanes];
  for (std::size_t k = 0; k < kStrip / kShortLanes; ++k) so_far[k] = hn::LoadU(d, largest + k * kShortLanes);
  for (std::size_t row = 0; row < kStrip; ++row) {
    for (std::size_t k = 0; k < kStrip / kShortLanes; ++k)
      so_far[k] = hn::Max(so_far[k], hn::Abs(hn::Load(d, square + row * kStrip + k * kShortLanes)));
  }
  for (std::size_t k = 0; k < kStrip / kShortLanes; ++k) hn::StoreU(so_far[k], d, largest + k * kShortLanes);
}

/// The terms of a product as sums that fit in 16 bits. They are the same for every strip.
struct ShortSums {
  /// So many rows of a strip stay in the second-level cache.
  static constexpr std::size_t kBand = 800;

  struct Sum {
    float* out;
    /// Where its rows to add end in `added`, and those to subtract in `subtracted`.
    const std::uint32_t* added_end;
    const std::uint32_t* subtracted_end;
  };
  std::vector<Sum> sums;
  /// Places in a strip.
  std::vector<std::uint32_t> added;
  std::vector<std::uint32_t> subtracted;
  /// For each output row, the first term that is in no sum yet.
  std::vector<const Term*> next;

  template <bool kAllPositive>
  void assign(const SparseRows& signs, std::size_t first, std::size_t count, const RoundedTable& table,
              Table& out, std::size_t out_first) {
    sums.clear();
    next.clear();
    std::size_t terms = 0;
    for (std::size_t i = first; i < first + count; ++i) {
      next.push_back(signs[i].data());
      terms += signs[i].size();
    }
    added.resize(std::max(added.size(), terms + 1));
    subtracted.resize(added.size());
    std::uint32_t* plus = added.data();
    std::uint32_t* minus = subtracted.data();
    // The output rows take turns, so sums that follow each other draw on the same part of a strip.
    for (std::size_t bottom = kBand; bottom < table.rows() + kBand;) {
      const std::size_t sums_before = sums.size();
      for (std::size_t i = 0; i < count; ++i) {
        const Term* term = next[i];
        const Term* end = std::to_address(signs[first + i].end());
        for (int room = std::numeric_limits<std::int16_t>::max(); term != end && term->index < bottom;
             ++term) {
          room -= table.largest(term->index);
          if (room < 0) break;
          if constexpr (kAllPositive) {
            *plus++ = term->index * kStrip;
          } else {
            // No branch on the sign, which is as good as random.
            const std::uint32_t negative = std::bit_cast<std::uint32_t>(term->value) >> 31;
            *plus = *minus = term->index * kStrip;
            plus += 1 - negative;
            minus += negative;
          }
        }
        if (std::exchange(next[i], term) != term) sums.push_back({out[out_first + i].data(), plus, minus});
      }
      if (sums.size() == sums_before) bottom += kBand;
    }
  }
};

/// Adds the `width` columns of one strip, which begins at `column`. Each sum stays in registers.
template <std::size_t kVectors = kStrip / kShortLanes>
void add_strip(const ShortSums& terms, const std::int16_t* strip, std::size_t column, std::size_t width) {
  if constexpr (kVectors > 1) {
    if (width <= kVectors / 2 * kShortLanes) return add_strip<kVectors / 2>(terms, strip, column, width);
  }
  const Shorts d;
  const std::uint32_t* plus = terms.added.data();
  const std::uint32_t* minus = terms.subtracted.data();
  for (const auto& [out, added_end, subtracted_end] : terms.sums) {
    hn::Vec<Shorts> sums[kVectors];
    for (auto& sum : sums) sum = hn::Zero(d);
    for (; plus != added_end; ++plus) {
      const std::int16_t* row = strip + *plus;
      asm("" : "+r"(row));  // or GCC gives each load an index register
      for (std::size_t k = 0; k < kVectors; ++k)
        sums[k] = hn::Add(sums[k], hn::Load(d, row + k * kShortLanes));
    }
    for (; minus != subtracted_end; ++minus) {
      const std::int16_t* row = strip + *minus;
      asm("" : "+r"(row));
      for (std::size_t k = 0; k < kVectors; ++k)
        sums[k] = hn::Sub(sums[k], hn::Load(d, row + k * kShortLanes));
    }
    HWY_ALIGN std::int16_t steps[kVectors * kShortLanes];
    for (std::size_t k = 0; k < kVectors; ++k) hn::Store(sums[k], d, steps + k * kShortLanes);
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < kVectors * kShortLanes; i += kLanes) {
      if (i >= width) break;
      const auto whole = hn::PromoteTo(Integers(), hn::LoadU(hn::Rebind<std::int16_t, Floats>(), steps + i));
      float* to = out + column + i;
      store(hn::MulAdd(hn::ConvertTo(Floats(), whole), all(RoundedTable::kStep), load(to)), to);
    }
  }
}

/// The bits in which any value differs from 1. Whole terms are read, so that the loop vectorises.
HWY_INLINE std::uint32_t differences_from_one(std::span<const Term> terms) {
  using Whole [[gnu::may_alias, gnu::aligned(alignof(Term))]] = std::uint64_t;
  const Whole* whole = reinterpret_cast<const Whole*>(terms.data());
  std::uint64_t differences = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) differences |= whole[i] ^ __builtin_bit_cast(std::uint64_t, Term{0, 1});
  return __builtin_bit_cast(std::uint32_t, __builtin_bit_cast(Term, differences).value);
}

HWY_INLINE void add_multiple(Term term, const RoundedTable& table, float* HWY_RESTRICT out) {
  const float scale = term.value * RoundedTable::kStep;
  for (std::size_t column = 0; column < table.columns(); column += kStrip) {
    const std::int16_t* HWY_RESTRICT steps = table.at(term.index, column);
    const std::size_t width = HWY_MIN(kStrip, padded(table.columns()) - column);
    for (std::size_t i = 0; i < width; ++i) out[column + i] += scale * steps[i];
  }
}

template <bool kAllPositive>
void add_signs(const SparseRows& signs, std::size_t first, std::size_t count, const RoundedTable& table,
               Table& out, std::size_t out_first, ShortSums& terms) {
  terms.assign<kAllPositive>(signs, first, count, table, out, out_first);
  for (std::size_t column = 0; column < table.columns(); column += kStrip)
    add_strip(terms, table.at(0, column), column, table.columns() - column);
}

void add_rounded_product(const SparseRows& sparse, std::size_t first, std::size_t count,
                         const RoundedTable& table, Table& out, std::size_t out_first) {
  if (count == 0) return;
  const std::span<const Term> terms(sparse[first].data(), std::to_address(sparse[first + count - 1].end()));
  thread_local ShortSums sums;
  const std::uint32_t differences = differences_from_one(terms);
  if (differences == 0) return add_signs<true>(sparse, first, count, table, out, out_first, sums);
  if (differences << 1 == 0) return add_signs<false>(sparse, first, count, table, out, out_first, sums);
  SparseRows signs;
  for (std::size_t i = 0; i < count; ++i) {
    Term* next = signs.begin_row(sparse[first + i].size());
    for (const Term term : sparse[first + i]) {
      if (std::abs(term.value) == 1) {
        *next++ = term;
      } else {
        add_multiple(term, table, out[out_first + i].data());
      }
    }
    signs.end_row(next);
  }
  add_signs<false>(signs, 0, count, table, out, out_first, sums);
}

}  // namespace schatten::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schatten {
namespace {

constexpr std::size_t kStrip = RoundedTable::kStrip;
static_assert(kStrip == kSquareSide);
constexpr std::align_val_t kAlignment{kStrip * sizeof(std::int16_t)};

std::size_t whole_strips(std::size_t count) { return (count + kStrip - 1) / kStrip * kStrip; }

std::vector<std::int16_t> largest_in_columns(const Rows<std::int16_t>& values) {
  std::vector<std::int16_t> largest(values.columns());
  for (std::size_t row = 0; row < values.rows(); ++row)
    std::ranges::transform(largest, values[row], largest.begin(), std::ranges::max);
  return largest;
}

}  // namespace

HWY_EXPORT(round_row);
HWY_EXPORT(raise_to_largest);
HWY_EXPORT(add_rounded_product);

void RoundedTable::Free::operator()(std::int16_t* values) const { ::operator delete[](values, kAlignment); }

RoundedTable::RoundedTable(std::size_t rows, std::size_t columns)
    : rows_(rows),
      columns_(columns),
      largest_(whole_strips(rows)),
      values_(static_cast<std::int16_t*>(
          ::operator new[](whole_strips(rows) * whole_strips(columns) * sizeof(std::int16_t), kAlignment))) {}

std::optional<RoundedMatrix> RoundedMatrix::of(std::size_t rows, std::size_t columns, const double* values) {
  RoundedMatrix matrix{{rows, columns}, {columns, rows}};
  RoundedTable& table = matrix.table;
  RoundedTable& transposed = matrix.transposed;
  // A tile is a strip of the transpose, or part of a long one. All is done to it while it is in the cache.
  constexpr std::size_t kWidth = 16 * kStrip;
  const std::size_t across = (columns + kWidth - 1) / kWidth;
  const std::size_t bands = whole_strips(rows) / kStrip;
  const std::vector<double> zeros(kWidth);
  std::vector<std::int32_t> largest(bands * across);
  Rows<std::int16_t> in_rows(across, whole_strips(rows));
  Rows<std::int16_t> in_columns(bands, whole_strips(columns));
  parallel_for(largest.size(), 1, [&](std::size_t tile, std::size_t /*end*/) {
    const std::size_t top = tile / across * kStrip;
    const std::size_t left = tile % across * kWidth;
    const std::size_t width = std::min(kWidth, columns - left);
    std::int32_t in_tile = 0;
    for (std::size_t row = top; row < top + kStrip; ++row) {
      in_tile = std::max(in_tile, HWY_DYNAMIC_DISPATCH(round_row)(
                                      row < rows ? values + row * columns + left : zeros.data(), width,
                                      &table.values_[table.place(row, left)], table.place(0, kStrip)));
    }
    largest[tile] = in_tile;
    for (std::size_t column = left; column < left + width; column += kStrip) {
      transpose_square(table.at(top, column), &transposed.values_[transposed.place(column, top)]);
      HWY_DYNAMIC_DISPATCH(raise_to_largest)(table.at(top, column), &in_columns[top / kStrip][column]);
      HWY_DYNAMIC_DISPATCH(raise_to_largest)(transposed.at(column, top), &in_rows[left / kWidth][top]);
    }
  });
  const float range = std::bit_cast<float>(std::ranges::max(largest)) * RoundedTable::kStep;
  if (std::isnan(range) || range < kLeastRange || range > kMostRange) return std::nullopt;
  table.largest_ = largest_in_columns(in_rows);
  transposed.largest_ = largest_in_columns(in_columns);
  return matrix;
}

void add_product(const SparseRows& sparse, std::size_t first, std::size_t count, const RoundedTable& table,
                 Table& out, std::size_t out_first) {
  HWY_DYNAMIC_DISPATCH(add_rounded_product)(sparse, first, count, table, out, out_first);
}

}  // namespace schatten
#endif
