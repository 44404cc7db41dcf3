#include "oracle.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include <schatten/core/draws.hpp>
#include <schatten/core/landscape.hpp>
#include <schatten/core/units.hpp>
#include <schatten/numerics/logs.hpp>

namespace schatten::checks {
namespace {

constexpr std::size_t kLongestDocument = 3;
constexpr double kMostStates = 1 << 16;

/// Row i holds the lowest bits of i.
Bits counting_bits(std::size_t rows, std::size_t columns) {
  Bits bits(rows, columns);
  for (std::size_t i = 0; i < bits.values().size(); ++i) bits.values()[i] = i / columns >> i % columns & 1;
  return bits;
}

States under_all_hidden(Examples visible, const std::vector<Layer>& layers) {
  States states{{std::move(visible)}, {}, true};
  for (std::size_t layer = 1; layer < layers.size(); ++layer) {
    states = repeat_rows(states, std::size_t{1} << layers[layer].size);
    states.layers.emplace_back(counting_bits(states.rows(), layers[layer].size));
  }
  states.exact = true;
  return states;
}

double log_sum(const arma::vec& logs) { return log_sum_exp({logs.memptr(), logs.n_elem}); }

/// Replaces these continuous units by Gauss-Hermite nodes, and gives the log joint plus each node's log
/// weight. The log joint is taken to be quadratic in each unit, which its differences then reveal. Two nodes
/// are exact for the gradient too.
std::pair<States, arma::vec> integrated(const BoundModel& bound, States states,
                                        std::span<const std::size_t> units) {
  const arma::mat start = to_columns(states[0]);
  states[0] = ExactMeans(start.n_rows, std::vector<double>(start.begin(), start.end()));
  arma::vec log_weights(states.rows(), arma::fill::zeros);
  for (const std::size_t unit : units) {
    const auto at = [&](double value) {
      for (std::size_t row = 0; row < states.rows(); ++row) states[0].as<ExactMeans>()[row][unit] = value;
      return bound.log_joint(states);
    };
    const arma::vec above = at(1), below = at(-1);
    const arma::vec variances = 1 / (2 * at(0) - above - below);
    const arma::vec means = variances % (above - below) / 2;
    states = repeat_rows(states, 2);
    for (std::size_t row = 0; row < states.rows(); ++row)
      states[0].as<ExactMeans>()[row][unit] =
          means[row / 2] + (row % 2 == 0 ? 1 : -1) * std::sqrt(variances[row / 2]);
    log_weights =
        arma::repelem(log_weights + 0.5 * arma::log(arma::datum::pi * arma::datum::e / 2 * variances), 2, 1);
  }
  states.exact = true;
  return {states, bound.log_joint(states) + log_weights};
}

}  // namespace

Oracle::Oracle(const Model& model, Examples examples)
    : layers_(model.layers()), examples_(std::move(examples)) {
  const UnitKind& visible = kind_of(layers_[0].units);
  double states = visible.is_continuous() ? std::exp2(layers_[0].size)
                                          : visible.state_count(layers_[0].size, kLongestDocument);
  for (std::size_t layer = 1; layer < layers_.size(); ++layer) states *= std::exp2(layers_[layer].size);
  if (states > kMostStates) {
    throw Unsupported(
        "it has {:.3g} joint states, and the checks enumerate at most {}; give a smaller instance in its "
        "Description's test_options, or with --set and --columns",
        states, kMostStates);
  }
  for (std::size_t row = 0; row < examples_.rows(); ++row) {
    clamped_.push_back(under_all_hidden(examples_.slice(row, row + 1), layers_));
    const std::size_t length = length_of(examples_, row);
    if (free_.contains(length)) continue;
    free_[length] = visible.is_continuous()
                        ? clamped_[0]
                        : under_all_hidden(visible.all_states(layers_[0].size, length), layers_);
  }
}

std::vector<std::pair<const States*, std::vector<std::size_t>>> Oracle::tables(Phase phase) const {
  std::vector<std::pair<const States*, std::vector<std::size_t>>> tables;
  for (std::size_t row = 0; row < examples_.rows(); ++row) {
    const States* states = phase == Phase::posterior ? &clamped_[row] : &free_.at(length_of(examples_, row));
    auto table = std::ranges::find_if(tables, [&](const auto& known) { return known.first == states; });
    if (table == tables.end()) table = tables.insert(table, {states, {}});
    table->second.push_back(row);
  }
  return tables;
}

std::pair<States, arma::vec> Oracle::terms(const BoundModel& bound, const States& table, Phase phase) const {
  if (phase == Phase::posterior || !kind_of(layers_[0].units).is_continuous())
    return {table, bound.log_joint(table)};
  std::vector<std::size_t> units(layers_[0].size);
  std::iota(units.begin(), units.end(), 0);
  return integrated(bound, table, units);
}

arma::vec Oracle::log_sums(const BoundModel& bound, Phase phase) const {
  arma::vec sums(examples_.rows());
  for (const auto& [states, rows] : tables(phase)) {
    const double sum = log_sum(terms(bound, *states, phase).second);
    for (const std::size_t row : rows) sums[row] = sum;
  }
  return sums;
}

States Oracle::states(const BoundModel& bound, Phase phase) const {
  States all;
  std::vector<double> weights;
  for (const auto& [table, rows] : tables(phase)) {
    const auto [states, logs] = terms(bound, *table, phase);
    const arma::vec shares = arma::exp(logs - log_sum(logs)) * rows.size() / examples_.rows();
    // Impossible states may have no gradient.
    std::vector<std::size_t> possible;
    for (std::size_t row = 0; row < shares.n_elem; ++row) {
      if (shares[row] == 0) continue;
      possible.push_back(row);
      weights.push_back(shares[row]);
    }
    all.append(states.select(possible));
  }
  return {std::move(all.layers), std::move(weights), true};
}

arma::vec Oracle::log_likelihoods(const BoundModel& bound) const {
  arma::vec logs = log_sums(bound, Phase::posterior);
  if (!bound.model().normalized()) logs -= log_sums(bound, Phase::model);
  return logs;
}

arma::vec Oracle::pseudo_log_likelihoods(const BoundModel& bound) const {
  const arma::vec own = log_sums(bound, Phase::posterior);
  const UnitKind& kind = kind_of(layers_[0].units);
  const std::vector<std::size_t> starts = kind.column_starts(layers_[0].size);
  arma::vec values = own * (starts.size() - 1.0);
  for (std::size_t row = 0; row < own.n_elem; ++row) {
    for (std::size_t column = 0; column + 1 < starts.size(); ++column) {
      if (kind.is_continuous()) {
        values[row] -= log_sum(integrated(bound, clamped_[row], {&column, 1}).second);
        continue;
      }
      // The states that differ from the example in this column at most.
      const States& all = free_.at(1);
      arma::mat differences = to_columns(all[0]).each_col() - to_columns(examples_.slice(row, row + 1));
      differences.rows(starts[column], starts[column + 1] - 1).zeros();
      values[row] -= log_sum(bound.log_joint(all).eval().elem(arma::find(arma::any(differences) == 0)));
    }
  }
  return values;
}

Parameters Oracle::gradient(const BoundModel& bound) const {
  Parameters gradient = energy_gradient(bound, states(bound, Phase::posterior));
  if (!bound.model().normalized()) bound.add_energy_gradient(states(bound, Phase::model), -1, gradient);
  return gradient;
}

Examples toy_examples(Units units, std::size_t rows, std::size_t columns) {
  Stream stream(1, "toy examples");
  Examples examples;
  if (units == Units::categorical || units == Units::real) {
    const bool is_real = units == Units::real;
    const UnitKind& kind = kind_of(is_real ? units : categorical_units(std::array<std::size_t, 2>{3, 2}));
    std::vector<float> wanted(is_real ? 2 : 5);
    while (examples.rows() < rows) {
      for (float& value : wanted) value = static_cast<float>(stream.normal());
      examples.append(kind.nearest_state(wanted, 1));
    }
    return examples;
  }
  const UnitKind& kind = kind_of(units);
  const arma::mat values = to_columns(kind.all_states(1, 1));
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t length = kLongestDocument - row % kLongestDocument;
    std::vector<float> wanted(columns);
    if (kind.has_lengths()) {
      for (std::size_t token = 0; token < length; ++token) ++wanted[stream.below(columns)];
    } else {
      // Every column takes its lowest value and others, and no two rows of the first few are alike.
      for (std::size_t column = 0; column < columns; ++column) {
        const bool is_raised = (column + 2 * row) % rows < 2 + row % 2;
        wanted[column] = static_cast<float>(values[is_raised ? 1 + (row + column) % (values.n_elem - 1) : 0]);
      }
    }
    examples.append(kind.nearest_state(wanted, length));
  }
  return examples;
}

