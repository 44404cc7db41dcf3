#include <schatten/toolkit/strata.hpp>

#include <numeric>
#include <ranges>

#include <schatten/core/draws.hpp>
#include <schatten/numerics/logs.hpp>
#include <schatten/numerics/parallel.hpp>

namespace schatten {
namespace {

/// The fewest chains that give a variance.
constexpr std::size_t kFewestChains = 2;
/// Lighter points change no mode's share.
constexpr double kLeastLogShare = -12;

/// The bases q_z, the data's first.
class Strata {
 public:
  Strata(const Modes& modes, std::size_t chains) : known_(modes.points), means_(0, modes.data_mean.size()) {
    const std::size_t count = std::min(modes.means.rows(), std::max<std::size_t>(1, chains / 4));
    // A base must reach every point. This leaves about half a unit of each draw out of place.
    const float margin = std::min(0.05F, 0.5F / means_.columns());
    means_.push_back(modes.data_mean);
    for (std::size_t mode = 0; mode < count; ++mode) means_.push_back(modes.means[mode]);
    for (float& mean : means_[0]) mean = std::clamp(mean, 0.05F, 0.95F);
    for (float& mean : means_.values()) mean = std::clamp(mean, margin, 1 - margin);
    logits_ = means_;
    for (float& value : logits_.values()) value = std::log(value / (1 - value));
    for (std::size_t z = 0; z <= count; ++z) {
      double sum = 0;
      for (const float logit : logits_[z]) sum += softplus(logit);
      log_normalizers_.push_back(sum);
    }
    allot(std::span(modes.log_shares).first(count), chains);
  }

  std::size_t size() const { return means_.rows(); }
  /// Each chain's stratum, ascending.
  const std::vector<std::size_t>& of_chains() const { return of_chains_; }
  const Means& means() const { return means_; }
  const Rows<float>& logits() const { return logits_; }

  double log_base(std::size_t z, std::span<const std::uint8_t> point) const {
    return std::transform_reduce(point.begin(), point.end(), logits_[z].begin(), -log_normalizers_[z]);
  }
  bool is_known(std::span<const std::uint8_t> point) const {
    return std::ranges::binary_search(std::views::iota(std::size_t{0}, known_.rows()), point,
                                      std::ranges::lexicographical_compare,
                                      [&](std::size_t row) { return known_[row]; });
  }
  double log_responsibility(std::size_t z, std::span<const std::uint8_t> point) const {
    LogSum all;
    for (std::size_t other = 0; other < size(); ++other) all.add(log_base(other, point));
    return log_base(z, point) - all.value();
  }

 private:
  /// Beyond the fewest, the data's stratum gets a fifth of the chains, and the modes get theirs by a
  /// flattened share, since the search's masses are only good to a few nats.
  void allot(std::span<const double> log_shares, std::size_t chains) {
    std::vector<double> weights{0};
    for (const double log_share : log_shares) weights.push_back(std::exp(log_share / 3));
    weights[0] = std::max(std::accumulate(weights.begin(), weights.end(), 0.0) / 4, 1e-9);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    const std::size_t spare = chains - std::min(chains, kFewestChains * size());
    double passed = 0;
    for (std::size_t z = 0; z < size(); ++z) {
      passed += weights[z];
      of_chains_.resize(kFewestChains * (z + 1) + std::llround(spare * passed / total), z);
    }
  }

  const Bits& known_;
  Means means_;
  Rows<float> logits_;
  std::vector<double> log_normalizers_;
  std::vector<std::size_t> of_chains_;
};

/// One block of chains.
class StratifiedChains {
 public:
  StratifiedChains(const Landscape& landscape, const Strata& strata, std::span<const std::size_t> own,
                   std::vector<Stream> streams, double longest, StepCounter& counter)
      : strata_(strata),
        own_(own),
        lengths_(own.size(), longest),
        log_weights_(own.size()),
        counter_(counter) {
    const Bits start = draw_from_means(strata.means().select(own), streams);
    walkers_ = landscape.walkers(start, std::move(streams));
  }

  /// Along q_z^(1 - t) f^t. The steps start small, since log f may vary far more than log q_z.
  void leave_bases(std::size_t steps) {
    const double stretch = 20 * lengths_[0];
    const Rows<float> logits = strata_.logits().select(own_);
    Rows<float> fields = logits;
    double t = 0;
    for (std::size_t step = 1; step <= steps; ++step) {
      const double next = step == steps ? 1 : std::expm1(std::log1p(stretch) * step / steps) / stretch;
      const Bits points = walkers_->points();
      const std::vector<Height> heights = walkers_->heights();
      for (std::size_t row = 0; row < own_.size(); ++row) {
        log_weights_[row] +=
            (next - t) * (heights[row].at(lengths_[0]) - strata_.log_base(own_[row], points[row]));
      }
      t = next;
      std::ranges::transform(logits.values(), fields.values().begin(),
                             [&](float logit) { return (1 - t) * logit; });
      sweep(&fields, t);
    }
  }

