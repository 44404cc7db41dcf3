#pragma once

// What the generic capabilities are built from.

#include <numeric>

#include <schatten/core/capabilities.hpp>
#include <schatten/core/draws.hpp>
#include <schatten/numerics/logs.hpp>

namespace schatten {

/// The layers that one phase sums over or samples: all, or the hidden ones.
class FreeLayers {
 public:
  FreeLayers(const BoundModel& bound, Phase phase)
      : bound(bound), layers(bound.model().layers()), first(phase == Phase::posterior ? 1 : 0) {
    if (first < layers.size() && layers[first].units != Units::binary) {
      throw Unsupported(
          "the generic sums and chains cannot range over documents, and the model offers none of its own");
    }
    for (std::size_t layer = first; layer < layers.size(); ++layer) units += layers[layer].size;
  }

  /// Gives the free layers the bits of each number, a row for each.
  void set_numbered(std::span<const std::uint64_t> numbers, States& states) const {
    states.layers.resize(layers.size());
    for (std::size_t layer = first, bit = 0; layer < layers.size(); bit += layers[layer++].size) {
      Bits bits(numbers.size(), layers[layer].size);
      for (std::size_t row = 0; row < bits.rows(); ++row) {
        for (std::size_t unit = 0; unit < bits.columns(); ++unit)
          bits[row][unit] = numbers[row] >> (bit + unit) & 1;
      }
      states[layer] = std::move(bits);
    }
  }

  /// Calls visit(states, log_joints) on all their states, a block at a time, over one example if v is
  /// clamped.
  template <class Visit>
  void enumerate(const Examples& examples, std::size_t row, const Visit& visit) const {
    const std::uint64_t count = std::uint64_t{1} << units;
    std::vector<std::uint64_t> numbers(std::min<std::uint64_t>(count, 1024));
    States states;
    if (first == 1) states.layers = {examples.select(std::vector<std::size_t>(numbers.size(), row))};
    for (std::uint64_t begin = 0; begin < count; begin += numbers.size()) {
      std::iota(numbers.begin(), numbers.end(), begin);
      set_numbered(numbers, states);
      visit(states, bound.log_joint(states));
    }
  }

  const BoundModel& bound;
  std::vector<Layer> layers;
  std::size_t first;
  std::size_t units = 0;
};

/// f = exp(-t E), one unit at a time.
class GenericChains final : public Chains {
 public:
  GenericChains(const FreeLayers& free, States start, std::vector<Stream> streams)
      : free_(free), streams_(std::move(streams)), states_(std::move(start)) {
    for (std::size_t layer = free.first; layer < free.layers.size(); ++layer) {
      if (states_[layer].is<Unset>()) states_[layer] = Means(streams_.size(), free.layers[layer].size, 0.5F);
      for (std::size_t unit = 0; unit < free.layers[layer].size; ++unit) units_.emplace_back(layer, unit);
    }
    states_ = draw_from_means(std::move(states_), streams_);
    log_joints_ = free.bound.log_joint(states_);
  }

  void sweep(std::span<const double> at, Order order) override {
    sweep(at, order, [](std::size_t, std::size_t, std::size_t, double log_odds) { return log_odds; });
  }

  /// Draws each unit with the log-odds adjust(layer, row, unit, its Gibbs log-odds).
  template <class Adjust>
  void sweep(std::span<const double> at, Order order, const Adjust& adjust) {
    for (std::size_t visit = 0; visit < units_.size(); ++visit) {
      const auto [layer, unit] = units_[order == Order::forward ? visit : units_.size() - 1 - visit];
      Bits& bits = states_[layer].as<Bits>();
      for (std::size_t row = 0; row < bits.rows(); ++row) bits[row][unit] ^= 1;
      const arma::vec flipped = free_.bound.log_joint(states_);
      for (std::size_t row = 0; row < bits.rows(); ++row) {
        // Equal values include two impossible states, whose difference is not a number.
        const bool level = at[row] == 0 || flipped[row] == log_joints_[row];
        const double gain = level ? 0 : at[row] * (flipped[row] - log_joints_[row]);
        const bool flipped_on = bits[row][unit] != 0;
        const bool on =
            streams_[row].uniform() < sigmoid(adjust(layer, row, unit, flipped_on ? gain : -gain));
        if (on == flipped_on) log_joints_[row] = flipped[row];
        bits[row][unit] = on;
      }
    }
  }

  void add_log_ratio(std::span<const double> from, std::span<const double> to,
                     std::span<double> log_weights) override {
    for (std::size_t row = 0; row < log_weights.size(); ++row) {
      if (to[row] != from[row]) log_weights[row] += (to[row] - from[row]) * log_joints_[row];
    }
  }

  std::optional<std::vector<double>> log_densities() override {
    return std::vector<double>(log_joints_.begin(), log_joints_.end());
  }

  States states() override { return states_; }
  const arma::vec& log_joints() const { return log_joints_; }

  /// The free layers as the means of independent units, from running averages of their log-odds.
  States mean_field(std::size_t sweeps, const std::function<MeanFieldStage(std::size_t)>& stage_of) {
    States means = states_;
    for (std::size_t layer = free_.first; layer < free_.layers.size(); ++layer) {
      means[layer] = Means(streams_.size(), free_.layers[layer].size);
    }
    for (std::size_t done = 0; done < sweeps; ++done) {
      const MeanFieldStage stage = stage_of(done);
      sweep(std::vector<double>(streams_.size(), stage.beta), Order::forward,
            [&](std::size_t layer, std::size_t row, std::size_t unit, double log_odds) {
              float& average = means[layer].as<Means>()[row][unit];
              return average += stage.averaging_rate * (std::clamp(log_odds, -1e3, 1e3) - average);
            });
    }
    for (std::size_t layer = free_.first; layer < free_.layers.size(); ++layer) {
      for (float& value : means[layer].as<Means>().values()) value = sigmoid(value);
    }
    return means;
  }

 private:
  const FreeLayers& free_;
  std::vector<Stream> streams_;
  States states_;
  std::vector<std::pair<std::size_t, std::size_t>> units_;
  arma::vec log_joints_;
};

std::unique_ptr<Capability> generic_landscape(const BoundModel& bound);

}  // namespace schatten
