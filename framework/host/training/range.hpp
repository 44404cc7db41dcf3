#pragma once

#include <atomic>
#include <bit>
#include <cstdint>

#include <schatten/numerics/entrywise.hpp>

namespace schatten::training {

/// The test is on the bits, so that the loop vectorises.
template <class Body>
[[gnu::always_inline]] inline bool piece_in_range(std::size_t begin, std::size_t end, const Body& shared) {
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
  constexpr std::uint64_t kCarry = kSign - std::bit_cast<std::uint64_t>(0x1p128);
  const Body body = shared;
  std::uint64_t flags = 0;
  for (std::size_t i = begin; i < end; ++i)
    flags |= (std::bit_cast<std::uint64_t>(body(i)) & ~kSign) + kCarry;
  return (flags & kSign) == 0;
}

/// Calls body(i) for i in [0, count) on all threads, and says whether every value that it returned is finite,
/// also as a float, in which the kernels work.
template <class Body>
bool all_in_range(std::size_t count, const Body& body) {
  struct {
    const Body& body;
    std::atomic<bool> in_range = true;
  } shared{body};
  parallel_for(count, entrywise::kPiece, [&shared](std::size_t begin, std::size_t end) {
    if (!entrywise::vectorised([&] { return piece_in_range(begin, end, shared.body); }))
      shared.in_range = false;
  });
  return shared.in_range;
}

}  // namespace schatten::training
