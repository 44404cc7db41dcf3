#include <schatten/numerics/subset_sums.hpp>

#include <algorithm>
#include <bit>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schatten/numerics/subset_sums.cpp"
#include <schatten/numerics/simd_targets.hpp>

#include <hwy/foreach_target.h>

#include <schatten/numerics/simd_math-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace schatten::HWY_NAMESPACE {

constexpr std::size_t kStrip = RoundedTable::kStrip;

struct alignas(64) Steps {
  std::int16_t in_column[kStrip];
};

/// The lookups of so many rows take half of a first-level cache.
constexpr std::size_t kBand = 32;
constexpr std::size_t kFours = kBand / 4;
/// Fewer subsets than this cannot pay for the lookups.
constexpr std::size_t kFewestSubsets = 16;

class SubsetSums {
 public:
  SubsetSums(std::span<const Subset> subsets, const RoundedTable& table)
      : subsets_(subsets), table_(table), sums_(subsets.size()) {
    if (subsets.size() < kFewestSubsets) return;
    places_.resize((table.rows() + kBand - 1) / kBand * subsets.size() * kFours);
    std::uint16_t* place = places_.data();
    for (std::size_t top = 0; top < table.rows(); top += kBand) {
      for (const Subset& subset : subsets) {
        const std::uint32_t bits = bits_in_band(subset, top);
        for (std::uint32_t four = 0; four < kFours; ++four)
          *place++ = (16 * four + (bits >> 4 * four & 15)) * kStrip;
      }
    }
  }

  template <std::size_t kVectors = kStrip / kShortLanes>
  void add_strip(std::size_t column) {
    const std::size_t width = HWY_MIN(kStrip, table_.columns() - column);
    if constexpr (kVectors > 1) {
      if (width <= kVectors / 2 * kShortLanes) return add_strip<kVectors / 2>(column);
    }
    std::size_t top = 0;
    for (const std::size_t end : table_.run_ends()) {
      std::ranges::fill(sums_, Steps{});
      for (; top < end; top += kBand) {
        if (places_.empty()) {
          add_one_by_one<kVectors>(top, table_.at(top, column));
        } else {
          add_by_fours<kVectors>(top, table_.at(top, column));
        }
      }
      for (std::size_t i = 0; i < sums_.size(); ++i) {
        float* out = subsets_[i].out + column;
        for (std::size_t k = 0; k < width; k += kLanes)
          add_shorts(sums_[i].in_column + k, RoundedTable::kStep, out + k);
      }
    }
  }

 private:
  static std::uint32_t bits_in_band(const Subset& subset, std::size_t top) {
    return subset.bits[top / 64] >> top % 64 & ~std::uint64_t{0} >> (64 - kBand);
  }

  /// Adds the rows that for_each_row() passes to its argument.
  template <std::size_t kVectors, class ForEachRow>
  static HWY_INLINE void add_to(Steps& steps, const ForEachRow& for_each_row) {
    const Shorts d;
    hn::Vec<Shorts> sum[kVectors];
    for (std::size_t k = 0; k < kVectors; ++k) sum[k] = hn::Load(d, steps.in_column + k * kShortLanes);
    for_each_row([&](const std::int16_t* row) HWY_ATTR {
      asm("" : "+r"(row));  // or GCC gives each load an index register
      for (std::size_t k = 0; k < kVectors; ++k) sum[k] = hn::Add(sum[k], hn::Load(d, row + k * kShortLanes));
    });
    for (std::size_t k = 0; k < kVectors; ++k) hn::Store(sum[k], d, steps.in_column + k * kShortLanes);
  }

  template <std::size_t kVectors>
  void add_one_by_one(std::size_t top, const std::int16_t* rows) {
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      add_to<kVectors>(sums_[i], [&](const auto& add) HWY_ATTR {
        for (std::uint32_t rest = bits_in_band(subsets_[i], top); rest != 0; rest &= rest - 1)
          add(rows + std::countr_zero(rest) * kStrip);
      });
    }
  }

  template <std::size_t kVectors>
  void add_by_fours(std::size_t top, const std::int16_t* rows) {
    const Shorts d;
    HWY_ALIGN_MAX std::int16_t lookups[16 * kFours * kStrip];
    for (std::size_t four = 0; four < kFours; ++four) {
      for (std::size_t column = 0; column < kVectors * kShortLanes; column += kShortLanes) {
        const auto row = [&](std::size_t j)
                             HWY_ATTR { return hn::Load(d, rows + (4 * four + j) * kStrip + column); };
        const hn::Vec<Shorts> low[]{hn::Zero(d), row(0), row(1), hn::Add(row(0), row(1))};
        const hn::Vec<Shorts> high[]{hn::Zero(d), row(2), row(3), hn::Add(row(2), row(3))};
        HWY_UNROLL(16)
        for (std::size_t bits = 0; bits < 16; ++bits)
          hn::Store(hn::Add(low[bits % 4], high[bits / 4]), d,
                    lookups + (16 * four + bits) * kStrip + column);
      }
    }
    const std::uint16_t* place = &places_[top / 4 * sums_.size()];
    for (Steps& sum : sums_) {
      add_to<kVectors>(sum, [&](const auto& add) HWY_ATTR {
        HWY_UNROLL(8)
        for (std::size_t four = 0; four < kFours; ++four) add(lookups + *place++);
      });
    }
  }

  std::span<const Subset> subsets_;
  const RoundedTable& table_;
  std::vector<Steps> sums_;
  /// For each band, subset and four rows: where their sum is in the lookups. They serve every strip.
  std::vector<std::uint16_t> places_;
};

void add_strips(std::span<const Subset> subsets, const RoundedTable& table) {
  SubsetSums sums(subsets, table);
  for (std::size_t column = 0; column < table.columns(); column += kStrip) sums.add_strip(column);
}

}  // namespace schatten::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schatten {

HWY_EXPORT(add_strips);

std::optional<std::size_t> subset_cost(const RoundedTable& table) {
  if (table.run_ends().empty()) return std::nullopt;
  // A quarter as many loads, and a share in making the lookups. Both constants are measured.
  return table.rows() / 3 + 16;
}

void add_subset_sums(std::span<const Subset> subsets, const RoundedTable& table) {
  if (!subsets.empty()) HWY_DYNAMIC_DISPATCH(add_strips)(subsets, table);
}

}  // namespace schatten
#endif
