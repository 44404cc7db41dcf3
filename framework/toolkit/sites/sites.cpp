#include <schatten/toolkit/sites/sites.hpp>

#include <array>
#include <ranges>

#include <schatten/numerics/entrywise.hpp>
#include <schatten/numerics/parallel.hpp>
#include <schatten/numerics/vectors.hpp>

namespace schatten {

std::vector<std::size_t> site_starts(const UnitKind& kind, std::size_t size) {
  const std::vector<std::size_t> columns = kind.column_starts(size);
  std::vector<std::size_t> starts;
  for (std::size_t site = 0; site + 1 < columns.size(); ++site)
    starts.resize(columns[site + 1], columns[site]);
  return starts;
}

Block block_within(std::string name, const Layer& visible, std::vector<Geometry> geometries) {
  return {.name = std::move(name),
          .role = Block::Role::weights,
          .rows = visible.size,
          .columns = visible.size,
          .geometries = std::move(geometries),
          .layers = {0, 0},
          .free_rows = site_starts(kind_of(visible.units), visible.size)};
}

arma::mat input_from_earlier(const arma::mat& weights, std::span<const std::size_t> starts,
                             const LayerStates& v) {
  constexpr std::size_t kRowsAtOnce = 256;
  using Sums = std::array<double, 16>;
  arma::mat input(weights.n_cols, v.rows());
  parallel_for(v.rows(), kRowsAtOnce, [&](std::size_t begin, std::size_t end) {
    std::vector<std::vector<std::pair<std::size_t, double>>> terms(end - begin);
    for (std::size_t row = begin; row < end; ++row)
      v.for_each_nonzero(
          row, [&](std::size_t unit, double value) { terms[row - begin].emplace_back(unit, value); });
    // A strip of the columns is turned over, so that each term adds to a whole vector of sums.
    std::vector<Sums> strip;
    for (std::size_t left = 0; left < weights.n_cols; left += Sums().size()) {
      const std::size_t width = std::min<std::size_t>(Sums().size(), weights.n_cols - left);
      strip.assign(starts[left + width - 1], {});
      for (std::size_t j = 0; j < width; ++j) {
        for (std::size_t from = 0; from < starts[left + j]; ++from)
          strip[from][j] = weights.at(from, left + j);
      }
      for (std::size_t row = begin; row < end; ++row) {
        const Sums sums = entrywise::vectorised([&] {
          Sums own{};
          for (const auto& [from, value] : terms[row - begin]) {
            if (from >= strip.size()) break;
            for (std::size_t j = 0; j < own.size(); ++j) own[j] += value * strip[from][j];
          }
          return own;
        });
        std::copy_n(sums.begin(), width, input.colptr(row) + left);
      }
    }
  });
  return input;
}

Table table_within(const arma::mat& weights, std::span<const std::size_t> starts) {
  Table columns(weights.n_cols, weights.n_rows);
  for (std::size_t to = 0; to < weights.n_cols; ++to) {
    narrow(weights.colptr(to), columns[to].first(starts[to]));
    std::ranges::fill(columns[to].subspan(starts[to]), 0.0F);
  }
  return columns.transposed();
}

void keep_earlier(arma::mat& weights, std::span<const std::size_t> starts) {
  for (std::size_t to = 0; to < weights.n_cols; ++to)
    std::fill(weights.begin_col(to) + starts[to], weights.end_col(to), 0);
}

void add_within(const SparseProduct& product, std::span<const std::size_t> starts, arma::mat& weights) {
  const std::vector<Patch> patches = patches_of(weights.n_rows, weights.n_cols);
  parallel_for(patches.size(), 1, [&](std::size_t index, std::size_t /*end*/) {
    const Patch& patch = patches[index];
    if (starts[patch.left + patch.columns - 1] <= patch.top) return;
    const Table values = product[patch];
    for (std::size_t j = 0; j < patch.columns; ++j) {
      const std::size_t end = std::clamp(starts[patch.left + j], patch.top, patch.top + patch.rows);
      add_widened(values[j].first(end - patch.top), weights.colptr(patch.left + j) + patch.top);
    }
  });
}

Completions::Completions(const Examples& examples, std::size_t row) : examples_(examples), row_(row) {
  if (!examples.has_unobserved()) return;
  const UnitKind& kind = kind_of(examples.units());
  const std::vector<std::size_t> starts = kind.column_starts(examples.columns());
  const std::size_t implied = examples.units() == Units::binary ? 1 : 0;
  for (std::size_t site = 0; site + 1 < starts.size(); ++site) {
    if (examples.unobserved()[row][starts[site]] == 0) continue;
    open_.push_back({starts[site], starts[site + 1] - starts[site] + implied, implied});
    count_ *= kind.is_continuous_at(starts[site]) ? INFINITY : open_.back().values;
  }
}

Examples Completions::list(std::uint64_t begin, std::uint64_t end) const {
  const Examples copies = examples_.select(std::vector(end - begin, row_));
  Examples listed(copies.storage(), copies.units());
  const auto complete = [&](auto& rows) {
    for (std::uint64_t number = begin; number < end; ++number) {
      std::uint64_t rest = number;
      for (const auto& [start, values, implied] : open_ | std::views::reverse) {
        for (std::size_t value = implied; value < values; ++value)
          rows[number - begin][start + value - implied] = value == rest % values;
        rest /= values;
      }
    }
  };
  if (!open_.empty()) listed.is<Bits>() ? complete(listed.as<Bits>()) : complete(listed.as<Reals>());
  return listed;
}

}  // namespace schatten
