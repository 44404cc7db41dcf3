#pragma once

#include <atomic>
#include <bit>
#include <cstdint>

#include <schatten/numerics/entrywise.hpp>

namespace schatten::training {

/// Calls body(i) for i in [0, count) on all threads, and says whether every value that it returned is finite,
/// also as a float, in which the kernels work. The test is on the bits, so that the loop vectorises.
template <class Body>
bool all_in_range(std::size_t count, const Body& body) {
  struct {
    const Body& body;
    std::atomic<bool> in_range = true;
  } shared{body};
  parallel_for(count, entrywise::kPiece, [&shared](std::size_t begin, std::size_t end) {
    constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
    constexpr std::uint64_t kCarry = kSign - std::bit_cast<std::uint64_t>(0x1p128);
    const Body own = shared.body;
    std::uint64_t flags = 0;
    for (std::size_t i = begin; i < end; ++i)
      flags |= (std::bit_cast<std::uint64_t>(own(i)) & ~kSign) + kCarry;
    if ((flags & kSign) != 0) shared.in_range = false;
  });
  return shared.in_range;
}

}  // namespace schatten::training
