#include <schatten/layers/boltzmann_chains.hpp>

#include <algorithm>
#include <bit>
#include <numbers>
#include <utility>

#include <schatten/core/draws.hpp>
#include <schatten/layers/enumeration.hpp>
#include <schatten/numerics/logs.hpp>
#include <schatten/numerics/vectors.hpp>

namespace schatten::layers {
namespace {

using Words = Rows<std::uint64_t>;

/// Inputs follow their neighbours' changes, and are summed afresh this often so that rounding cannot build
/// up.
constexpr std::size_t kUpdatesPerRebuild = 32;

/// Appends the units whose bit differs between `now` and `before`, with value +1 if on now and -1 if not.
void push_changes(std::span<const std::uint64_t> now, std::span<const std::uint64_t> before,
                  SparseRows& sparse) {
  Term* next = sparse.begin_row(64 * now.size());
  for (std::size_t i = 0; i < now.size(); ++i) {
    for (std::uint64_t changed = now[i] ^ before[i]; changed != 0; changed &= changed - 1) {
      const int bit = std::countr_zero(changed);
      *next++ = {static_cast<std::uint32_t>(64 * i + bit),
                 static_cast<float>(static_cast<int>(now[i] >> bit & 1) * 2 - 1)};
    }
  }
  sparse.end_row(next);
}

/// How many more units have changed than are on.
std::ptrdiff_t excess_changes(std::span<const std::uint64_t> now, std::span<const std::uint64_t> before) {
  return count_ones(now, before.data()) - count_ones(now, nullptr);
}

class BoltzmannChains final : public Chains {
 public:
  /// No base means that v is clamped.
  BoltzmannChains(const Tables& tables, const Table* base, States start, std::vector<Stream> streams)
      : tables_(tables),
        network_(tables.network()),
        lowest_(network_.directed),
        base_(base),
        streams_(std::move(streams)),
        lengths_(lengths_of(network_, start[0])),
        layers_(network_.depth() + 1) {
    for (std::size_t layer = lowest_; layer < layers_.size(); ++layer) {
      LayerState& state = layers_[layer];
      state.bits = Words(rows(), network_.is_counts(layer) ? 0 : words_for(network_.sizes[layer]));
      if (!is_clamped(layer)) state.input = Table(rows(), network_.sizes[layer]);
      if (layer > lowest_) state.seen_below = layers_[layer - 1].bits;
      if (layer > lowest_) layers_[layer - 1].seen_above = state.bits;
    }
    if (network_.is_counts(0)) scratch_ = Table(1, network_.sizes[0]);
    take_start(start);
  }

  void sweep(std::span<const double> at, Order /*order*/) override {
    draw_alternate_layers(lowest_ + 1, at);
    draw_alternate_layers(base_ != nullptr ? lowest_ : 2, at);
  }

  void add_log_ratio(std::span<const double> from, std::span<const double> to,
                     std::span<double> log_weights) override {
    for (std::size_t layer = lowest_; layer < layers_.size(); ++layer) {
      if (is_odd(layer)) update_input(layer);
      for (std::size_t row = 0; row < rows(); ++row) {
        // The kernels see the temperatures in float, so the densities must too.
        const float before = from[row];
        const float after = to[row];
        log_weights[row] += is_odd(layer) ? softplus_change(layers_[layer].input[row], before, after)
                                          : (double{after} - before) *
                                                bias_term(layer, row, layer == lowest_ ? base_ : nullptr);
      }
    }
  }

  std::optional<std::vector<double>> log_densities() override {
    std::vector<double> logs(rows());
    for (std::size_t layer = lowest_; layer < layers_.size(); ++layer) {
      if (is_odd(layer)) update_input(layer);
      for (std::size_t row = 0; row < rows(); ++row) {
        logs[row] +=
            is_odd(layer) ? softplus_change(layers_[layer].input[row], 0, 1) : bias_term(layer, row, nullptr);
      }
    }
    return logs;
  }

  States states() override {
    draw_alternate_layers(lowest_ + 1, std::vector<double>(rows(), 1));
    States states = unset_states();
    for (std::size_t layer = lowest_; layer < layers_.size(); ++layer) states[layer] = values(layer);
    tables_.draw_downward(lowest_, 0, states, streams_);
    return states;
  }

  States statistics() override {
    States states = unset_states();
    for (std::size_t layer = lowest_; layer < layers_.size(); ++layer) {
      if (is_odd(layer)) update_input(layer);
      states[layer] = is_odd(layer) ? means_of(layers_[layer].input) : values(layer);
    }
    return states;
  }

