#include <schatten/layers/length_chains.hpp>

#include <numbers>
#include <unordered_set>

#include <schatten/core/draws.hpp>
#include <schatten/layers/collapsed_chains.hpp>
#include <schatten/layers/enumeration.hpp>

namespace schatten::layers {
namespace {

/// The t at which the length starts to grow.
double length_origin(const Network& network) { return network.depth() > 1 ? 1 : 0; }

class LengthChains final : public Chains {
 public:
  /// The hidden layers of `start` are Bits.
  LengthChains(const Tables& tables, States start, std::vector<Stream> streams)
      : origin_(length_origin(tables.network())), chains_(tables, std::move(start), std::move(streams)) {}

  void sweep(std::span<const double> at, Order order) override {
    betas_.clear();
    lengths_.clear();
    for (const double t : at) {
      betas_.push_back(upper_beta(t));
      lengths_.push_back(length(t));
    }
    chains_.sweep(betas_, lengths_, nullptr, order);
  }

  void add_log_ratio(std::span<const double> from, std::span<const double> to,
                     std::span<double> log_weights) override {
    const std::vector<Height> heights = chains_.heights();
    for (std::size_t row = 0; row < heights.size(); ++row) {
      log_weights[row] += (length(to[row]) - length(from[row])) * heights[row].per_token +
                          (upper_beta(to[row]) - upper_beta(from[row])) * heights[row].constant;
    }
  }

  /// The visible layer is left as it was given: between whole lengths there is none to draw.
  States states() override { return chains_.states(); }

 private:
  double length(double t) const { return std::max(t - origin_, 0.0); }
  double upper_beta(double t) const { return std::min(t, origin_); }

  double origin_;
  CollapsedChains chains_;
  std::vector<double> betas_;
  std::vector<double> lengths_;
};

/// The distinct hidden states among those added.
class DistinctStates {
 public:
  void add(States states) {
    std::vector<std::size_t> unseen;
    for (std::size_t row = 0; row < states.rows(); ++row) {
      std::string key;
      for (std::size_t layer = 1; layer < states.layers.size(); ++layer) {
        const auto bits = states[layer].as<Bits>()[row];
        key.append(bits.begin(), bits.end());
      }
      if (seen_.insert(std::move(key)).second) unseen.push_back(row);
    }
    states[0] = Unset{std::vector<std::uint64_t>(states.rows())};
    states_.append(states.select(unseen));
  }
  const States& states() const { return states_; }

 private:
  std::unordered_set<std::string> seen_;
  States states_;
};

class LengthPath final : public Path {
 public:
  explicit LengthPath(const Tables& tables) : tables_(tables), network_(tables.network()) { tables.flips(1); }

  std::unique_ptr<Chains> chains(States start, std::vector<Stream> streams) const override {
    for (std::size_t layer = 1; layer <= network_.depth(); ++layer) {
      if (!start[layer].is<Unset>()) continue;
      start[layer] = start[0].is<Unset>() ? tables_.draw_uniform(layer, streams)
                                          : tables_.draw_upward(layer, start, streams);
    }
    return std::make_unique<LengthChains>(tables_, std::move(start), std::move(streams));
  }

  double log_base(const Examples& /*examples*/, std::size_t /*row*/) const override {
    return network_.units_above(0) * std::numbers::ln2;
  }
  double stop(const Examples& examples, std::size_t row) const override {
    return length_origin(network_) + examples.total(row);
  }

  /// Even steps in log(1 + D), after a quarter of them for the upper layers.
  double point(double fraction, double stop) const override {
    const double origin = length_origin(network_);
    const double share = origin / 4;
    if (fraction < share) return fraction / share;
    return origin + std::expm1((fraction - share) / (1 - share) * std::log1p(stop - origin));
  }

  bool has_floors() const override { return true; }

  /// Over the states that the chains reached, each document's own, and those that a few sweeps lead to from
  /// there: at the document's length, then at the longest, where they settle into modes.
  std::vector<double> log_floors(const Examples& examples, const States& reached) const override {
    constexpr std::size_t kMostDocuments = 2000;
    constexpr std::size_t kSweeps = 3;
    const Examples some =
        examples.select(random_subset(examples.rows(), kMostDocuments, {0, "floor documents"}));
    double longest = 0;
    for (std::size_t row = 0; row < examples.rows(); ++row) longest = std::max(longest, stop(examples, row));
    const States visited = in_blocks(some.rows(), {0, "floor"}, [&](const RowBlock& block) {
      const auto walk =
          chains(States::clamped(some.slice(block.begin, block.end), network_.depth() + 1), block.streams);
      States states = walk->states();
      std::vector<double> at(block.end - block.begin);
      for (std::size_t sweep = 0; sweep < 2 * kSweeps; ++sweep) {
        for (std::size_t i = 0; i < at.size(); ++i)
          at[i] = sweep < kSweeps ? stop(some, block.begin + i) : longest;
        walk->sweep(at, Order::forward);
        states.append(walk->states());
      }
      return states;
    });
    DistinctStates distinct;
    distinct.add(visited);
    if (reached.rows() > 0) distinct.add(reached);
    return partial_log_z(network_, examples, distinct.states());
  }

 private:
  const Tables& tables_;
  const Network& network_;
};

}  // namespace

std::unique_ptr<Path> length_path(const Tables& tables) { return std::make_unique<LengthPath>(tables); }

}  // namespace schatten::layers
