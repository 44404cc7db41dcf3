#include <schatten/numerics/table.hpp>

#include <bit>
#include <numeric>

#include <schatten/numerics/entrywise.hpp>
#include <schatten/numerics/vectors.hpp>

namespace schatten {
namespace {

/// For each column, its bits in all the rows.
Rows<std::uint64_t> packed_columns(std::span<const std::uint8_t* const> bits, std::size_t columns) {
  Rows<std::uint64_t> packed(columns, words_for(bits.size()));
  Bits eight_rows(8 * packed.columns(), columns);
  for (std::size_t row = 0; row < bits.size(); ++row) {
    const auto place = static_cast<std::uint8_t>(1 << row % 8);
    entrywise::wide_loop(0, columns,
                         [place, from = bits[row], to = eight_rows[row / 8].data()](std::size_t i) {
                           to[i] |= -from[i] & place;
                         });
  }
  for (std::size_t column = 0; column < columns; ++column) {
    for (std::size_t word = 0; word < packed.columns(); ++word) {
      std::uint64_t whole = 0;
      for (std::size_t k = 0; k < 8; ++k) whole |= std::uint64_t{eight_rows[8 * word + k][column]} << 8 * k;
      packed[column][word] = whole;
    }
  }
  return packed;
}

}  // namespace

Term* SparseRows::begin_row(std::size_t most_terms) {
  const std::size_t needed = ends_.back() + most_terms + 1;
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

SparseRows SparseRows::of_columns(std::span<const std::uint8_t* const> bits, std::size_t columns,
                                  std::span<const float> row_weights) {
  const Rows<std::uint64_t> packed = packed_columns(bits, columns);
  SparseRows result;
  result.ends_.reserve(columns + 1);
  Term* next = result.begin_row(count_ones(packed.values(), nullptr));
  for (std::size_t column = 0; column < columns; ++column) {
    for (std::uint32_t word = 0; word < packed.columns(); ++word) {
      for (std::uint64_t rest = packed[column][word]; rest != 0; rest &= rest - 1) {
        const std::uint32_t row = 64 * word + std::countr_zero(rest);
        *next++ = {row, row_weights[row]};
      }
    }
    result.end_row(next);
  }
  return result;
}

}  // namespace schatten
