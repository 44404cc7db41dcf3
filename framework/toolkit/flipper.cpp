#include <schatten/toolkit/flipper.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include <schatten/numerics/parallel.hpp>

namespace schatten {
namespace {

using flip_kernels::kLargestGroup;
using flip_kernels::kLargestOdds;
using flip_kernels::kOddsRange;
using flip_kernels::Trial;

/// Each flip rounds the odds once, so eight sweeps leave them within about 1e-5 of the logits.
constexpr std::size_t kSweepsPerRefresh = 8;

}  // namespace

FlipTables::FlipTables(const Table& bias, const Table& columns, const UnitKind& child)
    : bias(bias),
      columns(columns),
      child(child),
      kernel(child.flip_kernel()),
      up(columns.rows(), width()),
      down(columns.rows(), width()),
      ones(1, width()),
      in_range(columns.rows()),
      reach(columns.rows()) {
  std::ranges::fill(ones[0], 1.0F);
  parallel_for(columns.rows(), 1 + 16384 / columns.columns(), [&](std::size_t begin, std::size_t end) {
    Table room(1, width());
    for (std::size_t j = begin; j < end; ++j) {
      in_range[j] =
          flip_kernels::exponentiate(in_order(columns[j], room), width(), up[j].data(), down[j].data());
      if (kernel.try_jointly != nullptr) reach[j] = flip_kernels::extent(up[j].data(), width());
    }
  });
}

const float* FlipTables::in_order(std::span<const float> row, Table& room) const {
  if (kernel.order.empty()) return row.data();
  std::ranges::transform(kernel.order, room[0].begin(),
                         [&](std::int32_t unit) { return unit < 0 ? 0 : row[unit]; });
  return room[0].data();
}

Flipper::Flipper(const FlipTables& tables, Bits parents, Rule rule)
    : tables_(tables),
      rule_(rule),
      parents_(std::move(parents)),
      logits_(parents_.rows(), tables.columns.columns()),
      odds_(parents_.rows(), tables.width()),
      ordered_(1, tables.width()),
      thresholds_(kLargestGroup, parents_.columns()),
      margins_(parents_.columns(), kLargestGroup),
      on_(parents_.columns()),
      rows_(parents_.rows()) {
  for (std::size_t row = 0; row < rows_.size(); ++row) joint_.push_back({odds_[row].data()});
}

void Flipper::refresh_if_due() {
  if (sweeps_until_refresh_ > 0) return;
  sweeps_until_refresh_ = kSweepsPerRefresh;
  compute_logits(0, rows_.size());
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    rows_[row].careful = false;
    compute_odds(row);
  }
}

void Flipper::compute_logits(std::size_t first, std::size_t count) {
  active_.clear();
  for (std::size_t row = first; row < first + count; ++row) {
    active_.push_back(parents_[row]);
    std::copy_n(tables_.bias[0].data(), logits_.columns(), logits_[row].data());
  }
  add_product(active_, 0, count, tables_.columns, logits_, first);
}

/// From up-to-date logits.
void Flipper::compute_odds(std::size_t row) {
  Row& state = rows_[row];
  const float* logits = logits_[row].data();
  const std::size_t size = logits_.columns();
  const auto exact_total = [&] { return tables_.child.float_normalizer(logits, logits, 0, size); };
  const float shift = tables_.kernel.is_exponential ? static_cast<float>(exact_total()) : 0;
  state.shift = shift;
  state.extent = kOddsRange;
  joint_[row].owed_count = 0;
  const bool unclamped = flip_kernels::odds_from(tables_.in_order(logits_[row], ordered_), shift,
                                                 odds_[row].data(), odds_.columns());

  Trial as_it_is{odds_[row].data(), tables_.ones[0].data(), state.careful};
  run({&as_it_is, 1});
  if (!std::isfinite(as_it_is.total) && !state.careful) {
    as_it_is.careful = state.careful = true;
    run({&as_it_is, 1});
  }
  state.total = as_it_is.total;
  state.wide = !unclamped || !std::isfinite(state.total);
  if (state.wide) state.wide_total = exact_total();
}

