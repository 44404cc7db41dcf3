#pragma once

#include <bit>
#include <cstdint>

#include <schatten/numerics/entrywise.hpp>

namespace schatten::training {

/// Calls body(i) for i in [0, count), and says whether every value that it returned is finite, also as a
/// float, in which the kernels work. The test is on the bits, so that the loop vectorises.
template <class Body>
bool all_in_range(std::size_t count, const Body& shared) {
  return entrywise::vectorised([&, count] {
    constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
    constexpr std::uint64_t kCarry = kSign - std::bit_cast<std::uint64_t>(0x1p128);
    const Body body = shared;
    std::uint64_t flags = 0;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i)
      flags |= (std::bit_cast<std::uint64_t>(body(i)) & ~kSign) + kCarry;
    return (flags & kSign) == 0;
  });
}

}  // namespace schatten::training
