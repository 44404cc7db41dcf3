#include <schatten/toolkit/annealing/posterior.hpp>

#include <ranges>

#include <schatten/numerics/logs.hpp>
#include <schatten/numerics/parallel.hpp>
#include <schatten/numerics/weighted_choice.hpp>
#include <schatten/toolkit/annealing_runs.hpp>

namespace schatten {
namespace {

/// Each round has twice the chains of the last, of twice the length.
constexpr std::size_t kFirstChains = 16;
constexpr std::size_t kFirstSweeps = 32;
constexpr std::size_t kChainsPerBlock = 32;
/// An example's sweeps times the model's weights, within the bounds that follow.
constexpr std::array kWork{0x1p26, 0x1p29, 0x1p34};
constexpr std::array kFewestSweeps{512.0, 2560.0, 50'000.0};
constexpr std::array kMostSweeps{11'000.0, 180'000.0, 3'000'000.0};
/// Standard errors of the least certain mean.
constexpr double kAimedError = 0.035;
constexpr double kAcceptedError = 0.1;
/// Twice the averaged sweeps leave 0.71 of an error that is all noise, and all of one that is due to modes.
constexpr double kErrorLeftOfNoise = 0.85;
/// In nats, beyond the noise of two estimates of one sum.
constexpr double kMoreMass = 0.3;

/// As `ais` decides it for a thousand examples.
bool enumerates(const BoundModel& bound, const Examples& examples, const PosteriorSettings& settings) {
  constexpr std::size_t kExamples = 1000;
  const auto enumeration = require<Enumeration>(bound);
  try {
    const std::size_t usual = enumeration->units(Phase::posterior);
    const std::size_t units = enumeration->units_for(examples, Phase::posterior);
    if (settings.enumerate) return units <= *settings.enumerate;
    const double cost =
        std::ldexp(enumeration->cost(Phase::posterior, kExamples), static_cast<int>(units - usual));
    return cost <= kExamples * at_effort(kFewestSweeps, Effort::normal);
  } catch (const Unsupported&) {
    return false;
  }
}

/// The annealed chains of one example.
class WeighedChains {
 public:
  WeighedChains(const BoundModel& bound, std::span<const std::unique_ptr<Path>> paths, Examples example,
                const PosteriorSettings& settings, std::size_t position)
      : paths_(paths),
        settings_(settings),
        layers_(bound.model().layers()),
        start_(States::clamped(std::move(example), layers_.size())),
        seed_(Stream(settings.seed, "posterior", position).bits()) {}

  /// It also stops, after its first two rounds, once `is_needless` says so.
  void run_until_settled(double most_sweeps, const std::function<bool()>& is_needless) {
    double spent = 0;
    for (std::size_t round = 0; round < 2 || (error_ > kAimedError && !is_needless()); ++round) {
      const std::size_t chains = kFirstChains << round;
      const std::size_t sweeps = settings_.sweeps.value_or(kFirstSweeps << round);
      spent += 1.0 * chains * sweeps;
      if (round > 0 && spent > most_sweeps) break;
      sweeps_ = sweeps;
      const std::size_t block = std::min(kChainsPerBlock, chains / paths_.size());
      for (std::size_t first = 0; first < chains; first += block)
        run_block(*paths_[first / block % paths_.size()], block);
      update_mean();
      if (round > 0 && !settings_.sweeps && !is_needless()) average_out_noise();
    }
  }

  const arma::vec& mean() const { return mean_; }
  bool is_settled() const { return error_ <= kAcceptedError; }

  /// The estimate of log f(observed).
  double log_sum() const { return log_sum_exp(log_weights_) - std::log(total_sweeps_); }

  LayerStates draws(std::size_t count) const {
    return draws_from(ends_, WeightedChoice::of_logs(log_weights_), count);
  }

  /// States that are resampled, and then run on, since several may be the same.
  LayerStates draws_from(const States& states, const WeightedChoice& choice, std::size_t count) const {
    std::vector<Stream> streams = Stream(seed_, "draws").successive(count);
    std::vector<std::size_t> picks;
    for (Stream& stream : streams) picks.push_back(choice.at(stream.uniform()));
    States start = states.select(picks);
    // A chain's end has the example already, with its draws of the cells.
    if (!start[0].has_unobserved()) start[0] = repeat_rows(start_, count)[0];
    const auto chains = paths_[0]->chains(std::move(start), std::move(streams));
    for (std::size_t sweep = 0; sweep < sweeps_; ++sweep)
      chains->sweep(std::vector(count, 1.0), Order::forward);
    const LayerStates visible = chains->states()[0];
    return {visible.storage(), visible.units()};
  }

 private:
  struct AveragedBlock {
    std::unique_ptr<Chains> chains;
    /// Its columns of averages_.
    std::size_t first;
    std::size_t count;
    std::size_t sweeps = 0;
  };

  /// Where the aim is near, going on with the same chains may reach it for far less than a new round costs.
  void average_out_noise() {
    double most_error = 2 * kAimedError;
    while (error_ > kAimedError && error_ < most_error) {
      most_error = kErrorLeftOfNoise * error_;
      for (AveragedBlock& block : blocks_) average(block, block.sweeps);
      update_mean();
    }
  }

  /// They anneal for three quarters of the sweeps, and are averaged over the rest.
  void run_block(const Path& path, std::size_t count) {
    Evaluation unseen(seed_);
    StepCounter counter(unseen, "", sweeps_);
    const std::size_t averaged = std::max<std::size_t>(1, sweeps_ / 4);
    const ChainBlock block{repeat_rows(start_, count),
                           Stream(seed_, "chains", log_weights_.size()).successive(count),
                           std::max<std::size_t>(1, sweeps_ - averaged), counter};
    auto chains = path.chains(block.start, block.streams);
    // A longer chain's weight is less noisy, so it counts for more.
    std::vector<double> log_weights(count, path.log_base(start_[0], 0) + std::log(sweeps_));
    total_sweeps_ += 1.0 * count * sweeps_;
    anneal(path, *chains, Order::forward, block, log_weights);
    log_weights_.insert(log_weights_.end(), log_weights.begin(), log_weights.end());

    AveragedBlock& annealed = blocks_.emplace_back(AveragedBlock{std::move(chains), averages_.n_cols, count});
    averages_.resize(wanted_units(), log_weights_.size());
    average(annealed, averaged);
    if (settings_.first_layer == 0) ends_.append(annealed.chains->states());
    // Chains of a stated length are not run on.
    if (settings_.sweeps) blocks_.pop_back();
  }

  /// Adds so many sweeps to the block's averages.
  void average(AveragedBlock& block, std::size_t sweeps) {
    const std::size_t total = block.sweeps + sweeps;
    averages_.cols(block.first, block.first + block.count - 1) *= 1.0 * block.sweeps / total;
    for (; block.sweeps < total; ++block.sweeps) {
      block.chains->sweep(std::vector(block.count, 1.0), Order::forward);
      const States states = block.chains->statistics();
      for (std::size_t chain = 0; chain < block.count; ++chain) {
        double* sums = averages_.colptr(block.first + chain);
        for (std::size_t layer = settings_.first_layer; layer <= settings_.last_layer;
             sums += layers_[layer++].size)
          states[layer].add_row_to(chain, 1.0 / total, {sums, layers_[layer].size});
      }
    }
  }

  std::size_t wanted_units() const {
    std::size_t units = 0;
    for (std::size_t layer = settings_.first_layer; layer <= settings_.last_layer; ++layer)
      units += layers_[layer].size;
    return units;
  }

  /// The error is the jackknife's, which shows when one chain has all the weight.
  void update_mean() {
    const arma::vec logs(log_weights_);
    const arma::vec weights = arma::normalise(arma::exp(logs - logs.max()), 1);
    mean_ = averages_ * weights;
    const arma::vec leverages = weights / arma::clamp(1 - weights, 1e-12, 1);
    arma::vec variances = arma::square(averages_.each_col() - mean_) * arma::square(leverages);
    if (settings_.first_layer == 0 && !settings_.variances.empty())
      variances.head(layers_[0].size) /= arma::vec(settings_.variances).replace(0, 1);
    error_ = weights.max() < 1 - 1e-9 ? std::sqrt(variances.max()) : INFINITY;
  }

  std::span<const std::unique_ptr<Path>> paths_;
  const PosteriorSettings& settings_;
  std::vector<Layer> layers_;
  States start_;
  std::uint64_t seed_;
  /// Of the latest round's chains.
  std::size_t sweeps_ = 0;
  double total_sweeps_ = 0;
  std::vector<AveragedBlock> blocks_;
  /// For each chain.
  std::vector<double> log_weights_;
  arma::mat averages_;
  States ends_;
  arma::vec mean_;
  double error_ = INFINITY;
};

PosteriorRows by_annealing(const BoundModel& bound, const Examples& examples,
                           const PosteriorSettings& settings, std::optional<std::size_t> draws,
                           std::size_t position, const std::function<void(std::size_t)>& progress) {
  // Any base can lead chains past a mode, so they take turns.
  const auto annealing = require<Annealing>(bound);
  std::vector<std::unique_ptr<Path>> paths;
  paths.push_back(annealing->clamped());
  if (auto plain = annealing->plain_clamped(); plain->base_name() != paths[0]->base_name())
    paths.push_back(std::move(plain));
  double weights = 0;
  for (const Block& block : bound.model().blocks()) weights += 1.0 * block.rows * block.columns;
  const Effort effort = settings.effort;
  const double most_sweeps = std::clamp(at_effort(kWork, effort) / weights, at_effort(kFewestSweeps, effort),
                                        at_effort(kMostSweeps, effort));

  const auto may_be_served = [&](std::size_t row) { return ModelDrawPool::may_serve(examples, row); };
  const bool wants_pool =
      std::ranges::any_of(std::views::iota(std::size_t{0}, examples.rows()), may_be_served);
  const ModelDrawPool* pool = wants_pool ? settings.pool() : nullptr;
  const auto reweightings =
      pool != nullptr ? pool->reweigh(examples) : std::vector<std::optional<Reweighting>>(examples.rows());

  std::vector<PosteriorRows> rows(examples.rows());
  parallel_for(rows.size(), 1, [&](std::size_t row, std::size_t end) {
    const Examples example = examples.slice(row, end);
    WeighedChains chains(bound, paths, example, settings, position + row);
    // The pool lacks a mode that is light in the model. If the example lies there, the chains find more mass.
    const std::optional<Reweighting>& pooled = reweightings[row];
    const auto pool_suffices = [&] { return pooled && chains.log_sum() < pooled->log_sum + kMoreMass; };
    chains.run_until_settled(most_sweeps, pool_suffices);
    PosteriorRows& own = rows[row];
    if (pool_suffices()) {
      for (std::size_t layer = settings.first_layer; layer <= settings.last_layer; ++layer)
        own.means = arma::join_cols(own.means, pool->means(*pooled, example, layer));
      if (draws)
        own.draws = chains.draws_from(
            pool->draws(), WeightedChoice({pooled->weights.begin(), pooled->weights.end()}), *draws);
    } else {
      own = {chains.mean(), draws ? chains.draws(*draws) : LayerStates(), false,
             chains.is_settled() ? 0U : 1U};
    }
    progress(1);
  });
  PosteriorRows all{.means = arma::mat(rows[0].means.n_rows, rows.size()), .is_exact = false};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    all.means.col(row) = rows[row].means;
    if (draws) all.draws.append(rows[row].draws);
    all.unsettled += rows[row].unsettled;
  }
  return all;
}

}  // namespace

PosteriorRows posterior_of(const BoundModel& bound, const Examples& examples,
                           const PosteriorSettings& settings, std::optional<std::size_t> draws,
                           std::size_t position, const std::function<void(std::size_t)>& progress) {
  if (!draws && enumerates(bound, examples, settings)) {
    const std::vector<arma::mat> means =
        require<Enumeration>(bound)->posterior_means(examples, [&] { progress(0); });
    const auto wanted =
        std::span(means).subspan(settings.first_layer, settings.last_layer + 1 - settings.first_layer);
    if (std::ranges::none_of(wanted, &arma::mat::empty)) {
      PosteriorRows exact;
      for (const arma::mat& layer : wanted) exact.means = arma::join_cols(exact.means, layer);
      progress(examples.rows());
      return exact;
    }
  }
  return by_annealing(bound, examples, settings, draws, position, progress);
}

}  // namespace schatten
