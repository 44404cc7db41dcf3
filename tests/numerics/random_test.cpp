#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <tuple>

#include <schatten/numerics/philox_rounds.hpp>
#include <schatten/numerics/random.hpp>
#include <schatten/numerics/vectors.hpp>

#include "support/simd.hpp"

using namespace schatten;
using Words = std::array<std::uint32_t, 4>;

TEST_CASE("Philox gives the published known answers") {
  CHECK(philox({0, 0, 0, 0}, {0, 0}) == Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  CHECK(philox({~0U, ~0U, ~0U, ~0U}, {~0U, ~0U}) == Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
  CHECK(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, {0xa4093822, 0x299f31d0}) ==
        Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
}

TEST_CASE("the vectorised generator is Philox on every SIMD target") {
  testing::on_every_simd_target([] {
    std::vector<float> uniforms(128);
    philox_rounds::fill_groups({11, 12}, 0x500000007, 0x300000020, uniforms);
    for (std::uint32_t i = 0; i < uniforms.size(); ++i) {
      const Words words = philox({0x20 + i / 64 * 16 + i % 16, 3, 7, 5}, {11, 12});
      REQUIRE(uniforms[i] == ((words[i % 64 / 16] >> 9) + 0.5) / (1 << 23));
    }
  });
}

TEST_CASE("the fast generator is xoshiro128+ from each Philox block, on every SIMD target") {
  testing::on_every_simd_target([] {
    std::vector<float> uniforms(203);
    philox_rounds::fill_from_group({11, 12}, 0x500000007, 0x300000020, uniforms);
    for (std::uint32_t lane = 0; lane < 16; ++lane) {
      auto [a, b, c, d] = philox({0x20 + lane, 3, 7, 5}, {11, 12});
      for (std::size_t i = lane; i < uniforms.size(); i += 16) {
        REQUIRE(uniforms[i] == (((a + d) >> 9) + 0.5) / (1 << 23));
        std::tie(a, b, c, d) = std::tuple(a ^ d ^ b, b ^ c ^ a, c ^ a ^ (b << 9), std::rotl(d ^ b, 11));
      }
    }
  });
}

TEST_CASE("fast uniforms are independent along a row, between fills and between streams") {
  constexpr std::size_t kSize = 100000;
  constexpr std::size_t kBins = 16;
  std::vector<float> values(3 * kSize);
  std::vector<Stream> streams = Stream(1, "fast").successive(2);
  for (std::size_t at = 0; at < values.size(); at += 1000)
    streams[at / (2 * kSize)].fill_fast(std::span(values).subspan(at, 1000));
  for (const std::size_t lag : {1UL, 16UL, 32UL, 64UL, 1000UL, 2 * kSize}) {
    std::array<double, kBins * kBins> cells{};
    const auto bin = [&](std::size_t i) { return static_cast<std::size_t>(values[i] * kBins); };
    for (std::size_t i = 0; i < kSize; ++i) ++cells.at(bin(i) * kBins + bin(i + lag));
    const double expected = 1.0 * kSize / cells.size();
    double chi_squared = 0;
    for (const double count : cells) chi_squared += (count - expected) * (count - expected) / expected;
    CHECK_MESSAGE(std::abs(chi_squared - cells.size()) < 4 * std::sqrt(2 * cells.size()), lag);
  }
}

TEST_CASE("streams differ by seed, purpose and position, and never repeat a fill") {
  const auto first = [](Stream stream) { return stream.bits(); };
  CHECK(first({1, "a", 0}) != first({2, "a", 0}));
  CHECK(first({1, "a", 0}) != first({1, "b", 0}));
  CHECK(first({1, "a", 0}) != first({1, "a", 1}));
  CHECK(first(Stream(1, "a", 3).successive(3)[2]) == first({1, "a", 5}));

  Stream stream(1, "a");
  std::vector<float> values(210);
  for (std::size_t at = 0; at < values.size(); at += 70) stream.fill(std::span(values).subspan(at, 70));
  std::ranges::sort(values);
  CHECK(std::ranges::adjacent_find(values) == values.end());
}

TEST_CASE("normal draws have mean 0 and variance 1") {
  Stream stream(1, "normal");
  const int count = 40000;
  double sum = 0;
  double squares = 0;
  for (int i = 0; i < count; ++i) {
    const double value = stream.normal();
    sum += value;
    squares += value * value;
  }
  CHECK(std::abs(sum / count) < 4 / std::sqrt(count));
  CHECK(std::abs(squares / count - 1) < 4 * std::sqrt(2.0 / count));
}

TEST_CASE("a random subset is a prefix of a permutation") {
  const auto all = random_subset(50, 80, {1, "subset"});
  std::vector<std::size_t> ordered(50);
  std::iota(ordered.begin(), ordered.end(), 0);
  CHECK(std::ranges::is_permutation(all, ordered));
  CHECK(all != ordered);
  CHECK(random_subset(50, 5, {1, "subset"}) == std::vector(all.begin(), all.begin() + 5));
}

TEST_CASE("a unit is on just when its uniform is below its probability, however close the call") {
  testing::on_every_simd_target([] {
    std::size_t wrong = 0;
    for (std::size_t trial = 0; trial < 300; ++trial) {
      const std::size_t size = 700 + trial;
      Stream stream(trial, "bits");
      std::vector<float> uniforms(padded(size));
      Stream(stream).fill_fast(uniforms);
      Stream margins(trial, "margins");
      Table logits(1, size);
      std::vector<std::uint8_t> expected(size);
      for (std::size_t i = 0; i < size; ++i) {
        const double u = uniforms[i];
        expected[i] = margins.below(2);
        // Most vectors have no close call, and float leaves a doubt near u = 1.
        const double margin = (i % 37 == 0 ? 0.001 + 0.1 * margins.uniform() : 0.2) + 2e-7 / (1 - u);
        logits[0][i] = std::log(u / (1 - u)) + (expected[i] != 0 ? margin : -margin);
      }
      std::vector<std::uint64_t> words(words_for(size), ~std::uint64_t{0});
      draw_bits({logits[0]}, stream, words.data());
      for (std::size_t i = 0; i < words.size(); ++i)
        wrong += words[i] != pack_bits(std::span(expected).subspan(64 * i));
    }
    CHECK(wrong == 0);
  });
}
