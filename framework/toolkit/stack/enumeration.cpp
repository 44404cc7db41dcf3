#include <schatten/toolkit/stack/enumeration.hpp>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include <schatten/numerics/entrywise.hpp>
#include <schatten/numerics/logs.hpp>
#include <schatten/numerics/parallel.hpp>
#include <schatten/toolkit/sites/visible_sums.hpp>
#include <schatten/toolkit/stack/energy.hpp>

namespace schatten {
namespace {

using Layers = std::vector<arma::mat>;
using Progress = std::function<void(double)>;

constexpr std::size_t kBlock = 256;
/// States lighter than this add nothing to a gradient in double.
constexpr double kLeastWeight = 1e-18;
/// An rbm's posterior has a closed form only if every cell is observed.
constexpr std::size_t kMostUnitsOverUnobserved = 20;

/// States [begin, end) of the layers above `layer`, numbered by their bits.
Layers numbered_states(const Network& network, std::size_t layer, std::uint64_t begin, std::uint64_t end) {
  Layers x(network.depth() + 1);
  std::size_t bit = 0;
  for (std::size_t l = layer + 1; l < x.size(); ++l) {
    x[l].set_size(network.sizes[l], end - begin);
    for (std::size_t unit = 0; unit < x[l].n_rows; ++unit, ++bit) {
      for (std::uint64_t state = begin; state < end; ++state) x[l](unit, state - begin) = state >> bit & 1;
    }
  }
  return x;
}

/// W1' v and c.v + log m(v) for each example.
std::pair<arma::mat, arma::rowvec> project(const Network& network, const Examples& examples) {
  const arma::mat by_unit = arma::join_rows(network.weights(1), network.bias(0)).t();
  arma::mat sums(by_unit.n_rows, examples.rows(), arma::fill::zeros);
  parallel_for(examples.rows(), kBlock, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      examples.for_each_nonzero(row, [&](std::size_t unit, double value) {
        const auto add = [value, sum = sums.colptr(row), weights = by_unit.colptr(unit)](std::size_t i) {
          sum[i] += value * weights[i];
        };
        entrywise::wide_loop(0, sums.n_rows, add);
      });
      sums(sums.n_rows - 1, row) += network.kind(0).log_measure(examples, row);
    }
  });
  return {sums.head_rows(sums.n_rows - 1), sums.tail_rows(1)};
}

/// The terms of one phase's sums: a score for each state of the enumerated layers and each "case".
/// A case is an example in the posterior phase, and a distinct length in the model phase.
class Scores {
 public:
  Scores(const Network& network, const Examples& examples, Phase phase)
      : network_(network), clamped_(phase == Phase::posterior), case_of_(examples.rows()) {
    lengths_ = exact_lengths(network, examples);
    if (clamped_) {
      std::tie(projections_, visible_terms_) = project(network, examples);
      std::iota(case_of_.begin(), case_of_.end(), 0);
      if (examples.has_unobserved()) unobserved_ = to_columns(examples.unobserved());
      return;
    }
    if (lowest() > 0) lengths_.ones();
    const arma::rowvec all = lengths_;
    lengths_ = arma::unique(all);
    for (std::size_t row = 0; row < all.n_elem; ++row) {
      case_of_[row] = std::lower_bound(lengths_.begin(), lengths_.end(), all[row]) - lengths_.begin();
    }
  }

  /// The layers above this one are enumerated.
  std::size_t lowest() const { return clamped_ ? 0 : network_.directed; }
  std::uint64_t state_count() const { return std::uint64_t{1} << network_.units_above(lowest()); }
  const arma::rowvec& lengths() const { return lengths_; }
  /// Units x cases, or empty.
  const arma::mat& unobserved() const { return unobserved_; }
  const std::vector<std::size_t>& case_of() const { return case_of_; }

