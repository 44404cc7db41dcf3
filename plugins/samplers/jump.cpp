// Persistent chains that can also jump between modes, for data that falls into clusters. Before its sweeps,
// each chain proposes hidden states x' from q, a mixture of the batch's posteriors and the scouts' states,
// and takes them with probability
//     min(1, f(x') q(x) / (f(x) q(x'))),
// where f has the visible units summed out. So the chains share themselves among the clusters as the model
// does, where those of pcd stay in the one they began in. Past about 50 hidden units few jumps are accepted.
//
//     {"plugin": "jump", "jumps": 8}

#include <atomic>

#include <schatten/core/draws.hpp>
#include <schatten/core/plugin.hpp>
#include <schatten/numerics/logs.hpp>
#include <schatten/toolkit/scouts.hpp>

namespace schatten {
namespace {

constexpr std::size_t kMostComponents = 300;

/// An even mixture of independent units.
class Proposal {
 public:
  explicit Proposal(Means means) : means_(std::move(means)) {
    // A chain can only leave a point that q reaches. This puts about one unit of each draw out of place.
    const float margin = std::min(0.1F, 1.0F / means_.columns());
    for (float& mean : means_.values()) mean = std::clamp(mean, margin, 1 - margin);
    const arma::mat columns = to_columns(means_);
    logits_ = arma::log(columns / (1 - columns));
    all_off_ = arma::sum(arma::log1p(-columns)).t();
  }

  Bits draw(std::span<Stream> streams) const {
    std::vector<std::size_t> components;
    for (Stream& stream : streams) components.push_back(stream.below(means_.rows()));
    return draw_from_means(means_.select(components), streams);
  }

  /// Less a constant.
  std::vector<double> log_probabilities(const Bits& points) const {
    arma::mat terms = logits_.t() * to_columns(points);
    terms.each_col() += all_off_;
    std::vector<double> logs;
    for (std::size_t row = 0; row < points.rows(); ++row)
      logs.push_back(log_sum_exp({terms.colptr(row), terms.n_rows}));
    return logs;
  }

 private:
  Means means_;
  arma::mat logits_;
  arma::vec all_off_;
};

class Jump final : public ScoutedSampler {
 public:
  static Description describe() {
    std::vector<Option> all = options(2, 25, 0);
    all.push_back(Option::integer("jumps", "Jumps that each chain tries in an update")
                      .at_least(1)
                      .by_default(std::int64_t{8}));
    return {.name = "jump",
            .summary = "Persistent chains that jump between the data's clusters",
            .options = all,
            .any_units = true};
  }

  Jump(const Options& options, const SamplerContext& context)
      : ScoutedSampler(options, context), seed_(context.seed), jumps_(options.integer("jumps")) {}

  void check(const BoundModel& bound, Phase phase) const override {
    ScoutedSampler::check(bound, phase);
    require<Landscape>(bound);
  }

  States sample_model(const BoundModel& bound, const Batch& batch, const States& posterior) override {
    if (pool.states().rows() > 0) {
      const auto landscape = require<Landscape>(bound);
      const Stream picks(seed_, "components", batch.position);
      LayerStates components =
          landscape->join(posterior.select(random_subset(posterior.rows(), kMostComponents, picks)));
      if (scouts.states().rows() > 0) components.append(landscape->join(scouts.states()));
      const Proposal proposal(components.as<Means>());
      accepted_ = 0;
      tried_ = pool.states().rows() * jumps_;
      pool.states() = in_blocks(
          pool.states().rows(), {seed_, fmt::format("jumps {}", batch.position)}, [&](const RowBlock& block) {
            return jump(*landscape, proposal, pool.states().slice(block.begin, block.end), block.streams);
          });
    }
    States statistics = pool.advance(bound, batch, [](Chains& chains, Ladders& ladders) {
      chains.sweep(ladders.betas(), Order::forward);
    });
    scouts.join(bound, pool.states(), batch.position, statistics);
    return statistics;
  }

  LoggedNumbers logged() const override {
    if (tried_ == 0) return {};
    return {{"accepted", 1.0 * accepted_ / tried_}};
  }

 private:
  States jump(const Landscape& landscape, const Proposal& proposal, const States& chains,
              std::vector<Stream> streams) {
    std::vector<std::uint64_t> lengths;
    for (std::size_t row = 0; row < chains.rows(); ++row) lengths.push_back(length_of(chains[0], row));
    // log f - log q
    const auto log_ratios = [&](const Bits& points) {
      const std::vector<Height> heights = landscape.walkers(points, streams)->heights();
      std::vector<double> logs = proposal.log_probabilities(points);
      for (std::size_t row = 0; row < logs.size(); ++row)
        logs[row] = heights[row].at(lengths[row]) - logs[row];
      return logs;
    };
    Bits points = converted<std::uint8_t>(landscape.join(chains));
    std::vector<double> here = log_ratios(points);
    for (std::size_t tried = 0; tried < jumps_; ++tried) {
      const Bits proposed = proposal.draw(streams);
      const std::vector<double> there = log_ratios(proposed);
      for (std::size_t row = 0; row < points.rows(); ++row) {
        if (!(std::log(streams[row].uniform()) < there[row] - here[row])) continue;
        std::ranges::copy(proposed[row], points[row].begin());
        here[row] = there[row];
        ++accepted_;
      }
    }
    return landscape.states_at(points, lengths, streams);
  }

  std::uint64_t seed_;
  std::size_t jumps_;
  /// In the last update.
  std::size_t tried_ = 0;
  std::atomic<std::size_t> accepted_ = 0;
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Jump)
