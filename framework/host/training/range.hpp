#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <schatten/numerics/entrywise.hpp>

namespace schatten::training {

/// Calls body(i) for i in [0, count), and says whether every value that it returned is finite, also as a
/// float, in which the kernels work. The test is on the bits, so that the loop vectorises.
template <class Body>
bool all_in_range(std::size_t count, const Body& shared) {
  return entrywise::vectorised([&, count] {
    using Real = std::invoke_result_t<Body, std::size_t>;
    using Word = std::conditional_t<std::is_same_v<Real, float>, std::uint32_t, std::uint64_t>;
    constexpr Word kSign = std::bit_cast<Word>(-Real{0});
    constexpr Word kCarry = kSign - 1 - std::bit_cast<Word>(Real{std::numeric_limits<float>::max()});
    const Body body = shared;
    Word flags = 0;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) flags |= (std::bit_cast<Word>(body(i)) & ~kSign) + kCarry;
    return (flags & kSign) == 0;
  });
}

}  // namespace schatten::training