  /// Calls visit(first, scores) with a states x cases matrix for each block of cases.
  template <class Visit>
  void visit_cases(const Layers& x, const Visit& visit) const {
    UpperTerms terms = upper_terms(network_, lowest(), x);
    if (!clamped_) {
      const UnitKind& kind = network_.kind(lowest());
      terms.part_for(kind) += kind.normalizers(network_.input_from_above(lowest(), x[lowest() + 1]));
    }
    const arma::mat summed_out = unobserved_.empty()
                                     ? arma::mat()
                                     : network_.kind(0).normalizer_terms(network_.input_from_above(0, x[1]));
    for (std::size_t first = 0; first < lengths_.n_elem; first += kBlock) {
      const std::size_t last = std::min<std::size_t>(first + kBlock, lengths_.n_elem) - 1;
      arma::mat scores = terms.per_token.t() * lengths_.cols(first, last);
      scores.each_col() += terms.constant.t();
      if (clamped_) {
        scores += x[1].t() * projections_.cols(first, last);
        scores.each_row() += visible_terms_.cols(first, last);
        if (!unobserved_.empty()) scores += summed_out.t() * unobserved_.cols(first, last);
      }
      visit(first, scores);
    }
  }

  /// The log of each case's sum.
  arma::rowvec log_sums(const Progress& progress) const {
    const std::uint64_t count = state_count();
    constexpr std::uint64_t kMostParts = 64;
    const std::uint64_t part_size = std::max<std::uint64_t>(kBlock, count / kMostParts);
    arma::mat parts((count + part_size - 1) / part_size, lengths_.n_elem);
    std::atomic<std::uint64_t> done = 0;
    parallel_for(count, part_size, [&](std::uint64_t part_begin, std::uint64_t part_end) {
      std::vector<LogSum> sums(lengths_.n_elem);
      for (std::uint64_t begin = part_begin; begin < part_end; begin += kBlock) {
        const std::uint64_t end = std::min(part_end, begin + kBlock);
        const Layers x = numbered_states(network_, lowest(), begin, end);
        visit_cases(x, [&](std::size_t first, const arma::mat& scores) {
          for (std::size_t i = 0; i < scores.n_cols; ++i) {
            for (const double score : std::span(scores.colptr(i), scores.n_rows)) sums[first + i].add(score);
          }
        });
        if (progress) progress(static_cast<double>(done += end - begin) / count);
      }
      for (std::size_t i = 0; i < sums.size(); ++i) parts(part_begin / part_size, i) = sums[i].value();
    });
    arma::rowvec totals(parts.n_cols);
    for (std::size_t i = 0; i < totals.n_elem; ++i) totals[i] = log_sum_exp({parts.colptr(i), parts.n_rows});
    return totals;
  }

  std::vector<double> per_example(const arma::rowvec& per_case) const {
    std::vector<double> values(case_of_.size());
    for (std::size_t row = 0; row < values.size(); ++row) values[row] = per_case[case_of_[row]];
    return values;
  }

 private:
  const Network& network_;
  bool clamped_;
  arma::rowvec lengths_;
  arma::mat projections_;
  arma::mat unobserved_;
  arma::rowvec visible_terms_;
  std::vector<std::size_t> case_of_;
};

template <class T>
Rows<T> rows_of(const arma::mat& columns) {
  return {columns.n_rows, std::vector<T>(columns.begin(), columns.end())};
}