Parameters energy_gradient(const BoundModel& bound, const States& states) {
  Parameters gradient = zeros_like(bound.model().blocks());
  bound.add_energy_gradient(states, 1, gradient);
  return gradient;
}

arma::vec flatten(const Parameters& parameters) {
  std::vector<double> entries;
  for (const arma::mat& block : parameters) entries.insert(entries.end(), block.begin(), block.end());
  return arma::vec(entries);
}

std::string entry_name(const std::vector<Block>& blocks, std::size_t index) {
  auto block = blocks.begin();
  for (; index >= block->rows * block->columns; ++block) index -= block->rows * block->columns;
  if (block->columns == 1) return fmt::format("{}[{}]", block->name, index);
  return fmt::format("{}[{}, {}]", block->name, index % block->rows, index / block->rows);
}

std::optional<std::size_t> worst_entry(const arma::vec& found, const arma::vec& expected, double tolerance) {
  if (found.n_elem != expected.n_elem) {
    throw Error("wrong shape: it gave {} values; expected {}", found.n_elem, expected.n_elem);
  }
  std::optional<std::size_t> worst;
  for (std::size_t i = 0; i < found.n_elem; ++i) {
    if (found[i] == expected[i]) continue;
    const double error = std::abs(found[i] - expected[i]) / std::max(1.0, std::abs(expected[i]));
    if (std::isnan(error)) return i;
    if (error <= tolerance) continue;
    tolerance = error;
    worst = i;
  }
  return worst;
}

