#include <schatten/numerics/subset_sums.hpp>

#include <doctest/doctest.h>

#include <armadillo>

#include <schatten/numerics/random.hpp>
#include <schatten/numerics/vectors.hpp>

#include "support/simd.hpp"

namespace schatten {
namespace {

/// A column for each of the table's rows.
arma::mat random_weights(std::size_t rows, std::size_t columns, int lowest_step, int highest_step) {
  Stream stream(1, "weights");
  arma::mat weights(columns, rows);
  for (double& weight : weights)
    weight = (1.0 * stream.below(highest_step - lowest_step + 1) + lowest_step) * RoundedTable::kStep;
  return weights;
}

RoundedMatrix rounded(const arma::mat& weights) {
  return RoundedMatrix::of(weights.n_cols, weights.n_rows, weights.memptr()).value();
}

/// A column for each subset: none of the rows in the first, and all in the last.
arma::mat random_subsets(std::size_t rows, std::size_t count) {
  Stream stream(1, "subsets");
  arma::mat subsets(rows, count);
  for (std::size_t i = 0; i < count; ++i) {
    for (double& bit : subsets.col(i)) bit = stream.below(count - 1) < i;
  }
  return subsets;
}

arma::mat sums_from(double start, const arma::mat& subsets, const RoundedTable& table) {
  arma::mat sums(table.columns(), subsets.n_cols, arma::fill::value(start));
  Table out(sums.n_cols, sums.n_rows, sums.memptr());
  Rows<std::uint64_t> words(subsets.n_cols, words_for(table.rows()));
  std::vector<Subset> list;
  for (std::size_t i = 0; i < subsets.n_cols; ++i) {
    for (const std::size_t row : arma::find(subsets.col(i)).eval())
      words[i][row / 64] |= std::uint64_t{1} << row % 64;
    list.push_back({words[i].data(), out[i].data()});
  }
  add_subset_sums(list, table);
  for (std::size_t i = 0; i < sums.n_cols; ++i) std::ranges::copy(out[i], sums.colptr(i));
  return sums;
}

void check_sums(const arma::mat& weights) {
  const RoundedMatrix matrix = rounded(weights);
  for (const std::size_t count : {3, 41}) {
    for (const bool turned : {false, true}) {
      const RoundedTable& table = turned ? matrix.transposed : matrix.table;
      REQUIRE(subset_cost(table).has_value());
      const arma::mat subsets = random_subsets(table.rows(), count);
      const arma::mat expected = 1 + (turned ? weights.t() : weights) * subsets;
      CHECK(arma::approx_equal(sums_from(1, subsets, table), expected, "absdiff", 0));
    }
  }
}

TEST_CASE("subset sums are exact at odd sizes, and where a whole column would overflow") {
  testing::on_every_simd_target([] {
    check_sums(random_weights(1, 1, 100, 200));
    check_sums(random_weights(33, 47, -50, 50));
    check_sums(random_weights(501, 1103, -600, 600));
    check_sums(random_weights(301, 81, 510, 511));
    check_sums(random_weights(129, 64, -256, -256));
  });
}

TEST_CASE("one column of large weights rules out subset sums of its rows, but not of the transpose's") {
  arma::mat weights = random_weights(200, 1100, -50, 50);
  weights.row(1090).cols(128, 191).fill(-1.01);
  testing::on_every_simd_target([&] {
    const RoundedMatrix matrix = rounded(weights);
    CHECK_FALSE(subset_cost(matrix.table).has_value());
    CHECK(subset_cost(matrix.transposed).has_value());
  });
}

TEST_CASE("a subset's sum has the same bits alone as among many") {
  const RoundedMatrix matrix = rounded(random_weights(701, 70, -100, 500));
  const arma::mat subsets = random_subsets(701, 40);
  testing::on_every_simd_target([&] {
    const arma::mat together = sums_from(0.1, subsets, matrix.table);
    for (std::size_t i = 0; i < subsets.n_cols; ++i)
      CHECK(arma::approx_equal(sums_from(0.1, subsets.col(i), matrix.table), together.col(i), "absdiff", 0));
  });
}

}  // namespace
}  // namespace schatten