/// The energy's gradient is linear in the lowest layer, so each enumerated state needs only one row, with
/// that layer at its mean given the state.
States weighted_states(const Network& network, const Examples& examples, Phase phase) {
  const Scores scores(network, examples, phase);
  const arma::rowvec log_sums = scores.log_sums({});
  const std::size_t lowest = scores.lowest();
  // What each case adds to the mean: the example itself, or its length.
  const arma::mat values = phase == Phase::posterior ? to_columns(examples) : arma::mat(scores.lengths());
  arma::rowvec shares(log_sums.n_elem, arma::fill::zeros);
  for (const std::size_t i : scores.case_of()) shares[i] += 1.0 / examples.rows();

  std::vector<States> blocks((scores.state_count() + kBlock - 1) / kBlock);
  parallel_for(scores.state_count(), kBlock, [&](std::uint64_t begin, std::uint64_t end) {
    Layers x = numbered_states(network, lowest, begin, end);
    arma::vec weights(end - begin, arma::fill::zeros);
    arma::mat means(values.n_rows, end - begin, arma::fill::zeros);
    scores.visit_cases(x, [&](std::size_t first, arma::mat& mass) {
      for (std::size_t i = 0; i < mass.n_cols; ++i) {
        mass.col(i) = shares[first + i] * arma::exp(mass.col(i) - log_sums[first + i]);
      }
      weights += arma::sum(mass, 1);
      means += values.cols(first, first + mass.n_cols - 1) * mass.t();
      if (scores.unobserved().empty()) return;
      means += (scores.unobserved().cols(first, first + mass.n_cols - 1) * mass.t()) %
               network.kind(0).means(network.input_from_above(0, x[1]));
    });
    // NaN weights are kept, so that they show.
    const arma::uvec kept = arma::find((weights < kLeastWeight) == 0);
    weights = weights.elem(kept);
    means = means.cols(kept);
    means.each_row() /= weights.t();
    States& block = blocks[begin / kBlock];
    block = States::clamped(Unset{std::vector<std::uint64_t>(kept.n_elem)}, x.size());
    for (std::size_t l = lowest + 1; l < x.size(); ++l) {
      x[l] = x[l].cols(kept);
      block[l] = rows_of<std::uint8_t>(x[l]);
    }
    if (phase == Phase::model) {
      means = network.kind(lowest).means(network.input_from_above(lowest, x[lowest + 1]), means);
    }
    block[lowest] = rows_of<double>(means);
    block.weights.assign(weights.begin(), weights.end());
  });

  States all = States::join(blocks);
  for (const States& block : blocks)
    all.weights.insert(all.weights.end(), block.weights.begin(), block.weights.end());
  all.exact = true;
  return all;
}

std::vector<arma::mat> means_given(const Network& network, const Examples& examples,
                                   const std::function<void()>& pause) {
  constexpr std::uint64_t kParts = 8;
  constexpr double kLeastLogMass = -36;
  const Scores scores(network, examples, Phase::posterior);
  const arma::rowvec log_sums = scores.log_sums([&](double /*fraction*/) { pause(); });
  const bool fills = examples.has_unobserved();
  Layers zeros;
  for (std::size_t l = 0; l <= network.depth(); ++l)
    zeros.emplace_back(l > 0 || fills ? network.sizes[l] : 0, examples.rows(), arma::fill::zeros);

  const std::uint64_t part_size = std::max<std::uint64_t>(kBlock, scores.state_count() / kParts);
  std::vector<Layers> parts((scores.state_count() + part_size - 1) / part_size, zeros);
  parallel_for(scores.state_count(), part_size, [&](std::uint64_t part_begin, std::uint64_t part_end) {
    Layers& sums = parts[part_begin / part_size];
    for (std::uint64_t begin = part_begin; begin < part_end; begin += kBlock) {
      pause();
      const Layers x = numbered_states(network, 0, begin, std::min(part_end, begin + kBlock));
      scores.visit_cases(x, [&](std::size_t first, arma::mat& logs) {
        const arma::span cases(first, first + logs.n_cols - 1);
        logs.each_row() -= log_sums(cases);
        const arma::uvec notable = arma::find((arma::max(logs, 1) < kLeastLogMass) == 0);
        if (notable.empty()) return;
        const arma::mat mass = arma::exp(logs.rows(notable));
        for (std::size_t l = 1; l < x.size(); ++l) sums[l].cols(cases) += x[l].cols(notable) * mass;
        if (fills)
          sums[0].cols(cases) +=
              network.kind(0).means(network.input_from_above(0, x[1].cols(notable))) * mass;
      });
    }
  });
  Layers means = std::move(zeros);
  for (const Layers& part : parts) {
    for (std::size_t l = 0; l < means.size(); ++l) means[l] += part[l];
  }
  if (fills) means[0] = to_columns(examples) + means[0] % scores.unobserved();
  return means;
}