DistributionTest::State DistributionTest::state_of(const States& states, std::size_t row) const {
  State state;
  for (const std::size_t layer : drawn_layers_) {
    state.resize(state.size() + states[layer].columns());
    states[layer].add_row_to(row, 1, std::span(state).last(states[layer].columns()));
  }
  return state;
}

std::string DistributionTest::text_of(const State& state) const {
  std::vector<std::string> parts;
  std::span<const double> rest = state;
  for (const std::size_t layer : drawn_layers_) {
    const std::size_t size = truth_[layer].columns();
    parts.push_back(
        fmt::format("{}={}", layer == 0 ? "v" : fmt::format("h{}", layer), fmt::join(rest.first(size), "")));
    rest = rest.subspan(size);
  }
  return fmt::to_string(fmt::join(parts, " "));
}

/// The frequencies, then the gradient.
arma::vec DistributionTest::statistics(const States& states) const {
  arma::vec frequencies(cells_.size(), arma::fill::zeros);
  for (std::size_t row = 0; row < states.rows(); ++row) {
    if (states.weight(row) == 0) continue;
    const State state = state_of(states, row);
    const auto cell = cells_.find(state);
    if (cell == cells_.end()) {
      throw Error("it drew {}, which is impossible, or does not fit any of the examples", text_of(state));
    }
    frequencies[cell->second] += states.weight(row);
  }
  if (!(std::abs(arma::accu(frequencies) - 1) < 1e-5)) {
    throw Error("the states' weights sum to {:.6g}; they must sum to 1", arma::accu(frequencies));
  }
  return arma::join_cols(frequencies, flatten(energy_gradient(bound_, states)));
}

void DistributionTest::add(const std::vector<States>& parts) {
  if (cells_.empty()) {
    for (std::size_t layer = 0; layer < truth_.layers.size(); ++layer) {
      if (parts[0][layer].has_values() && !kind_of(parts[0][layer].units()).is_continuous())
        drawn_layers_.push_back(layer);
    }
    for (std::size_t row = 0; row < truth_.rows(); ++row)
      cells_.emplace(state_of(truth_, row), cells_.size());
  }
  arma::vec sum = statistics(parts[0]);
  for (std::size_t part = 1; part < parts.size(); ++part) sum += statistics(parts[part]);
  replicates_.insert_cols(replicates_.n_cols, sum / parts.size());
}

void DistributionTest::require_agreement(std::string_view subject, double slack) const {
  const arma::vec expected = statistics(truth_);
  const arma::vec found = arma::mean(replicates_, 1);
  const arma::vec errors = arma::stddev(replicates_, 0, 1) / std::sqrt(replicates_.n_cols);
  const arma::vec allowed = kStandardErrors * errors + slack;
  const auto worst = worst_entry((found - expected) / allowed, 0 * expected, 1);
  if (!worst) return;
  const auto cell = std::ranges::find_if(cells_, [&](const auto& known) { return known.second == *worst; });
  const std::string figure =
      cell != cells_.end()
          ? "the frequency of " + text_of(cell->first)
          : "the mean gradient of " + entry_name(bound_.model().blocks(), *worst - cells_.size());
  throw Error("{}: {} is {:.4f} +- {:.4f}, where enumeration gives {:.4f}", subject, figure, found[*worst],
              errors[*worst], expected[*worst]);
}

}  // namespace schatten::checks
