#include <schatten/numerics/philox_rounds.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "schatten/numerics/philox_rounds.cpp"
#include <schatten/numerics/simd_targets.hpp>

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace schatten::philox_rounds::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Words = hn::CappedTag<std::uint32_t, kGroupBlocks / 2>;
using Vector = hn::Vec<Words>;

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

void fill(std::array<std::uint32_t, 2> key, std::uint64_t position, std::uint64_t block,
          std::span<float> uniforms) {
  const Words d;
  const std::size_t lanes = hn::Lanes(d);
  for (std::size_t at = 0; at < uniforms.size(); at += kGroupValues, block += kGroupBlocks) {
    for (std::size_t lane = 0; lane < kGroupBlocks; lane += 2 * lanes) {
      // Two sets of blocks at a time hide the multiplier's latency.
      Blocks first{hn::Iota(d, static_cast<std::uint32_t>(block + lane)),
                   hn::Set(d, static_cast<std::uint32_t>(block >> 32)),
                   hn::Set(d, static_cast<std::uint32_t>(position)),
                   hn::Set(d, static_cast<std::uint32_t>(position >> 32))};
      Blocks second = first;
      second.a = hn::Add(first.a, hn::Set(d, static_cast<std::uint32_t>(lanes)));
      auto first_key = hn::Set(d, key[0]);
      auto second_key = hn::Set(d, key[1]);
      for (int round = 0; round < kRounds; ++round) {
        first.round(first_key, second_key);
        second.round(first_key, second_key);
        first_key = hn::Add(first_key, hn::Set(d, kKeySteps[0]));
        second_key = hn::Add(second_key, hn::Set(d, kKeySteps[1]));
      }
      store_blocks(first, &uniforms[at + lane]);
      store_blocks(second, &uniforms[at + lane + lanes]);
    }
  }
}

}  // namespace schatten::philox_rounds::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace schatten::philox_rounds {

HWY_EXPORT(fill);

void fill_groups(std::array<std::uint32_t, 2> key, std::uint64_t position, std::uint64_t block,
                 std::span<float> uniforms) {
  HWY_DYNAMIC_DISPATCH(fill)(key, position, block, uniforms);
}

}  // namespace schatten::philox_rounds
#endif
