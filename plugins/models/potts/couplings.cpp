#include "couplings.hpp"

#include <bit>

#include <schatten/numerics/entrywise.hpp>
#include <schatten/numerics/parallel.hpp>

namespace schatten::potts {
namespace {

/// As many floats as the sparse product keeps in registers.
constexpr std::size_t kPanelUnits = 192;

/// Columns [begin, end) of J. `earlier` says where each unit's site begins.
Table columns_of(const arma::mat& upper, std::span<const std::size_t> earlier, std::size_t begin,
                 std::size_t end) {
  constexpr std::size_t kRowsAtOnce = 64;
  Table columns(upper.n_rows, end - begin);
  for (std::size_t first = 0; first < upper.n_rows; first += kRowsAtOnce) {
    const std::size_t last = std::min<std::size_t>(upper.n_rows, first + kRowsAtOnce);
    for (std::size_t from = first; from < last; ++from) {
      const std::size_t mirrored = std::clamp(earlier[from], begin, end);
      const std::span<float> row = columns[from];
      std::fill(std::copy(upper.colptr(from) + begin, upper.colptr(from) + mirrored, row.begin()), row.end(),
                0.0F);
    }
    for (std::size_t to = begin; to < end; ++to) {
      for (std::size_t from = first; from < std::min(last, earlier[to]); ++from)
        columns[from][to - begin] = static_cast<float>(upper.at(from, to));
    }
  }
  return columns;
}

SparseRows sparse_of(const Means& v) {
  SparseRows sparse;
  for (std::size_t row = 0; row < v.rows(); ++row) sparse.push_back(v[row]);
  return sparse;
}

/// Adds a row to `now`: the terms of `before`, with those of the units [begin, end) taken afresh.
void push_renewed(std::span<const Term> before, std::span<const float> v, std::size_t begin, std::size_t end,
                  SparseRows& now) {
  const auto from = [&](std::size_t unit) {
    return std::ranges::lower_bound(before, unit, {}, &Term::index);
  };
  Term* next = std::copy(before.begin(), from(begin), now.begin_row(before.size() + end - begin));
  for (std::size_t unit = begin; unit < end; ++unit) {
    *next = {static_cast<std::uint32_t>(unit), v[unit]};
    next += v[unit] != 0 ? 1 : 0;
  }
  now.end_row(std::copy(from(end), before.end(), next));
}

}  // namespace

Couplings::Couplings(const arma::mat& bias, const arma::mat& upper, const UnitKind& kind)
    : bias_(bias.begin(), bias.end()) {
  const std::vector<std::size_t> starts = kind.column_starts(bias_.size());
  for (std::size_t site = 0; site + 1 < starts.size(); ++site) {
    if (site == 0 || starts[site + 1] - panels_.back().starts.front() > kPanelUnits)
      panels_.push_back({site, {starts[site]}});
    panels_.back().starts.push_back(starts[site + 1]);
  }
  const std::vector<std::size_t> earlier = site_starts(kind, bias_.size());
  parallel_for(panels_.size(), 1, [&](std::size_t index, std::size_t /*end*/) {
    Panel& panel = panels_[index];
    panel.weights = columns_of(upper, earlier, panel.starts.front(), panel.starts.back());
  });
}

Table Couplings::logits_of(const Panel& panel, const SparseRows& sparse) const {
  Table logits(sparse.rows(), panel.weights.columns());
  for (std::size_t row = 0; row < sparse.rows(); ++row)
    std::copy_n(&bias_[panel.starts.front()], logits.columns(), logits[row].begin());
  add_product(sparse, panel.weights, logits);
  return logits;
}

void Couplings::take(const Panel& panel, Visit& visit, Order order, Means& v, Table& logits,
                     std::span<double> changes) {
  const std::size_t place = visit.first_unit - panel.starts.front();
  const std::size_t begin = order == Order::forward ? place + visit.units : 0;
  const std::size_t end = order == Order::forward ? logits.columns() : place;
  // Which values change is as good as random to the branch predictor, so they are listed without a branch.
  struct Move {
    std::uint32_t visitor;
    std::uint32_t unit;
  };
  const auto moves = std::make_unique_for_overwrite<Move[]>(visit.values.size());
  Move* next = moves.get();
  for (std::uint32_t i = 0; i < visit.rows.size(); ++i) {
    const std::span<const float> fresh = visit.of(i);
    const float* held = &v[visit.rows[i]][visit.first_unit];
    for (std::uint32_t k = 0; k < fresh.size(); ++k) {
      *next = {i, k};
      next += std::bit_cast<std::uint32_t>(fresh[k]) != std::bit_cast<std::uint32_t>(held[k]) ? 1 : 0;
    }
  }
  entrywise::vectorised([&] {
    for (const auto [visitor, unit] : std::span(moves.get(), next)) {
      const std::size_t row = visit.rows[visitor];
      const float fresh = visit.of(visitor)[unit];
      const float change = fresh - std::exchange(v[row][visit.first_unit + unit], fresh);
      float* to = logits[row].data();
      const float* from = panel.weights[visit.first_unit + unit].data();
      changes[row] += change * to[place + unit];
      entrywise::loop(begin, end, [=](std::size_t j) { to[j] += change * from[j]; });
    }
  });
}

void Couplings::sweep(Means& v, const Bits& marks, Order order, const Update& update,
                      std::span<double> changes) const {
  const auto in_order = [&](std::size_t step, std::size_t count) {
    return order == Order::forward ? step : count - 1 - step;
  };
  SparseRows sparse = sparse_of(v);
  SparseRows renewed;
  Visit visit;
  for (std::size_t done = 0; done < panels_.size(); ++done) {
    const Panel& panel = panels_[in_order(done, panels_.size())];
    const std::size_t offset = panel.starts.front();
    const std::size_t sites = panel.starts.size() - 1;
    Table logits = logits_of(panel, sparse);
    for (std::size_t step = 0; step < sites; ++step) {
      const std::size_t site = in_order(step, sites);
      visit.site = panel.first_site + site;
      visit.first_unit = panel.starts[site];
      visit.units = panel.starts[site + 1] - visit.first_unit;
      visit.rows.clear();
      for (std::size_t row = 0; row < v.rows(); ++row) {
        if (marks.rows() == 0 || marks[row][visit.first_unit] != 0) visit.rows.push_back(row);
      }
      if (visit.rows.empty()) continue;
      visit.values.resize(visit.rows.size() * visit.units);
      for (std::size_t i = 0; i < visit.rows.size(); ++i)
        std::copy_n(&logits[visit.rows[i]][visit.first_unit - offset], visit.units, visit.of(i).begin());
      update(visit);
      take(panel, visit, order, v, logits, changes);
    }
    renewed.clear();
    for (std::size_t row = 0; row < v.rows(); ++row)
      push_renewed(sparse[row], v[row], offset, panel.starts.back(), renewed);
    std::swap(sparse, renewed);
  }
}

Table Couplings::logits(const Means& v) const {
  Table all(v.rows(), v.columns());
  const SparseRows sparse = sparse_of(v);
  for (const Panel& panel : panels_) {
    const Table part = logits_of(panel, sparse);
    for (std::size_t row = 0; row < v.rows(); ++row)
      std::ranges::copy(part[row], &all[row][panel.starts.front()]);
  }
  return all;
}

std::vector<double> Couplings::log_f(const Means& v) const {
  const Table all = logits(v);
  std::vector<double> logs(v.rows());
  for (std::size_t row = 0; row < v.rows(); ++row) {
    for (std::size_t unit = 0; unit < v.columns(); ++unit)
      logs[row] += v[row][unit] * (double{all[row][unit]} + bias_[unit]) / 2;
  }
  return logs;
}

}  // namespace schatten::potts
