#include <schatten/numerics/table.hpp>

#include <algorithm>
#include <cstring>
#include <new>
#include <numeric>

#include <schatten/numerics/parallel.hpp>
#include <schatten/numerics/vectors.hpp>

namespace schatten {
namespace {

constexpr std::align_val_t kAlignment{kPadding * sizeof(float)};

/// Rows per task, such that a task outweighs its scheduling.
std::size_t rows_per_piece(std::size_t columns) { return padded(1 + 32768 / padded(columns + 1)); }

constexpr std::size_t kStrip = kPadding;

using Four = float __attribute__((vector_size(16), aligned(4)));

/// to[j][i] = from[i][j] for 4 x 4 entries.
void transpose_four(const float* from, std::size_t from_stride, float* to, std::size_t to_stride) {
  const auto row = [&](std::size_t i) { return *reinterpret_cast<const Four*>(from + i * from_stride); };
  const Four low01 = __builtin_shufflevector(row(0), row(1), 0, 4, 1, 5);
  const Four high01 = __builtin_shufflevector(row(0), row(1), 2, 6, 3, 7);
  const Four low23 = __builtin_shufflevector(row(2), row(3), 0, 4, 1, 5);
  const Four high23 = __builtin_shufflevector(row(2), row(3), 2, 6, 3, 7);
  *reinterpret_cast<Four*>(to) = __builtin_shufflevector(low01, low23, 0, 1, 4, 5);
  *reinterpret_cast<Four*>(to + to_stride) = __builtin_shufflevector(low01, low23, 2, 3, 6, 7);
  *reinterpret_cast<Four*>(to + 2 * to_stride) = __builtin_shufflevector(high01, high23, 0, 1, 4, 5);
  *reinterpret_cast<Four*>(to + 3 * to_stride) = __builtin_shufflevector(high01, high23, 2, 3, 6, 7);
}

/// Columns [begin, end) of `from` become the rows of `to` from `to_first` on.
void transpose(const Table& from, std::size_t begin, std::size_t end, Table& to, std::size_t to_first) {
  const std::size_t whole_rows = from.rows() / 4 * 4;
  const std::size_t whole_end = begin + (end - begin) / 4 * 4;
  const std::size_t from_stride = from.stride();
  const std::size_t to_stride = to.stride();
  for (std::size_t strip = begin; strip < whole_end; strip += kStrip) {
    const std::size_t width = std::min(kStrip, whole_end - strip);
    const float* source = from[0].data() + strip;
    float* target = to[to_first + strip - begin].data();
    for (std::size_t i = 0; i < whole_rows; i += 4) {
      // The processor does not foresee reads down a column.
      for (std::size_t k = i; k < i + 4; ++k) __builtin_prefetch(source + k * from_stride + kStrip, 0, 2);
      for (std::size_t j = 0; j < width; j += 4) {
        transpose_four(source + i * from_stride + j, from_stride, target + j * to_stride + i, to_stride);
      }
    }
  }
  for (std::size_t j = begin; j < end; ++j) {
    for (std::size_t i = j < whole_end ? whole_rows : 0; i < from.rows(); ++i) {
      to[to_first + j - begin][i] = from[i][j];
    }
  }
}

Table product_patch(const SparseRows& sparse, const Table& table, bool transposed, const Patch& patch) {
  if (transposed) return product(sparse, patch.left, patch.columns, table, patch.top, patch.rows);
  Table turned(patch.columns, patch.rows);
  transpose(product(sparse, patch.top, patch.rows, table, patch.left, patch.columns), 0, patch.columns,
            turned, 0);
  return turned;
}

void add_patches(const SparseRows& sparse, const Table& table, bool transposed, double* sums) {
  const std::size_t rows = transposed ? table.columns() : sparse.rows();
  const std::vector<Patch> patches = patches_of(rows, transposed ? sparse.rows() : table.columns());
  parallel_for(patches.size(), 1, [&](std::size_t index, std::size_t /*end*/) {
    const Patch& patch = patches[index];
    const Table part = product_patch(sparse, table, transposed, patch);
    for (std::size_t j = 0; j < patch.columns; ++j)
      add_widened(part[j], sums + (patch.left + j) * rows + patch.top);
  });
}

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
  parallel_for(columns_, rows_per_piece(rows_),
               [&](std::size_t begin, std::size_t end) { transpose(*this, begin, end, result, begin); });
  return result;
}

Term* SparseRows::begin_row(std::size_t most_terms) {
  const std::size_t needed = ends_.back() + most_terms + 1;
  // Growing by no more than is needed keeps the zeroing to what is about to be written.
  if (terms_.capacity() < needed) terms_.reserve(4 * needed);
  if (terms_.size() < needed) terms_.resize(needed);
  return terms_.data() + ends_.back();
}

void SparseRows::push_back(std::span<const std::uint8_t> bits) {
  thread_local std::vector<std::uint64_t> words;
  words.resize(words_for(bits.size()));
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = pack_bits(bits.subspan(64 * i));
  end_row(list_changes(words, nullptr, begin_row(bits.size() + kSpareTerms)));
}

void SparseRows::push_back(std::span<const float> values) {
  Term* next = begin_row(values.size());
  for (std::uint32_t i = 0; i < values.size(); ++i) {
    *next = {i, values[i]};
    next += values[i] != 0;
  }
  end_row(next);
}

SparseRows SparseRows::transposed(std::size_t columns, std::span<const float> row_weights) const {
  SparseRows result;
  result.ends_.assign(columns + 2, 0);
  for (std::size_t i = 0; i < ends_.back(); ++i) ++result.ends_[terms_[i].index + 2];
  std::partial_sum(result.ends_.begin(), result.ends_.end(), result.ends_.begin());
  result.terms_.resize(ends_.back());
  for (std::uint32_t row = 0; row < rows(); ++row) {
    for (const auto [column, value] : (*this)[row]) {
      result.terms_[result.ends_[column + 1]++] = {row, value * row_weights[row]};
    }
  }
  result.ends_.pop_back();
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

Table SparseProduct::operator[](const Patch& patch) const {
  return product_patch(sparse, *dense, transposed, patch);
}

void SparseProduct::add_to(double* sums) const { add_patches(sparse, *dense, transposed, sums); }

void add_product_by_rows(const SparseRows& sparse, const Table& table, double* sums) {
  add_patches(sparse, table, true, sums);
}

void add_product_by_columns(const SparseRows& sparse, const Table& table, double* sums) {
  add_patches(sparse, table, false, sums);
}

}  // namespace schatten
