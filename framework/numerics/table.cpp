#include <schatten/numerics/table.hpp>

#include <algorithm>
#include <new>

#include <schatten/numerics/parallel.hpp>
#include <schatten/numerics/transposition.hpp>
#include <schatten/numerics/vectors.hpp>

namespace schatten {
namespace {

constexpr std::align_val_t kAlignment{kPadding * sizeof(float)};

/// Rows per task, such that a task outweighs its scheduling.
std::size_t rows_per_piece(std::size_t columns) { return padded(1 + 32768 / padded(columns + 1)); }

/// The size, a multiple of kPadding, that cuts `count` into the fewest pieces of at most `most`.
std::size_t even_piece(std::size_t count, std::size_t most) {
  const std::size_t pieces = count / most + static_cast<std::size_t>(count % most != 0 || count == 0);
  return padded((count + pieces - 1) / pieces);
}

}  // namespace

void Table::Free::operator()(float* values) const { ::operator delete[](values, kAlignment); }

// An odd number of cache lines from row to row spreads a column of tiles over all the cache's sets.
Table::Table(std::size_t rows, std::size_t columns)
    : rows_(rows),
      columns_(columns),
      stride_(padded(columns) | kPadding),
      values_(static_cast<float*>(::operator new[](rows* stride_ * sizeof(float), kAlignment))) {
  for (std::size_t row = 0; row < rows; ++row) {
    std::fill_n(values_.get() + row * stride_ + columns, padded(columns) - columns, 0.0F);
  }
}

Table::Table(std::size_t rows, std::size_t columns, const double* values) : Table(rows, columns) {
  parallel_for(rows, rows_per_piece(columns), [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) narrow(values + row * columns, (*this)[row]);
  });
}

Table Table::transposed() const {
  Table result(columns_, rows_);
  parallel_for(columns_, rows_per_piece(rows_), [&](std::size_t begin, std::size_t end) {
    transpose(values_.get() + begin, stride_, rows_, end - begin, result[begin].data(), result.stride());
  });
  return result;
}

std::vector<Patch> patches_of(std::size_t rows, std::size_t columns) {
  constexpr std::size_t kMostColumns = 128;
  const std::size_t height = even_piece(rows, Patch::kMostRows);
  const std::size_t width = even_piece(columns, kMostColumns);
  std::vector<Patch> patches;
  for (std::size_t left = 0; left < columns; left += width) {
    for (std::size_t top = 0; top < rows; top += height)
      patches.push_back({top, std::min(height, rows - top), left, std::min(width, columns - left)});
  }
  return patches;
}

}  // namespace schatten
