#include <schatten/numerics/philox_rounds.hpp>

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schatten/numerics/philox_rounds.cpp"
#include <schatten/numerics/simd_targets.hpp>

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace schatten::philox_rounds::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Words = hn::CappedTag<std::uint32_t, kGroupBlocks>;
using Vector = hn::Vec<Words>;
constexpr std::size_t kLanes = hn::MaxLanes(Words());

HWY_INLINE void multiply(Vector x, std::uint32_t by, Vector& high, Vector& low) {
  const Words d;
#if HWY_TARGET == HWY_SCALAR
  const std::uint64_t product = std::uint64_t{hn::GetLane(x)} * by;
  high = hn::Set(d, static_cast<std::uint32_t>(product >> 32));
  low = hn::Set(d, static_cast<std::uint32_t>(product));
#else
  const auto even = hn::BitCast(d, hn::MulEven(x, hn::Set(d, by)));
  const auto odd = hn::BitCast(d, hn::MulEven(hn::Shuffle2301(x), hn::Set(d, by)));
  high = hn::OddEven(odd, hn::Shuffle2301(even));
  low = hn::OddEven(hn::Shuffle2301(odd), even);
#endif
}

struct Blocks {
  Vector a, b, c, d;

  HWY_INLINE void round(Vector first_key, Vector second_key) {
    Vector first_high, first_low, second_high, second_low;
    multiply(a, kMultipliers[0], first_high, first_low);
    multiply(c, kMultipliers[1], second_high, second_low);
    a = hn::Xor(second_high, hn::Xor(b, first_key));
    b = second_low;
    c = hn::Xor(first_high, hn::Xor(d, second_key));
    d = first_low;
  }

  /// A step of xoshiro128+. Only its lowest bits are weak, and uniforms do not use them.
  HWY_INLINE Vector next() {
    const Vector result = hn::Add(a, d);
    const Vector shifted = hn::ShiftLeft<9>(b);
    c = hn::Xor(c, a);
    d = hn::Xor(d, b);
    b = hn::Xor(b, c);
    a = hn::Xor(a, d);
    c = hn::Xor(c, shifted);
    d = hn::RotateRight<21>(d);
    return result;
  }
};

/// (top 23 bits + 1/2) / 2^23
HWY_INLINE void store_uniforms(Vector words, float* out) {
  const hn::Rebind<float, Words> df;
  const auto from_one = hn::BitCast(df, hn::Or(hn::ShiftRight<9>(words), hn::Set(Words(), 0x3F800000U)));
  hn::StoreU(hn::Sub(from_one, hn::Set(df, 1.0F - 0x1p-24F)), df, out);
}

HWY_INLINE void store_blocks(const Blocks& blocks, float* out) {
  store_uniforms(blocks.a, out);
  store_uniforms(blocks.b, out + kGroupBlocks);
  store_uniforms(blocks.c, out + 2 * kGroupBlocks);
  store_uniforms(blocks.d, out + 3 * kGroupBlocks);
}

/// Sets of blocks that are worked on together, to hide the multiplier's latency.
constexpr std::size_t kSets = kLanes < kGroupBlocks ? 2 : 1;

HWY_INLINE void compute(std::array<std::uint32_t, 2> key, std::uint64_t position, std::uint64_t block,
                        Blocks (&sets)[kSets]) {
  const Words d;
  for (std::size_t set = 0; set < kSets; ++set) {
    sets[set] = {hn::Iota(d, static_cast<std::uint32_t>(block + set * kLanes)),
                 hn::Set(d, static_cast<std::uint32_t>(block >> 32)),
                 hn::Set(d, static_cast<std::uint32_t>(position)),
                 hn::Set(d, static_cast<std::uint32_t>(position >> 32))};
  }
  auto first_key = hn::Set(d, key[0]);
  auto second_key = hn::Set(d, key[1]);
  for (int round = 0; round < kRounds; ++round) {
    for (Blocks& blocks : sets) blocks.round(first_key, second_key);
    first_key = hn::Add(first_key, hn::Set(d, kKeySteps[0]));
    second_key = hn::Add(second_key, hn::Set(d, kKeySteps[1]));
  }
}

void fill(std::array<std::uint32_t, 2> key, std::uint64_t position, std::uint64_t block,
          std::span<float> uniforms) {
  for (std::size_t at = 0; at < uniforms.size(); at += kGroupValues, block += kGroupBlocks) {
    for (std::size_t lane = 0; lane < kGroupBlocks; lane += kSets * kLanes) {
      Blocks sets[kSets];
      compute(key, position, block + lane, sets);
      for (std::size_t set = 0; set < kSets; ++set)
        store_blocks(sets[set], &uniforms[at + lane + set * kLanes]);
    }
  }
}

void fill_seeded(std::array<std::uint32_t, 2> key, std::uint64_t position, std::uint64_t block,
                 std::span<float> uniforms) {
  const std::size_t whole = uniforms.size() / kGroupBlocks * kGroupBlocks;
  std::array<float, kGroupBlocks> last;
  for (std::size_t lane = 0; lane < kGroupBlocks; lane += kSets * kLanes) {
    Blocks sets[kSets];
    compute(key, position, block + lane, sets);
    for (std::size_t at = 0; at < whole; at += kGroupBlocks) {
      for (std::size_t set = 0; set < kSets; ++set)
        store_uniforms(sets[set].next(), &uniforms[at + lane + set * kLanes]);
    }
    for (std::size_t set = 0; set < kSets; ++set)
      store_uniforms(sets[set].next(), &last[lane + set * kLanes]);
  }
  std::copy_n(last.begin(), uniforms.size() - whole, uniforms.begin() + whole);
}

}  // namespace schatten::philox_rounds::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schatten::philox_rounds {

HWY_EXPORT(fill);
HWY_EXPORT(fill_seeded);

void fill_groups(std::array<std::uint32_t, 2> key, std::uint64_t position, std::uint64_t block,
                 std::span<float> uniforms) {
  HWY_DYNAMIC_DISPATCH(fill)(key, position, block, uniforms);
}

void fill_from_group(std::array<std::uint32_t, 2> key, std::uint64_t position, std::uint64_t block,
                     std::span<float> uniforms) {
  HWY_DYNAMIC_DISPATCH(fill_seeded)(key, position, block, uniforms);
}

}  // namespace schatten::philox_rounds
#endif