void Flipper::recompute(std::size_t row) {
  compute_logits(row, 1);
  compute_odds(row);
}

void Flipper::widen(std::size_t row) {
  if (rows_[row].wide) return;
  compute_logits(row, 1);
  const float* logits = logits_[row].data();
  rows_[row].wide_total = tables_.child.float_normalizer(logits, logits, 0, logits_.columns());
  rows_[row].wide = true;
}

inline void Flipper::run(std::span<Trial> trials) const {
  tables_.child.try_flips(tables_.kernel, trials, odds_.columns());
}

inline float Flipper::change_in_odds(std::size_t row, const Trial& tried) const {
  return tables_.kernel.is_exponential ? std::log(tried.total / rows_[row].total)
                                       : tried.total - rows_[row].total;
}

inline double Flipper::change(std::size_t row, std::size_t unit, Trial& tried) {
  const float difference = change_in_odds(row, tried);
  if (tables_.in_range[unit] != 0 && std::isfinite(difference)) [[likely]] {
    return difference;
  }
  return change_from_logits(row, unit, tried);
}

/// Leaves the row wide unless the trial could be mended.
double Flipper::change_from_logits(std::size_t row, std::size_t unit, Trial& tried) {
  if (tables_.in_range[unit] != 0 && !tried.careful) {
    tried.careful = rows_[row].careful = true;
    run({&tried, 1});
    if (std::isfinite(change_in_odds(row, tried))) return change_in_odds(row, tried);
  }
  widen(row);
  const float sign = parents_[row][unit] != 0 ? -1 : 1;
  return tables_.child.float_normalizer(logits_[row].data(), tables_.columns[unit].data(), sign,
                                        logits_.columns()) -
         rows_[row].wide_total;
}

void Flipper::flip(std::size_t row, std::size_t unit, const Trial& tried) {
  Row& state = rows_[row];
  const bool on = (parents_[row][unit] ^= 1) != 0;
  if (state.wide) {
    const std::span<float> logits = logits_[row];
    const std::span<const float> weights = tables_.columns[unit];
    const float sign = on ? 1 : -1;
    for (std::size_t i = 0; i < logits.size(); ++i) logits[i] += sign * weights[i];
    compute_odds(row);
    return;
  }
  state.total = tried.total;
  state.extent += tables_.reach[unit];
  joint_[row].owed[joint_[row].owed_count++] = tried.factor;
  if (tables_.kernel.try_jointly == nullptr) pay_owed(row);
}

void Flipper::pay_owed(std::size_t row) {
  flip_kernels::JointTrial& joint = joint_[row];
  for (const float* factor : std::span(joint.owed).first(std::exchange(joint.owed_count, 0))) {
    if (!flip_kernels::apply(joint.odds, factor, odds_.columns())) return recompute(row);
  }
}

/// A unit will be on if its log-odds are above its threshold.
void Flipper::draw_thresholds(std::size_t row, Stream& stream, std::span<float> thresholds) const {
  stream.fill_fast(thresholds);
  if (rule_ == Rule::gibbs) return flip_kernels::logits_of(thresholds.data(), thresholds.size());
  flip_kernels::logs_of(thresholds.data(), thresholds.size());
  std::ranges::transform(thresholds, parents_[row], thresholds.begin(),
                         [](float log, int on) { return static_cast<float>(1 - 2 * on) * log; });
}

/// Rows [first, first + count) during one sweep.
struct Flipper::GroupSweep : flip_kernels::Group {
  std::size_t first;
  std::size_t count;
  const Table& fields;
  std::span<const double> row_scales;
  const Averaging* averaging;
};

void Flipper::settle(GroupSweep& group, std::size_t i) {
  pay_owed(group.first + i);
  group.totals[i] = rows_[group.first + i].total;
}

