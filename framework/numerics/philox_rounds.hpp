#pragma once

#include <array>
#include <cstdint>
#include <span>

/// What the scalar and the vectorised Philox share.
namespace schatten::philox_rounds {

inline constexpr int kRounds = 10;
inline constexpr std::array<std::uint32_t, 2> kMultipliers{0xD2511F53, 0xCD9E8D57};
inline constexpr std::array<std::uint32_t, 2> kKeySteps{0x9E3779B9, 0xBB67AE85};
/// Uniforms come in groups of 16 blocks, word by word, so that every vector width gives the same sequence.
inline constexpr std::size_t kGroupBlocks = 16;
inline constexpr std::size_t kGroupValues = 4 * kGroupBlocks;

/// Fills whole groups. `block` is a multiple of kGroupBlocks.
void fill_groups(std::array<std::uint32_t, 2> key, std::uint64_t position, std::uint64_t block,
                 std::span<float> uniforms);
/// Each block of one group is the state of a xoshiro128+ (Blackman and Vigna 2021), and they take turns.
void fill_from_group(std::array<std::uint32_t, 2> key, std::uint64_t position, std::uint64_t block,
                     std::span<float> uniforms);

}  // namespace schatten::philox_rounds