 private:
  struct LayerState {
    Words bits;
    /// The layer's logits at t = 1, and its neighbours as they were when those were computed.
    Table input;
    Words seen_below;
    Words seen_above;
    bool stale = true;
    std::size_t updates = 0;
  };

  std::size_t rows() const { return streams_.size(); }
  bool is_odd(std::size_t layer) const { return (layer - lowest_) % 2 == 1; }
  bool is_clamped(std::size_t layer) const { return layer == 0 && base_ == nullptr; }
  States unset_states() const {
    return States::clamped(Unset{std::vector<std::uint64_t>(rows())}, layers_.size());
  }

  void take_start(States& start) {
    const bool from_data = base_ != nullptr && !start[0].is<Unset>();
    const std::size_t last_even = network_.depth() - (is_odd(network_.depth()) ? 1 : 0);
    for (std::size_t layer = 1; from_data && layer <= last_even; ++layer) {
      if (start[layer].is<Unset>()) start[layer] = tables_.draw_upward(layer, start, streams_);
    }
    const std::vector<double> at_base(rows());
    for (std::size_t layer = lowest_; layer <= last_even; layer += 2) {
      if (start[layer].is<Unset>()) {
        set_to_zero(layers_[layer].input);
        draw_layer(layer, at_base);
      } else if (network_.is_counts(layer)) {
        to_sparse(start[layer], tokens_);
      } else {
        pack(start[layer], layers_[layer].bits);
      }
    }
  }

  /// Means are drawn from.
  void pack(const LayerStates& layer, Words& words) {
    const Bits drawn = layer.is<Bits>() ? Bits() : draw_from_means(layer.as<Means>(), streams_);
    const Bits& bits = layer.is<Bits>() ? layer.as<Bits>() : drawn;
    for (std::size_t row = 0; row < rows(); ++row) {
      for (std::size_t i = 0; i < words.columns(); ++i) words[row][i] = pack_bits(bits[row].subspan(64 * i));
    }
  }

  LayerStates values(std::size_t layer) const {
    if (network_.is_counts(layer)) {
      Counts counts(network_.sizes[0]);
      for (std::size_t row = 0; row < rows(); ++row) push_tokens(tokens_[row], counts);
      return counts;
    }
    Bits bits(rows(), network_.sizes[layer]);
    for (std::size_t row = 0; row < rows(); ++row) unpack_bits(layers_[layer].bits[row].data(), bits[row]);
    return bits;
  }

  /// (b - base).x for an even layer.
  double bias_term(std::size_t layer, std::size_t row, const Table* base_logits) const {
    const float* bias = tables_.bias(layer)[0].data();
    const float* base = base_logits != nullptr ? (*base_logits)[0].data() : nullptr;
    const auto slope = [&](std::size_t unit) {
      return double{bias[unit]} - (base != nullptr ? base[unit] : 0);
    };
    double sum = 0;
    if (network_.is_counts(layer)) {
      for (const auto [word, count] : tokens_[row]) sum += count * slope(word);
    }
    const auto words = layers_[layer].bits[row];
    for (std::size_t i = 0; i < words.size(); ++i) {
      for (std::uint64_t on = words[i]; on != 0; on &= on - 1) sum += slope(64 * i + std::countr_zero(on));
    }
    return sum;
  }

  /// Few units change from one sweep to the next, so adding their rows of W is usually cheaper than adding
  /// the rows of all that are on. Each chain takes the cheaper way.
  void update_input(std::size_t layer) {
    LayerState& state = layers_[layer];
    if (!std::exchange(state.stale, false)) return;
    const bool above = layer < network_.depth();
    const bool below_tokens = layer > lowest_ && network_.is_counts(layer - 1);
    const bool below_bits = layer > lowest_ && !below_tokens;
    const bool rebuild_all = state.updates++ % kUpdatesPerRebuild == 0 || below_tokens;
    for (std::size_t row = 0; row < rows(); ++row) {
      if (!rebuild_all &&
          (below_bits ? excess_changes(layers_[layer - 1].bits[row], state.seen_below[row]) : 0) +
                  (above ? excess_changes(layers_[layer + 1].bits[row], state.seen_above[row]) : 0) <
              0) {
        continue;
      }
      const float scale = network_.scales_bias(layer) ? lengths_[row] : 1;
      std::ranges::transform(tables_.bias(layer)[0], state.input[row].begin(),
                             [scale](float b) { return scale * b; });
      if (below_bits) std::ranges::fill(state.seen_below[row], 0);
      if (above) std::ranges::fill(state.seen_above[row], 0);
    }
    if (below_tokens) add_product(tokens_, tables_.upward(layer), state.input);
    if (below_bits) follow(layers_[layer - 1].bits, state.seen_below, tables_.upward(layer), state.input);
    if (above) follow(layers_[layer + 1].bits, state.seen_above, tables_.downward(layer + 1), state.input);
  }