void Flipper::sweep(const Table& fields, std::span<const double> scales, bool reverse,
                    std::span<Stream> streams, const Averaging* averaging) {
  refresh_if_due();
  const std::size_t groups = (rows_.size() + kLargestGroup - 1) / kLargestGroup;
  for (std::size_t index = 0; index < groups; ++index) {
    const std::size_t first = rows_.size() * index / groups;
    GroupSweep group{{tables_.kernel.is_exponential},
                     first,
                     rows_.size() * (index + 1) / groups - first,
                     fields,
                     scales,
                     averaging};
    std::ranges::fill(on_, 0);
    for (std::size_t i = 0; i < group.count; ++i) {
      draw_thresholds(first + i, streams[first + i], thresholds_[i]);
      group.scales[i] = static_cast<float>(scales[first + i]);
      group.totals[i] = rows_[first + i].total;
      const auto bits = parents_[first + i];
      for (std::size_t unit = 0; unit < bits.size(); ++unit) on_[unit] |= std::uint32_t{bits[unit]} << i;
      for (std::size_t unit = 0; unit < bits.size(); ++unit)
        margins_[unit][i] = thresholds_[i][unit] - fields[first + i][unit];
    }
    sweep_group(group, reverse);
  }
  --sweeps_until_refresh_;
}

/// Where the odds must come from the second-level cache, one pass over them tries two units. The few rows
/// that the first one changes then try the second again; under Metropolis they are too many for that to pay.
/// Joint trials spare them that. They round in their own way, so their use must not depend on the size of the
/// group.
void Flipper::sweep_group(GroupSweep& group, bool reverse) {
  constexpr std::size_t kCachedOdds = 8192;
  const std::size_t units = parents_.columns();
  const std::size_t count = group.count;
  const bool jointly = tables_.kernel.try_jointly != nullptr;
  const bool in_pairs = jointly || (tables_.kernel.try_pairs != nullptr && rule_ == Rule::gibbs &&
                                    count * odds_.columns() > kCachedOdds);
  const auto pay_all = [&] {
    for (std::size_t i = 0; jointly && i < count; ++i) settle(group, i);
  };
  std::array<std::array<Trial, kLargestGroup>, 3> room;
  const auto prepare = [&](std::size_t visit, std::array<Trial, kLargestGroup>& trials) {
    const std::size_t unit = reverse ? units - 1 - visit : visit;
    const std::array factors{tables_.up[unit].data(), tables_.down[unit].data()};
    for (std::size_t i = 0; i < count; ++i)
      trials[i] = {odds_[group.first + i].data(), factors[on_[unit] >> i & 1],
                   rows_[group.first + i].careful};
    return std::pair(unit, std::span(trials).first(count));
  };
  for (std::size_t visit = 0; visit < units; ++visit) {
    const auto [unit, trials] = prepare(visit, room[0]);
    if (!in_pairs || visit + 1 == units) {
      pay_all();
      run(trials);
      draw_unit(group, unit, trials);
      continue;
    }
    const auto [next_unit, next_trials] = prepare(++visit, room[1]);
    if (jointly) {
      try_jointly(group, trials, next_trials);
    } else {
      tables_.kernel.try_pairs(trials, next_trials, odds_.columns());
    }
    std::uint32_t changed = draw_unit(group, unit, trials);
    if (jointly) changed = take_joint_totals(group, changed, next_trials);
    std::size_t again = 0;
    for (std::uint32_t rest = changed; rest != 0; rest &= rest - 1) {
      const int i = std::countr_zero(rest);
      next_trials[i].careful = rows_[group.first + i].careful;
      room[2][again++] = next_trials[i];
    }
    run({room[2].data(), again});
    again = 0;
    for (std::uint32_t rest = changed; rest != 0; rest &= rest - 1)
      next_trials[std::countr_zero(rest)].total = room[2][again++].total;
    draw_unit(group, next_unit, next_trials);
  }
  pay_all();
}

