#include <schatten/cpu/chains/earlier_sites.hpp>

#include <array>
#include <numeric>

#include <schatten/numerics/entrywise.hpp>

namespace schatten::cpu {
namespace {

void add_multiple(float factor, std::span<const float> from, std::span<float> to, std::size_t first = 0) {
  entrywise::wide_loop(first, to.size(), [factor, in = from.data(), out = to.data()](std::size_t i) {
    out[i] += factor * in[i];
  });
}

/// Of two rows of a Table, from this entry or a little before it.
float dot_from(std::size_t first, std::span<const float> x, std::span<const float> y) {
  const auto sums = entrywise::vectorised([&] {
    std::array<float, kPadding> lanes{};
    for (std::size_t i = first / kPadding * kPadding; i < x.size(); i += kPadding) {
      for (std::size_t k = 0; k < kPadding; ++k) lanes[k] += x.data()[i + k] * y.data()[i + k];
    }
    return lanes;
  });
  return std::reduce(sums.begin(), sums.end());
}

/// A site's new values, with the logits beta times its own.
std::span<const double> drawn_site(const UnitKind& kind, std::span<const float> logits, std::size_t begin,
                                   std::size_t end, double beta, Stream& stream, std::vector<double>& room) {
  room.resize(end - begin);
  for (std::size_t unit = begin; unit < end; ++unit) room[unit - begin] = beta * logits[unit];
  kind.draw_column(begin, room, stream);
  // As the layer will hold them.
  for (double& value : room) value = static_cast<float>(value);
  return room;
}

/// One row's moves of its unobserved cells.
class CellMover {
 public:
  explicit CellMover(const Tables& tables)
      : link_(tables.within()),
        kind_(tables.network().kind(0)),
        starts_(kind_.column_starts(link_.rows())),
        rows_(3, link_.rows()) {}

  template <class T>
  void sweep(std::span<const float> from_above, double beta, Order order, Stream& stream, std::span<T> v,
             std::span<std::uint8_t> marks, std::span<float> offsets) {
    if (std::ranges::count(marks, 0) == std::ssize(marks)) return;
    const std::span<float> logits = rows_[0];
    const std::span<float> values = rows_[1];
    std::ranges::copy(v, values.begin());
    std::ranges::transform(from_above, offsets, logits.begin(), std::plus());
    double normalizer = kind_.float_normalizer(logits.data(), logits.data(), 0, logits.size());
    const std::size_t sites = starts_.size() - 1;
    for (std::size_t visit = 0; visit < sites; ++visit) {
      const std::size_t site = order == Order::forward ? visit : sites - 1 - visit;
      const std::size_t begin = starts_[site];
      const std::size_t end = starts_[site + 1];
      if (marks[begin] == 0) continue;
      const bool is_first = marks[begin] != kDrawn;
      std::fill(&marks[begin], &marks[begin] + (end - begin), kDrawn);
      const std::span<const double> proposed = drawn_site(kind_, logits, begin, end, beta, stream, room_);
      if (std::ranges::equal(proposed, v.subspan(begin, end - begin))) continue;

      const auto [step, weights] = change_of_logits(begin, proposed, values);
      const double moved = kind_.float_normalizer(logits.data(), weights.data(), step, logits.size());
      const double gain = normalizer - moved + step * dot_from(end, values, weights);
      if (!is_first && !(std::log(stream.uniform()) < beta * gain)) continue;
      std::ranges::copy(proposed, v.begin() + begin);
      std::ranges::copy(proposed, values.begin() + begin);
      add_multiple(step, weights, logits, end);
      add_multiple(step, weights, offsets, end);
      normalizer = moved;
    }
  }

 private:
  /// A multiple of a row, which is zero up to the site's end.
  std::pair<float, std::span<const float>> change_of_logits(std::size_t begin,
                                                            std::span<const double> proposed,
                                                            std::span<const float> values) {
    const auto step = [&](std::size_t k) { return static_cast<float>(proposed[k] - values[begin + k]); };
    if (proposed.size() == 1) return {step(0), link_[begin]};
    const std::span<float> sum = rows_[2];
    std::ranges::fill(sum, 0.0F);
    for (std::size_t k = 0; k < proposed.size(); ++k) {
      if (step(k) != 0) add_multiple(step(k), link_[begin + k], sum, begin + proposed.size());
    }
    return {1, sum};
  }

