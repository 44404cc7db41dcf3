#include <schatten/numerics/rounded_matrix.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <new>
#include <vector>

#include <schatten/numerics/parallel.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schatten/numerics/rounded_matrix.cpp"
#include <schatten/numerics/simd_targets.hpp>

#include <hwy/foreach_target.h>

#include <schatten/numerics/simd_math-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace schatten::HWY_NAMESPACE {

using Shorts = hn::CappedTag<std::int16_t, RoundedTable::kPadding>;
constexpr std::size_t kShortLanes = hn::MaxLanes(Shorts());

/// Returns the bits of the largest magnitude as a float, in steps. Those of a NaN are larger than any.
std::int32_t round_row(const double* HWY_RESTRICT from, std::int16_t* HWY_RESTRICT to, std::size_t size) {
  std::int32_t largest = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const float steps = static_cast<float>(from[i]) / RoundedTable::kStep;
    // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
    to[i] = static_cast<std::int16_t>(__builtin_bit_cast(std::int32_t, steps + 0x1.8p23F));
    largest = HWY_MAX(largest, __builtin_bit_cast(std::int32_t, steps) & 0x7FFFFFFF);
  }
  return largest;
}

/// Of a row that is a whole number of lines.
std::int16_t largest_in_row(const std::int16_t* row, std::size_t size) {
  std::int16_t largest = 0;
  for (std::size_t i = 0; i < size; ++i)
    largest = HWY_MAX(largest, static_cast<std::int16_t>(std::abs(row[i])));
  return largest;
}

/// Takes terms off the front, as many as fit in a sum of 16 bits and lie above the row `bottom`, and adds a
/// tile of their rows to `out`. The sums stay in registers meanwhile.
template <std::size_t kVectors>
HWY_INLINE const Term* add_rounded_terms(const Term* term, const Term* end, std::size_t bottom,
                                         const RoundedTable& table, std::size_t column, float* out) {
  const Shorts d;
  hn::Vec<Shorts> sums[kVectors];
  for (auto& sum : sums) sum = hn::Zero(d);
  for (int room = std::numeric_limits<std::int16_t>::max(); term != end && term->index < bottom; ++term) {
    room -= table.largest(term->index);
    if (room < 0) break;
    const std::int16_t* row = table[term->index] + column;
    asm("" : "+r"(row));  // or GCC gives each load an index register, and spills them
    const auto sign = hn::Set(d, static_cast<std::int16_t>(term->value));
    for (std::size_t k = 0; k < kVectors; ++k)
      sums[k] = hn::Add(sums[k], hn::Mul(hn::Load(d, row + k * kShortLanes), sign));
  }
  HWY_ALIGN std::int16_t steps[kVectors * kShortLanes];
  for (std::size_t k = 0; k < kVectors; ++k) hn::Store(sums[k], d, steps + k * kShortLanes);
  const std::size_t width = table.columns() - column;
  for (std::size_t i = 0; i < kVectors * kShortLanes && i < width; i += kLanes) {
    const auto whole = hn::PromoteTo(Integers(), hn::LoadU(hn::Rebind<std::int16_t, Floats>(), steps + i));
    store(hn::MulAdd(hn::ConvertTo(Floats(), whole), all(RoundedTable::kStep), load(out + i)), out + i);
  }
  return term;
}

/// Goes through the table in patches, a tile wide and a band high, that stay in the second-level cache while
/// every output row uses them. Patches for the first-level cache gain nothing: their sums are too short.
struct RoundedProduct {
  static constexpr std::size_t kWidestTile = 13;
  static constexpr std::size_t kBand = 800;

  const SparseRows& signs;
  std::size_t first;
  const RoundedTable& table;
  Table& out;
  std::size_t out_first;
  /// For each output row.
  std::vector<const Term*> next;

  template <std::size_t kVectors = kWidestTile>
  void add_tile(std::size_t column, std::size_t vectors) {
    if constexpr (kVectors > 1) {
      if (vectors < kVectors) return add_tile<kVectors - 1>(column, vectors);
    }
    for (std::size_t i = 0; i < next.size(); ++i) next[i] = signs[first + i].data();
    for (std::size_t bottom = kBand; bottom < table.rows() + kBand; bottom += kBand) {
      for (std::size_t i = 0; i < next.size(); ++i) {
        const Term* end = std::to_address(signs[first + i].end());
        while (next[i] != end && next[i]->index < bottom)
          next[i] = add_rounded_terms<kVectors>(next[i], end, bottom, table, column,
                                                out[out_first + i].data() + column);
      }
    }
  }
};

