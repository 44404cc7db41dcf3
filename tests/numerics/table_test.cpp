#include <schatten/numerics/table.hpp>

#include <doctest/doctest.h>

#include <schatten/numerics/random.hpp>

#include "support/simd.hpp"

namespace schatten {
namespace {

/// Small integers, so that every sum is exact in any order.
std::vector<double> random_integers(std::size_t count, double density, Stream stream) {
  std::vector<double> values(count);
  for (double& value : values) value = stream.uniform() < density ? stream.below(9) - 4.0 : 0;
  return values;
}

void check_products(std::size_t rows, std::size_t inner, std::size_t columns, double density) {
  const std::vector<double> left = random_integers(rows * inner, density, {1, "left"});
  const std::vector<double> right = random_integers(inner * columns, 1, {1, "right"});
  std::vector<double> expected(rows * columns, 1);
  SparseRows sparse;
  for (std::size_t i = 0; i < rows; ++i) {
    const std::vector<float> row(&left[i * inner], &left[i * inner] + inner);
    sparse.push_back(row);
    for (const auto [k, value] : sparse[i]) {
      for (std::size_t j = 0; j < columns; ++j) expected[i * columns + j] += value * right[k * columns + j];
    }
  }
  // Transposed twice, which checks that too.
  const Table table = Table(inner, columns, right.data()).transposed().transposed();
  std::vector<double> by_rows(expected.size(), 1);
  std::vector<double> by_columns(expected.size(), 1);
  add_product_by_rows(sparse, table, by_rows.data());
  add_product_by_columns(sparse, table, by_columns.data());
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    wrong += by_rows[i] != expected[i] || by_columns[i % columns * rows + i / columns] != expected[i];
  }
  CHECK_MESSAGE(wrong == 0, rows << " x " << inner << " x " << columns);
}

TEST_CASE("sparse products are exact across tiles, bands and slabs, and on a table beyond the caches") {
  testing::on_every_simd_target([] {
    check_products(1, 1, 1, 1);
    check_products(7, 30, 67, 0.05);
    check_products(1030, 75, 131, 0.5);
    check_products(25, 1301, 1203, 0.3);
  });
}

}  // namespace
}  // namespace schatten