  /// Appends log(w r) for each chain at the present length. A chain may wander among neighbouring strata, so
  /// r is averaged over some sweeps.
  void record_after(std::size_t sweeps, std::vector<double>& terms) {
    std::vector<LogSum> sums(own_.size());
    for (std::size_t done = 0; done < sweeps; ++done) {
      sweep(nullptr, 1);
      const std::vector<double> logs = log_responsibilities();
      for (std::size_t row = 0; row < own_.size(); ++row) sums[row].add(logs[row]);
    }
    for (std::size_t row = 0; row < own_.size(); ++row) {
      terms.push_back(log_weights_[row] + sums[row].value() - std::log(sweeps));
    }
  }

  /// The same at each of the descending `stops`, in even steps of the log of the length.
  void shorten(std::span<const double> stops, std::size_t steps, std::vector<double>& terms) {
    const double longest = lengths_[0];
    auto stop = stops.begin();
    for (std::size_t step = 1; step <= steps; ++step) {
      const double next =
          step == steps ? stops.back() : longest * std::pow(stops.back() / longest, 1.0 * step / steps);
      const std::vector<Height> heights = walkers_->heights();
      const auto log_weight = [&](std::size_t row, double length) {
        return log_weights_[row] + (length - lengths_[0]) * heights[row].per_token;
      };
      for (std::vector<double> logs; stop != stops.end() && *stop >= next; ++stop) {
        if (logs.empty()) logs = log_responsibilities();
        for (std::size_t row = 0; row < own_.size(); ++row)
          terms.push_back(log_weight(row, *stop) + logs[row]);
      }
      for (std::size_t row = 0; row < own_.size(); ++row) log_weights_[row] = log_weight(row, next);
      std::ranges::fill(lengths_, next);
      sweep(nullptr, 1);
    }
  }

  Bits points() const { return walkers_->points(); }

 private:
  void sweep(const Rows<float>* fields, double beta) {
    walkers_->sweep(fields, beta, lengths_);
    counter_.add(1);
  }

  std::vector<double> log_responsibilities() const {
    const Bits points = walkers_->points();
    std::vector<double> logs;
    for (std::size_t row = 0; row < own_.size(); ++row)
      logs.push_back(strata_.is_known(points[row]) ? -HUGE_VAL
                                                   : strata_.log_responsibility(own_[row], points[row]));
    return logs;
  }

  const Strata& strata_;
  std::span<const std::size_t> own_;
  std::vector<double> lengths_;
  std::vector<double> log_weights_;
  StepCounter& counter_;
  std::unique_ptr<Walkers> walkers_;
};

/// Z at one length, from each chain's log(w r) and the log of the known points' sum.
struct StratifiedSum {  // NOLINT(bugprone-exception-escape): Armadillo's moves may allocate
  StratifiedSum(const Strata& strata, std::span<const double> terms, double log_known) {
    // Each chain's share of Z, without the known points.
    arma::vec parts(terms.size());
    const auto& of_chains = strata.of_chains();
    const auto chains_of = [&](std::size_t z) { return std::ranges::equal_range(of_chains, z); };
    for (std::size_t chain = 0; chain < terms.size(); ++chain) {
      parts[chain] = terms[chain] - std::log(chains_of(of_chains[chain]).size());
    }
    log_z = log_sum_exp(std::array{log_known, log_sum_exp(std::span(parts.begin(), parts.end()))});
    parts = arma::exp(parts - log_z);
    effective_sample_size = std::min<double>(1 / arma::dot(parts, parts), terms.size());
    deviations = parts;
    for (std::size_t z = 0; z < strata.size(); ++z) {
      const double count = chains_of(z).size();
      const std::size_t first = chains_of(z).begin() - of_chains.begin();
      auto own = deviations.subvec(first, arma::size(chains_of(z).size(), 1));
      shares.push_back(arma::accu(own));
      own = (own - shares.back() / count) * std::sqrt(count / (count - 1));
    }
  }

