#include <schatten/numerics/transposition.hpp>

#include <algorithm>
#include <utility>

#include <schatten/numerics/entrywise.hpp>

namespace schatten {
namespace {

/// A block has 2n rows and n columns, where n entries fill 16 bytes. Shuffles are cheap within 16 bytes.
template <class T, std::size_t... kLane>
void transpose_block(const T* from, std::size_t from_stride, T* to, std::size_t to_stride,
                     std::index_sequence<kLane...> /*lanes*/) {
  using Half [[gnu::vector_size(16), gnu::aligned(sizeof(T))]] = T;
  using Whole [[gnu::vector_size(32), gnu::aligned(sizeof(T))]] = T;
  constexpr std::size_t kN = sizeof...(kLane) / 2;
  const auto row = [=](std::size_t i) { return *reinterpret_cast<const Half*>(from + i * from_stride); };
  Whole rows[kN];
  for (std::size_t i = 0; i < kN; ++i) rows[i] = __builtin_shufflevector(row(i), row(i + kN), kLane...);
  // log2 n perfect shuffles transpose each half.
  for (std::size_t done = 1; done < kN; done *= 2) {
    Whole next[kN];
    for (std::size_t i = 0; i < kN / 2; ++i) {
      next[2 * i] = __builtin_shufflevector(rows[i], rows[i + kN / 2],
                                            (kLane % 2 * 2 * kN + kLane / kN * kN + kLane % kN / 2)...);
      next[2 * i + 1] = __builtin_shufflevector(
          rows[i], rows[i + kN / 2], (kLane % 2 * 2 * kN + kLane / kN * kN + kLane % kN / 2 + kN / 2)...);
    }
    for (std::size_t i = 0; i < kN; ++i) rows[i] = next[i];
  }
  for (std::size_t j = 0; j < kN; ++j) *reinterpret_cast<Whole*>(to + j * to_stride) = rows[j];
}

/// For whole blocks.
template <class T>
void transpose_blocks(const T* from, std::size_t from_stride, std::size_t rows, std::size_t columns, T* to,
                      std::size_t to_stride) {
  constexpr std::size_t kN = 16 / sizeof(T);
  for (std::size_t j = 0; j < columns; j += kN) {
    for (std::size_t i = 0; i < rows; i += 2 * kN)
      transpose_block(from + i * from_stride + j, from_stride, to + j * to_stride + i, to_stride,
                      std::make_index_sequence<2 * kN>());
  }
}

}  // namespace

void transpose(const float* from, std::size_t from_stride, std::size_t rows, std::size_t columns, float* to,
               std::size_t to_stride) {
  // So many rows fill a cache line of each row of `to`.
  constexpr std::size_t kBand = 16;
  const std::size_t whole_rows = rows / 8 * 8;
  const std::size_t whole_columns = columns / 4 * 4;
  entrywise::vectorised([=] {
    for (std::size_t top = 0; top < whole_rows; top += kBand)
      transpose_blocks(from + top * from_stride, from_stride, std::min(kBand, whole_rows - top),
                       whole_columns, to + top, to_stride);
  });
  for (std::size_t j = whole_rows == rows ? whole_columns : 0; j < columns; ++j) {
    for (std::size_t i = j < whole_columns ? whole_rows : 0; i < rows; ++i)
      to[j * to_stride + i] = from[i * from_stride + j];
  }
}

void transpose_square(const std::int16_t* from, std::int16_t* to) {
  entrywise::vectorised(
      [=] { transpose_blocks(from, kSquareSide, kSquareSide, kSquareSide, to, kSquareSide); });
}

}  // namespace schatten