/// D b + W' v for each example, and c.v + log m(v).
std::pair<arma::mat, arma::rowvec> rbm_hidden_logits(const Network& network, const Examples& examples) {
  auto projected = project(network, examples);
  projected.first += network.bias(1) * exact_lengths(network, examples);
  return projected;
}

class StackEnumeration final : public Enumeration {
 public:
  explicit StackEnumeration(const Network& network) : network_(network) {}

  std::size_t units(Phase phase) const override {
    if (phase == Phase::posterior) return network_.is_rbm() ? 0 : network_.units_above(0);
    return sums_lower_side() ? network_.sizes[network_.directed] : network_.units_above(network_.directed);
  }

  /// Unobserved cells undo an rbm's closed form.
  std::size_t units_for(const Examples& examples, Phase phase) const override {
    return phase == Phase::posterior && examples.has_unobserved() ? network_.units_above(0) : units(phase);
  }

  std::vector<double> log_sums(const Examples& examples, Phase phase,
                               const Progress& progress) const override {
    if (has_closed_form(examples, phase)) return rbm_log_marginals(network_, examples);
    if (phase == Phase::model && network_.normalized()) return std::vector<double>(examples.rows());
    const auto sum = [&](const Network& network) {
      const Scores scores(network, examples, phase);
      return scores.per_example(scores.log_sums(progress));
    };
    return phase == Phase::model && sums_lower_side() ? with_top_turned_over(sum) : sum(network_);
  }

  /// A state's normaliser takes an exp in double for each unit below, and all the examples share it.
  double cost(Phase phase, std::size_t examples) const override {
    return std::exp2(units(phase)) * (4 + (phase == Phase::posterior ? examples / 250.0 : 0));
  }

  States states(const Examples& examples, Phase phase) const override {
    if (has_closed_form(examples, phase)) {
      const arma::mat means = network_.kind(1).means(rbm_hidden_logits(network_, examples).first);
      return {.layers = {examples, rows_of<double>(means)}, .exact = true};
    }
    if (phase == Phase::posterior || !sums_lower_side()) return weighted_states(network_, examples, phase);
    States states =
        with_top_turned_over([&](const Network& turned) { return weighted_states(turned, examples, phase); });
    std::swap(states[0], states[1]);
    states.layers.insert(states.layers.begin(), network_.directed,
                         Unset{std::vector<std::uint64_t>(states.rows())});
    return states;
  }

  std::vector<arma::mat> posterior_means(const Examples& examples,
                                         const std::function<void()>& pause) const override {
    if (!has_closed_form(examples, Phase::posterior)) return means_given(network_, examples, pause);
    return {arma::mat(), network_.kind(1).means(rbm_hidden_logits(network_, examples).first)};
  }

 private:
  /// Throws Unsupported if units() promised one, and the sum is too long without it.
  bool has_closed_form(const Examples& examples, Phase phase) const {
    if (phase != Phase::posterior || !network_.is_rbm()) return false;
    if (examples.has_unobserved() && network_.sizes[1] > kMostUnitsOverUnobserved) {
      throw Unsupported(
          "with unobserved cells the sums take 2^{} states, and the limit is 2^{}; anneal or sample them",
          network_.sizes[1], kMostUnitsOverUnobserved);
    }
    return !examples.has_unobserved();
  }

  bool sums_lower_side() const {
    const std::size_t lower = network_.directed;
    return lower + 1 == network_.depth() && network_.kinds[lower] == network_.kinds.back() &&
           network_.sizes[lower] < network_.sizes.back();
  }