void add_rounded_product(const SparseRows& signs, std::size_t first, std::size_t count,
                         const RoundedTable& table, Table& out, std::size_t out_first) {
  RoundedProduct product{signs, first, table, out, out_first, std::vector<const Term*>(count)};
  const std::size_t vectors = (table.columns() + kShortLanes - 1) / kShortLanes;
  const std::size_t tiles = (vectors + RoundedProduct::kWidestTile - 1) / RoundedProduct::kWidestTile;
  for (std::size_t tile = 0; tile < tiles; ++tile) {
    const std::size_t begin = tile * vectors / tiles;
    product.add_tile(begin * kShortLanes, (tile + 1) * vectors / tiles - begin);
  }
}

}  // namespace schatten::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schatten {
namespace {

constexpr std::size_t kLine = RoundedTable::kPadding;
constexpr std::align_val_t kLineAlignment{kLine * sizeof(std::int16_t)};

std::size_t whole_lines(std::size_t count) { return (count + kLine - 1) / kLine * kLine; }

using Eight = std::int16_t __attribute__((vector_size(16)));

/// to[j][i] = from[i][j] for 8 x 8 entries: three perfect shuffles.
void transpose_eight(const std::int16_t* from, std::size_t from_stride, std::int16_t* to,
                     std::size_t to_stride) {
  std::array<Eight, 8> rows;
  for (std::size_t i = 0; i < 8; ++i) rows[i] = *reinterpret_cast<const Eight*>(from + i * from_stride);
  for (int round = 0; round < 3; ++round) {
    const std::array<Eight, 8> before = rows;
    for (std::size_t i = 0; i < 4; ++i) {
      rows[2 * i] = __builtin_shufflevector(before[i], before[i + 4], 0, 8, 1, 9, 2, 10, 3, 11);
      rows[2 * i + 1] = __builtin_shufflevector(before[i], before[i + 4], 4, 12, 5, 13, 6, 14, 7, 15);
    }
  }
  for (std::size_t i = 0; i < 8; ++i) *reinterpret_cast<Eight*>(to + i * to_stride) = rows[i];
}

}  // namespace

HWY_EXPORT(round_row);
HWY_EXPORT(largest_in_row);
HWY_EXPORT(add_rounded_product);

void RoundedTable::Free::operator()(std::int16_t* values) const {
  ::operator delete[](values, kLineAlignment);
}

// An odd number of cache lines from row to row, as in a Table.
RoundedTable::RoundedTable(std::size_t rows, std::size_t columns)
    : rows_(rows),
      columns_(columns),
      stride_(whole_lines(columns) | kLine),
      largest_(rows),
      values_(static_cast<std::int16_t*>(
          ::operator new[](whole_lines(rows) * stride_ * sizeof(std::int16_t), kLineAlignment))) {}

std::optional<RoundedMatrix> RoundedMatrix::of(std::size_t rows, std::size_t columns, const double* values) {
  RoundedMatrix matrix{{rows, columns}, {columns, rows}};
  RoundedTable& table = matrix.table;
  RoundedTable& transposed = matrix.transposed;
  std::vector<std::int32_t> largest(whole_lines(rows));
  // A band of rows is one cache line in each row of the transpose.
  parallel_for(whole_lines(rows), kLine, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      std::int16_t* rounded = table.values_.get() + row * table.stride_;
      const std::size_t size = row < rows ? columns : 0;
      if (size > 0) largest[row] = HWY_DYNAMIC_DISPATCH(round_row)(values + row * columns, rounded, size);
      std::fill(rounded + size, rounded + whole_lines(columns), 0);
    }
    for (std::size_t column = 0; column < whole_lines(columns); column += 8) {
      for (std::size_t row = begin; row < end; row += 8) {
        transpose_eight(table[row] + column, table.stride_,
                        transposed.values_.get() + column * transposed.stride_ + row, transposed.stride_);
      }
    }
  });
  const float range = std::bit_cast<float>(std::ranges::max(largest)) * RoundedTable::kStep;
  if (std::isnan(range) || range < kLeastRange || range > kMostRange) return std::nullopt;
  for (RoundedTable* side : {&table, &transposed}) {
    parallel_for(side->rows_, 8 * kLine, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row)
        side->largest_[row] = HWY_DYNAMIC_DISPATCH(largest_in_row)((*side)[row], whole_lines(side->columns_));
    });
  }
  return matrix;
}

void add_product(const SparseRows& signs, std::size_t first, std::size_t count, const RoundedTable& table,
                 Table& out, std::size_t out_first) {
  HWY_DYNAMIC_DISPATCH(add_rounded_product)(signs, first, count, table, out, out_first);
}

}  // namespace schatten
#endif
