#pragma once

#include <cstddef>
#include <cstdint>

namespace schatten {

/// to[j][i] = from[i][j], for so many rows and columns of `from`. A stride leads from one row to the next.
void transpose(const float* from, std::size_t from_stride, std::size_t rows, std::size_t columns, float* to,
               std::size_t to_stride);
/// The same for a square, with one run of memory on each side.
inline constexpr std::size_t kSquareSide = 64;
void transpose_square(const std::int16_t* from, std::int16_t* to);

}  // namespace schatten