  /// Calls `use` on the top rbm with its two layers swapped.
  template <class Use>
  std::invoke_result_t<Use, const Network&> with_top_turned_over(const Use& use) const {
    const std::size_t top = network_.depth();
    const Parameters turned{network_.bias(top), network_.weights(top).t(), network_.bias(top - 1)};
    return use(Network{
        {{network_.sizes[top], network_.sizes[top - 1]}, {network_.kinds[top], network_.kinds[top - 1]}},
        turned});
  }

  const Network& network_;
};

/// Real hidden units cannot be listed, so the visible ones are.
class SumsUnderRealHidden final : public VisibleSums {
 public:
  SumsUnderRealHidden(const Model& model, const Network& network)
      : VisibleSums(model, 0), network_(network) {}

 private:
  arma::vec log_marginals(const Examples& rows) const override {
    return arma::vec(rbm_log_marginals(network_, rows));
  }
  States joint_states(Examples rows, std::vector<double> weights) const override {
    const arma::mat means = network_.kind(1).means(rbm_hidden_logits(network_, rows).first);
    return {{std::move(rows), rows_of<double>(means)}, std::move(weights)};
  }

  const Network& network_;
};

}  // namespace

std::unique_ptr<Enumeration> enumeration_under_real_hidden(const Model& model, const Network& network) {
  return std::make_unique<SumsUnderRealHidden>(model, network);
}

std::unique_ptr<Enumeration> make_enumeration(const Network& network) {
  return std::make_unique<StackEnumeration>(network);
}

States draw_by_enumeration(const Network& network, std::span<const std::uint64_t> lengths,
                           std::span<Stream> streams) {
  States states = States::clamped(Unset{{lengths.begin(), lengths.end()}}, network.depth() + 1);
  const Scores scores(network, states[0], Phase::model);
  const arma::rowvec log_sums = scores.log_sums({});
  // Each row takes the state at which its length's running probability passes its uniform.
  std::vector<double> remaining(lengths.size());
  for (std::size_t row = 0; row < remaining.size(); ++row) remaining[row] = streams[row].uniform();
  std::vector<std::uint64_t> chosen(lengths.size());
  for (std::uint64_t begin = 0; begin < scores.state_count(); begin += kBlock) {
    const std::uint64_t end = std::min(scores.state_count(), begin + kBlock);
    scores.visit_cases(
        numbered_states(network, scores.lowest(), begin, end), [&](std::size_t first, arma::mat& mass) {
          mass.each_row() -= log_sums.cols(first, first + mass.n_cols - 1);
          mass = arma::cumsum(arma::exp(mass));
          for (std::size_t row = 0; row < chosen.size(); ++row) {
            const std::size_t i = scores.case_of()[row] - first;
            if (i >= mass.n_cols || remaining[row] <= 0) continue;
            chosen[row] = begin + (std::lower_bound(mass.begin_col(i), mass.end_col(i) - 1, remaining[row]) -
                                   mass.begin_col(i));
            remaining[row] -= mass(mass.n_rows - 1, i);
          }
        });
  }
  for (const std::uint64_t state : chosen) {
    const Layers x = numbered_states(network, scores.lowest(), state, state + 1);
    for (std::size_t l = scores.lowest() + 1; l < x.size(); ++l) {
      if (states[l].is<Unset>()) states[l] = LayerStates();
      states[l].append(rows_of<std::uint8_t>(x[l]));
    }
  }
  return states;
}

std::vector<double> rbm_log_marginals(const Network& network, const Examples& examples) {
  std::vector<double> values(examples.rows());
  parallel_for(values.size(), 8 * kBlock, [&](std::size_t begin, std::size_t end) {
    const auto [logits, visible_terms] = rbm_hidden_logits(network, examples.slice(begin, end));
    const arma::rowvec part = visible_terms + network.kind(1).normalizers(logits);
    std::copy(part.begin(), part.end(), values.begin() + begin);
  });
  return values;
}

}  // namespace schatten