  double log_z;
  double effective_sample_size;
  /// Each stratum's share of Z, without the known points.
  std::vector<double> shares;
  /// Their squares sum to the variance of log Z.
  arma::vec deviations;
};

/// Half of all words are in longer documents. Far modes grow with length, and short documents must not hide
/// them.
std::size_t example_of_median_word(const Examples& examples) {
  arma::vec lengths(examples.rows());
  for (std::size_t row = 0; row < examples.rows(); ++row) lengths[row] = length_of(examples, row);
  const arma::uvec order = arma::stable_sort_index(lengths);
  const arma::vec words = arma::cumsum(lengths(order));
  return order[std::ranges::lower_bound(words, words.back() / 2) - words.begin()];
}

}  // namespace

StratifiedEstimate anneal_strata(const Landscape& landscape, const Modes& modes, const Examples& examples,
                                 std::size_t effort, std::size_t chains, Evaluation& evaluation) {
  // A flip of every unit costs a few block sweeps, and a base in the mode needs few steps. More steps do not
  // lessen the noise in r, so past a point further effort goes to chains as well.
  constexpr double kAmpleEffort = 1024;
  const double growth = std::sqrt(std::max(1.0, effort / kAmpleEffort));
  const auto steps = static_cast<std::size_t>(std::ceil(effort / growth / 4));
  const std::size_t last_sweeps = 4 + steps / 8;
  const Strata strata(modes, std::llround(chains * growth));
  const std::span<const std::size_t> of_chains = strata.of_chains();

  std::vector<double> stops;
  for (std::size_t row = 0; row < examples.rows(); ++row) stops.push_back(length_of(examples, row));
  std::ranges::sort(stops, std::greater());
  stops.erase(std::unique(stops.begin(), stops.end()), stops.end());

  const std::string stage = fmt::format("log Z from the modes, {} steps", effort);
  const Rows<double> terms = by_stop(
      remembered_blocks(evaluation, stage, of_chains.size(), last_sweeps + steps * (stops.size() > 1 ? 2 : 1),
                        [&](std::size_t begin, std::size_t end, StepCounter& counter) {
                          StratifiedChains block(
                              landscape, strata, of_chains.subspan(begin, end - begin),
                              Stream(evaluation.seed(), stage, begin).successive(end - begin), stops.front(),
                              counter);
                          std::vector<double> values;
                          block.leave_bases(steps);
                          block.record_after(last_sweeps, values);
                          if (stops.size() > 1) block.shorten(std::span(stops).subspan(1), steps, values);
                          return values;
                        }),
      stops.size(), of_chains.size());

  std::vector<StratifiedSum> sums;
  for (std::size_t stop = 0; stop < stops.size(); ++stop)
    sums.emplace_back(strata, terms[stop], log_sum(modes.heights, stops[stop]));
  const auto sum_for = [&](std::size_t row) -> const StratifiedSum& {
    return sums[std::ranges::lower_bound(stops, length_of(examples, row), std::greater()) - stops.begin()];
  };
  StratifiedEstimate estimate{{{.steps = effort, .chains = of_chains.size()}}};
  arma::vec mean_deviations(of_chains.size(), arma::fill::zeros);
  for (std::size_t row = 0; row < examples.rows(); ++row) {
    const StratifiedSum& sum = sum_for(row);
    estimate.logs.push_back(sum.log_z);
    estimate.errors.push_back(arma::norm(sum.deviations));
    estimate.effective_sample_size += sum.effective_sample_size / examples.rows();
    mean_deviations += sum.deviations / examples.rows();
  }
  if (mean_deviations.is_finite()) {
    estimate.variance = arma::dot(mean_deviations, mean_deviations);
    estimate.monte_carlo_error = std::sqrt(*estimate.variance);
  }
  const std::size_t typical = example_of_median_word(examples);
  std::vector<double> shares = sum_for(typical).shares;
  for (std::size_t known = 0; known < modes.points.rows(); ++known) {
    const double log_share = modes.heights[known].at(length_of(examples, typical)) - sum_for(typical).log_z;
    if (!(log_share > kLeastLogShare)) continue;
    for (std::size_t z = 0; z < shares.size(); ++z) {
      shares[z] += std::exp(log_share + strata.log_responsibility(z, modes.points[known]));
    }
  }
  estimate.shares.assign(shares.begin() + 1, shares.end());
  return estimate;
}

WeightedPoints annealed_points(const Landscape& landscape, const Modes& modes, std::size_t steps,
                               std::size_t chains, std::size_t last_sweeps, Evaluation& evaluation) {
  const Strata strata(modes, chains);
  const std::span<const std::size_t> of_chains = strata.of_chains();
  const std::size_t count = of_chains.size() * last_sweeps;
  WeightedPoints all{Bits(count, landscape.units()), std::vector<std::size_t>(count),
                     std::vector<double>(count)};
  const std::size_t blocks = (of_chains.size() + kRowsPerBlock - 1) / kRowsPerBlock;
  StepCounter counter(evaluation, "annealing from the modes", blocks * (steps + last_sweeps));
  parallel_for(of_chains.size(), kRowsPerBlock, [&](std::size_t begin, std::size_t end) {
    StratifiedChains block(landscape, strata, of_chains.subspan(begin, end - begin),
                           Stream(evaluation.seed(), "annealed points", begin).successive(end - begin), 1,
                           counter);
    block.leave_bases(steps);
    for (std::size_t sweep = 0; sweep < last_sweeps; ++sweep) {
      std::vector<double> terms;
      block.record_after(1, terms);
      const Bits points = block.points();
      for (std::size_t chain = begin; chain < end; ++chain) {
        const std::size_t row = chain * last_sweeps + sweep;
        const double draws = std::ranges::equal_range(of_chains, of_chains[chain]).size() * last_sweeps;
        std::ranges::copy(points[chain - begin], all.points[row].begin());
        all.chains[row] = chain;
        all.log_weights[row] = terms[chain - begin] - std::log(draws);
      }
    }
  });
  return all;
}

}  // namespace schatten
