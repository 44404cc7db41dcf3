// Sparse rows times a Table.

#include <schatten/numerics/table.hpp>

#include <array>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schatten/numerics/sparse_product.cpp"
#include <schatten/numerics/simd_targets.hpp>

#include <hwy/foreach_target.h>

#include <schatten/numerics/simd_math-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace schatten::HWY_NAMESPACE {

/// One tile of one output row stays in registers while the terms go by, up to the first at or past row
/// `limit` of the table. Returns that term.
template <std::size_t kVectors, bool kFromZero>
HWY_INLINE const Term* add_tile(const Term* term, const Term* end, std::size_t limit, const float* table,
                                std::size_t stride, float* out) {
  Vector sums[kVectors];
  for (std::size_t k = 0; k < kVectors; ++k) sums[k] = kFromZero ? all(0) : load(out + k * kLanes);
  for (; term != end && term->index < limit; ++term) {
    const float* row = table + term->index * stride;
    asm("" : "+r"(row));  // or GCC gives each load an index register, and spills them
    const Vector value = all(term->value);
    for (std::size_t k = 0; k < kVectors; ++k) sums[k] = hn::MulAdd(load(row + k * kLanes), value, sums[k]);
  }
  for (std::size_t k = 0; k < kVectors; ++k) store(sums[k], out + k * kLanes);
  return term;
}

/// The product is bound by loads, so it goes through the table in patches, a tile wide and a band high, that
/// stay in the first-level cache while many output rows use them. Each sum keeps the order of its terms.
struct Product {
  static constexpr std::size_t kMostRows = 64;
  static constexpr std::size_t kWidestTile = 12;
  static constexpr std::size_t kBand = 72;
  static constexpr std::size_t kCachedEntries = 1500000;

  const SparseRows& sparse;
  std::size_t first;
  std::size_t count;
  const Table& table;
  Table& out;
  std::size_t out_first;
  std::size_t band;
  /// Whether the table is too large to be found in any cache. Otherwise prefetching costs more than it saves.
  bool distant;

  /// Output row i's share of the patch after this one.
  void prefetch_share(std::size_t i, std::size_t top, std::size_t column, std::size_t tile) const {
    const bool last_band = top + band >= table.rows();
    const std::size_t left = last_band ? column + tile : column;
    const std::size_t right = HWY_MIN(left + tile, table.columns());
    const std::size_t share = (band + count - 1) / count;
    const std::size_t begin = (last_band ? 0 : top + band) + i * share;
    for (std::size_t row = begin; row < HWY_MIN(begin + share, table.rows()); ++row) {
      for (std::size_t k = left; k < right; k += kPadding) __builtin_prefetch(&table[row][k], 0, 2);
    }
  }

  template <std::size_t kVectors>
  void from_column(std::size_t column) const {
    const std::size_t width = (table.columns() + kLanes - 1) / kLanes * kLanes;
    std::array<const Term*, kMostRows> next;
    for (; column + kVectors * kLanes <= width; column += kVectors * kLanes) {
      for (std::size_t i = 0; i < count; ++i) next[i] = sparse[first + i].data();
      for (std::size_t top = 0; top < table.rows(); top += band) {
        for (std::size_t i = 0; i < count; ++i) {
          if (distant) prefetch_share(i, top, column, kVectors * kLanes);
          next[i] = add_tile<kVectors, false>(next[i], std::to_address(sparse[first + i].end()), top + band,
                                              table[0].data() + column, table.stride(),
                                              out[out_first + i].data() + column);
        }
      }
    }
    if constexpr (kVectors > 1) {
      if (column < width) from_column<kVectors - 1>(column);
    }
  }
};

void add_sparse_product(const SparseRows& sparse, std::size_t first, std::size_t count, const Table& table,
                        Table& out, std::size_t out_first) {
  for (std::size_t done = 0; done < count; done += Product::kMostRows) {
    const std::size_t rows = HWY_MIN(Product::kMostRows, count - done);
    const std::size_t terms =
        std::to_address(sparse[first + done + rows - 1].end()) - sparse[first + done].data();
    // Bands only pay if each of the table's rows is used several times, and each visit has several terms.
    const bool distant = table.rows() * table.columns() > Product::kCachedEntries && terms > 2 * table.rows();
    const bool banded = distant || (terms > 3 * table.rows() && 8 * terms > rows * table.rows());
    Product{sparse, first + done, rows, table, out, out_first + done, banded ? Product::kBand : table.rows(),
            distant}
        .from_column<Product::kWidestTile>(0);
  }
}

/// A product with many rows and few columns. Every row draws on the same tile's width of the table, so it
/// pays to copy that into one run of memory.
template <std::size_t kVectors = 8>
void set_tiles(const SparseRows& sparse, std::size_t first, const Table& table, std::size_t left, Table& out,
               std::size_t column) {
  constexpr std::size_t kTile = kVectors * kLanes;
  // Enough for a visit to a band to have several terms, and little more than a first-level cache holds.
  constexpr std::size_t kBandBytes = 50 << 10;
  constexpr std::size_t kBand = kBandBytes / sizeof(float) / kTile;
  const auto fits = [&] { return column + kTile <= padded(out.columns()); };
  const auto end = [&](std::size_t i) { return std::to_address(sparse[first + i].end()); };
  Table room(1, fits() ? table.rows() * kTile : 0);
  std::vector<const Term*> next(fits() ? out.rows() : 0);
  for (; fits(); column += kTile) {
    float* slab = room[0].data();
    for (std::size_t row = 0; row < table.rows(); ++row) {
      for (std::size_t k = 0; k < kTile; k += kLanes)
        store(load(table[row].data() + left + column + k), slab + row * kTile + k);
    }
    for (std::size_t i = 0; i < out.rows(); ++i)
      next[i] = add_tile<kVectors, true>(sparse[first + i].data(), end(i), kBand, slab, kTile,
                                         out[i].data() + column);
    for (std::size_t top = kBand; top < table.rows(); top += kBand) {
      for (std::size_t i = 0; i < out.rows(); ++i) {
        if (next[i] != end(i) && next[i]->index < top + kBand)
          next[i] =
              add_tile<kVectors, false>(next[i], end(i), top + kBand, slab, kTile, out[i].data() + column);
      }
    }
  }
  if constexpr (kTile > kPadding)
    set_tiles<kVectors - kPadding / kLanes>(sparse, first, table, left, out, column);
}

void set_sparse_product(const SparseRows& sparse, std::size_t first, const Table& table, std::size_t left,
                        Table& out) {
  set_tiles(sparse, first, table, left, out, 0);
}

}  // namespace schatten::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schatten {

HWY_EXPORT(add_sparse_product);
HWY_EXPORT(set_sparse_product);

void add_product(const SparseRows& sparse, std::size_t first, std::size_t count, const Table& table,
                 Table& out, std::size_t out_first) {
  HWY_DYNAMIC_DISPATCH(add_sparse_product)(sparse, first, count, table, out, out_first);
}

Table product(const SparseRows& sparse, std::size_t first, std::size_t count, const Table& table,
              std::size_t left, std::size_t columns) {
  Table out(count, columns);
  HWY_DYNAMIC_DISPATCH(set_sparse_product)(sparse, first, table, left, out);
  return out;
}

}  // namespace schatten
#endif