  void follow(const Words& now, Words& seen, const Table& weights, Table& input) {
    changes_.clear();
    for (std::size_t row = 0; row < rows(); ++row) push_changes(now[row], seen[row], changes_);
    add_product(changes_, weights, input);
    seen = now;
  }

  void draw_layer(std::size_t layer, std::span<const double> at) {
    LayerState& state = layers_[layer];
    const float* base = layer == lowest_ ? (*base_)[0].data() : nullptr;
    if (network_.is_counts(layer)) tokens_.clear();
    for (std::size_t row = 0; row < rows(); ++row) {
      const Tempered logits{state.input[row], static_cast<float>(at[row]), base};
      if (network_.is_counts(layer)) {
        Term* tokens = tokens_.begin_row(lengths_[row]);
        draw_tokens(logits, lengths_[row], streams_[row], scratch_[0], tokens);
        tokens_.end_row(tokens + lengths_[row]);
      } else {
        draw_bits(logits, streams_[row], state.bits[row].data());
      }
    }
    if (layer > lowest_) layers_[layer - 1].stale = true;
    if (layer < network_.depth()) layers_[layer + 1].stale = true;
  }

  void draw_alternate_layers(std::size_t first, std::span<const double> at) {
    for (std::size_t layer = first; layer < layers_.size(); layer += 2) {
      update_input(layer);
      draw_layer(layer, at);
    }
  }

  const Tables& tables_;
  const Network& network_;
  std::size_t lowest_;
  const Table* base_;
  std::vector<Stream> streams_;
  std::vector<std::uint64_t> lengths_;
  std::vector<LayerState> layers_;
  /// The visible layer, if it is of counts.
  SparseRows tokens_;
  SparseRows changes_;
  Table scratch_;
};

class BoltzmannPath : public Path {
 public:
  explicit BoltzmannPath(const Tables& tables) : tables_(tables) {
    // Builds the tables now, on all threads, rather than inside one thread's chains.
    for (std::size_t link = network().directed + 1; link <= network().depth(); ++link) tables.upward(link);
  }

 protected:
  const Network& network() const { return tables_.network(); }
  double log_hidden_states() const { return network().units_above(network().directed) * std::numbers::ln2; }

  const Tables& tables_;
};

class ClampedPath final : public BoltzmannPath {
 public:
  using BoltzmannPath::BoltzmannPath;

  std::unique_ptr<Chains> chains(States start, std::vector<Stream> streams) const override {
    return std::make_unique<BoltzmannChains>(tables_, nullptr, std::move(start), std::move(streams));
  }
  double log_base(const Examples& /*examples*/, std::size_t /*row*/) const override {
    return log_hidden_states();
  }
  double point(double fraction, double /*stop*/) const override { return fraction * fraction; }
  std::optional<std::vector<double>> log_sums(const Examples& examples) const override {
    if (network().depth() > 1) return std::nullopt;
    return rbm_log_marginals(network(), examples);
  }
};

class FreePath final : public BoltzmannPath {
 public:
  FreePath(const Tables& tables, const std::vector<double>& base_logits, std::string base_name)
      : BoltzmannPath(tables),
        base_(1, base_logits.size(), base_logits.data()),
        base_name_(std::move(base_name)) {}

  std::unique_ptr<Chains> chains(States start, std::vector<Stream> streams) const override {
    return std::make_unique<BoltzmannChains>(tables_, &base_, std::move(start), std::move(streams));
  }
  double log_base(const Examples& examples, std::size_t row) const override {
    LogSum tokens;
    double units = 0;
    for (const float logit : base_[0]) {
      tokens.add(logit);
      units += softplus(logit);
    }
    return log_hidden_states() +
           (network().is_counts(network().directed) ? examples.total(row) * tokens.value() : units);
  }
  std::string base_name() const override { return base_name_; }

 private:
  Table base_;
  std::string base_name_;
};

}  // namespace

std::unique_ptr<Path> clamped_boltzmann_path(const Tables& tables) {
  return std::make_unique<ClampedPath>(tables);
}

std::unique_ptr<Path> free_boltzmann_path(const Tables& tables, const std::vector<double>& base_logits,
                                          std::string base_name) {
  return std::make_unique<FreePath>(tables, base_logits, std::move(base_name));
}

}  // namespace schatten::layers