  const Table& link_;
  const UnitKind& kind_;
  std::vector<std::size_t> starts_;
  /// The logits, the values, and room for what a proposal adds to the logits.
  Table rows_;
  std::vector<double> room_;
};

/// f = p(v)^t over the unobserved cells.
class VisibleChains final : public BeliefChains {
 public:
  VisibleChains(const Tables& tables, Examples examples, std::vector<Stream> streams)
      : tables_(tables), visible_(std::move(examples)), streams_(std::move(streams)) {
    if (std::ranges::count(visible_.unobserved().values(), 1) > 0)
      sweep(std::vector<double>(streams_.size()), Order::forward);
  }

  void sweep(std::span<const double> at, Order order) override {
    if (!visible_.has_unobserved()) return;
    prepare();
    move_unobserved(tables_, biases_, at, order, streams_, visible_, offsets_);
  }

  void add_log_ratio(std::span<const double> from, std::span<const double> to,
                     std::span<double> log_weights) override {
    prepare();
    for (std::size_t row = 0; row < log_weights.size(); ++row) {
      double log = -tables_.network().kind(0).float_normalizer(biases_[row].data(), offsets_[row].data(), 1,
                                                               offsets_.columns());
      visible_.for_each_nonzero(row, [&](std::size_t unit, double value) {
        log += value * (biases_[row][unit] + offsets_[row][unit]);
      });
      log_weights[row] += (to[row] - from[row]) * log;
    }
  }

  States states() override { return {{visible_}}; }
  void averaging_sweep(std::span<const double> /*at*/, float /*rate*/) override {}
  Means log_odds(std::size_t layer) override { throw Error("there is no hidden layer {}", layer); }

 private:
  /// Training on complete rows never needs this.
  void prepare() {
    if (offsets_.rows() > 0) return;
    offsets_ = offsets_of(tables_, visible_);
    biases_ = Table(offsets_.rows(), offsets_.columns());
    tables_.set_to_bias(0, {}, biases_);
  }

  const Tables& tables_;
  Examples visible_;
  std::vector<Stream> streams_;
  Table biases_;
  Table offsets_;
};

}  // namespace

Table offsets_of(const Tables& tables, const LayerStates& visible) {
  Table offsets(visible.rows(), visible.columns());
  set_to_zero(offsets);
  SparseRows sparse;
  to_sparse(visible, sparse);
  add_product(sparse, tables.within(), offsets);
  return offsets;
}

LayerStates draw_in_order(const Tables& tables, Table logits, std::span<Stream> streams) {
  const UnitKind& kind = tables.network().kind(0);
  const std::vector<std::size_t> starts = kind.column_starts(logits.columns());
  Reals values(logits.rows(), logits.columns());
  std::vector<double> room;
  for (std::size_t row = 0; row < logits.rows(); ++row) {
    for (std::size_t site = 0; site + 1 < starts.size(); ++site) {
      const std::size_t end = starts[site + 1];
      std::ranges::copy(drawn_site(kind, logits[row], starts[site], end, 1, streams[row], room),
                        &values[row][starts[site]]);
      for (std::size_t unit = starts[site]; unit < end; ++unit) {
        if (values[row][unit] != 0) add_multiple(values[row][unit], tables.within()[unit], logits[row], end);
      }
    }
  }
  const Units units = tables.network().units(0);
  return kind.is_bits() ? LayerStates(converted<std::uint8_t>(values), units)
                        : LayerStates(std::move(values), units);
}

void move_unobserved(const Tables& tables, const Table& from_above, std::span<const double> betas,
                     Order order, std::span<Stream> streams, Examples& examples, Table& offsets) {
  CellMover mover(tables);
  Bits marks = examples.unobserved();
  const auto sweep = [&](auto& values) {
    for (std::size_t row = 0; row < values.rows(); ++row)
      mover.sweep(from_above[row], betas[row], order, streams[row], values[row], marks[row], offsets[row]);
  };
  examples.is<Bits>() ? sweep(examples.as<Bits>()) : sweep(examples.as<Reals>());
  examples.set_unobserved(std::move(marks));
}

std::unique_ptr<BeliefChains> visible_chains(const Tables& tables, Examples examples,
                                             std::vector<Stream> streams) {
  return std::make_unique<VisibleChains>(tables, std::move(examples), std::move(streams));
}

}  // namespace schatten::cpu
