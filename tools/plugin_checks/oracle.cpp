#include "oracle.hpp"

#include <fmt/ranges.h>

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

}  // namespace

Oracle::Oracle(const Model& model, Examples examples)
    : layers_(model.layers()), examples_(std::move(examples)) {
  const UnitKind& visible = kind_of(layers_[0].units);
  double states = visible.state_count(layers_[0].size, kLongestDocument);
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
    if (!free_.contains(length))
      free_[length] = under_all_hidden(visible.all_states(layers_[0].size, length), layers_);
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

arma::vec Oracle::log_sums(const BoundModel& bound, Phase phase) const {
  arma::vec sums(examples_.rows());
  for (const auto& [states, rows] : tables(phase)) {
    const double sum = log_sum(bound.log_joint(*states));
    for (const std::size_t row : rows) sums[row] = sum;
  }
  return sums;
}

States Oracle::states(const BoundModel& bound, Phase phase) const {
  States all;
  std::vector<double> weights;
  for (const auto& [states, rows] : tables(phase)) {
    const arma::vec logs = bound.log_joint(*states);
    const arma::vec shares = arma::exp(logs - log_sum(logs)) * rows.size() / examples_.rows();
    // Impossible states may have no gradient.
    std::vector<std::size_t> possible;
    for (std::size_t row = 0; row < shares.n_elem; ++row) {
      if (shares[row] == 0) continue;
      possible.push_back(row);
      weights.push_back(shares[row]);
    }
    all.append(states->select(possible));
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
  arma::vec values(own.n_elem, arma::fill::zeros);
  for (std::size_t row = 0; row < own.n_elem; ++row) {
    for (std::size_t unit = 0; unit < examples_.columns(); ++unit) {
      Examples flipped = examples_.slice(row, row + 1);
      flipped.as<Bits>()[0][unit] ^= 1;
      values[row] -= softplus(log_sum(bound.log_joint(under_all_hidden(flipped, layers_))) - own[row]);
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
  const UnitKind& kind = kind_of(units);
  const arma::mat values = to_columns(kind.all_states(1, 1));
  Stream stream(1, "toy examples");
  Examples examples;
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
      if (parts[0][layer].has_values()) drawn_layers_.push_back(layer);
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
