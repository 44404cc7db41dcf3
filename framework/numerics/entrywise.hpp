#pragma once

#include <cstddef>

#include <schatten/numerics/parallel.hpp>

namespace schatten {
namespace entrywise {

inline constexpr std::size_t kPiece = 32768;

// The body is copied, so that the compiler can tell that the loop does not write to its captures.
template <class Body>
[[gnu::always_inline]] inline void loop(std::size_t begin, std::size_t end, const Body& shared) {
  const Body body = shared;
#ifndef __clang__
#pragma GCC ivdep
#pragma GCC unroll 4
#endif
  for (std::size_t i = begin; i < end; ++i) body(i);
}

// Highway's dispatch needs its headers, which plugins do without. AVX2 without fused multiply-add rounds
// exactly as the baseline does.
#ifdef __x86_64__
template <class Work>
[[gnu::target("avx2"), gnu::flatten]] auto with_avx2(const Work& work) {
  return work();
}
#endif

/// Calls work(), compiled for the widest vectors that the processor has.
template <class Work>
auto vectorised(const Work& work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return with_avx2(work);
#endif
  return work();
}

template <class Body>
void wide_loop(std::size_t begin, std::size_t end, const Body& body) {
  vectorised([=, &body] { loop(begin, end, body); });
}

}  // namespace entrywise

/// Calls body(i) for i in [0, count), on all threads and, at -O3, vectorised. The calls must be independent.
/// Let the body capture pointers and numbers by value.
template <class Body>
void for_each_entry(std::size_t count, const Body& body) {
  parallel_for(count, entrywise::kPiece,
               [&body](std::size_t begin, std::size_t end) { entrywise::wide_loop(begin, end, body); });
}

/// One step of a running mean. A mean that decays to nothing becomes zero rather than denormal, which is
/// slow.
template <class Real>
Real blend(Real mean, Real value, Real keep) {
  constexpr Real kFlush = sizeof(Real) == sizeof(float) ? 1e-28 : 1e-200;
  return (keep * mean + (1 - keep) * value + kFlush) - kFlush;
}

}  // namespace schatten