void Flipper::try_jointly(GroupSweep& group, std::span<Trial> first, std::span<Trial> second) {
  const auto joint = std::span(joint_).subspan(group.first, group.count);
  tables_.kernel.try_jointly(first, second, joint, odds_.columns());
  for (std::size_t i = 0; i < group.count; ++i) {
    // The odds are looked at only when their flips, all in one direction, could have taken them out of range.
    float& extent = rows_[group.first + i].extent;
    if (extent <= kOddsRange) continue;
    extent = flip_kernels::extent(joint[i].odds, odds_.columns());
    if (extent <= kOddsRange) continue;
    recompute(group.first + i);
    group.totals[i] = rows_[group.first + i].total;
    tables_.kernel.try_jointly(first.subspan(i, 1), second.subspan(i, 1), joint.subspan(i, 1),
                               odds_.columns());
  }
}

std::uint32_t Flipper::take_joint_totals(GroupSweep& group, std::uint32_t changed, std::span<Trial> second) {
  for (std::uint32_t rest = changed; rest != 0; rest &= rest - 1) {
    const int i = std::countr_zero(rest);
    const flip_kernels::JointTrial& joint = joint_[group.first + i];
    // Two factors can take a total out of the range of float. A row that owes nothing has new odds, or no
    // flip.
    if (joint.owed_count == 1 && joint.total > 1 / kLargestOdds && joint.total < kLargestOdds) {
      second[i].total = joint.total;
      changed ^= std::uint32_t{1} << i;
    } else {
      settle(group, i);
    }
  }
  return changed;
}

/// Whether a unit flips is as good as random to the branch predictor, so nothing branches on it but one loop
/// over the rows that do.
std::uint32_t Flipper::draw_unit(GroupSweep& group, std::size_t unit, std::span<Trial> trials) {
  const auto every_row = static_cast<std::uint32_t>((std::uint64_t{1} << group.count) - 1);
  auto [flipping, unsure] = group.averaging == nullptr && tables_.in_range[unit] != 0
                                ? flip_kernels::judge(trials, group, margins_[unit].data(), on_[unit])
                                : flip_kernels::Verdicts{0, every_row};
  unsure &= every_row;
  flipping &= every_row & ~unsure;
  std::uint32_t changed = 0;
  for (; unsure != 0; unsure &= unsure - 1) {
    const int i = std::countr_zero(unsure);
    const std::size_t row = group.first + i;
    const bool is_on = (on_[unit] >> i & 1) != 0;
    const bool was_careful = rows_[row].careful;
    double log_odds =
        group.fields[row][unit] + (is_on ? 1 : -1) * group.row_scales[row] * change(row, unit, trials[i]);
    if (group.averaging != nullptr) {
      float& average = group.averaging->log_odds[row][unit];
      log_odds = average += group.averaging->rate * (static_cast<float>(log_odds) - average);
    }
    flipping |= static_cast<std::uint32_t>((thresholds_[i][unit] < log_odds) != is_on) << i;
    changed |= static_cast<std::uint32_t>(was_careful != rows_[row].careful) << i;
  }
  changed |= flipping;
  for (; flipping != 0; flipping &= flipping - 1) {
    const int i = std::countr_zero(flipping);
    flip(group.first + i, unit, trials[i]);
    group.totals[i] = rows_[group.first + i].total;
  }
  return changed;
}

double Flipper::normalizer(std::size_t row) {
  refresh_if_due();
  const Row& state = rows_[row];
  if (state.wide) return state.wide_total;
  return tables_.kernel.is_exponential ? state.shift + std::log(double{state.total}) : state.total;
}

void Flipper::flip_changes(std::size_t row, std::span<double> changes) {
  refresh_if_due();
  for (std::size_t unit = 0; unit < changes.size(); ++unit) {
    const Table& factors = parents_[row][unit] != 0 ? tables_.down : tables_.up;
    Trial tried{odds_[row].data(), factors[unit].data(), rows_[row].careful};
    run({&tried, 1});
    changes[unit] = change(row, unit, tried);
  }
}

}  // namespace schatten
