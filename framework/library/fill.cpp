// The unobserved cells given the rest: by listing their values or the hidden states where those are few, and
// otherwise by chains.

#include <atomic>
#include <utility>

#include <schatten/core/draws.hpp>
#include <schatten/core/units.hpp>
#include <schatten/host/machine.hpp>
#include <schatten/library/checks.hpp>
#include <schatten/numerics/parallel.hpp>

namespace schatten {
namespace {

constexpr double kMostCompletions = 256;
constexpr std::size_t kMostEnumeratedUnits = 12;

/// Ways to complete one example, with their probabilities.
struct Completions {  // NOLINT(bugprone-exception-escape): Armadillo's moves may allocate
  LayerStates visible;
  arma::vec chances;
};

LayerStates unmarked(const LayerStates& layer) { return {layer.storage(), layer.units()}; }

class Filler {
 public:
  Filler(const StoredModel& stored, const Examples& examples, const FillRequest& request)
      : request_(request),
        bound_(stored.model->bind(stored.parameters)),
        path_(require<GibbsChains>(*bound_)->clamped()),
        enumeration_(require<Enumeration>(*bound_)),
        starts_(kind_of(examples.units()).column_starts(examples.columns())) {
    lists_values_ = examples.is<Bits>() && has_exact_posterior(*bound_, unmarked(examples.slice(0, 1)));
    for (std::size_t row = 0; lists_values_ && row < examples.rows(); ++row) {
      double count = 1;
      for (const std::size_t column : open_columns(examples, row)) count *= values_of(examples, column);
      lists_values_ = count <= kMostCompletions;
    }
    lists_states_ = !request.draws && hidden_units(*stored.model) <= kMostEnumeratedUnits;
  }

  bool is_exact() const { return lists_values_ || lists_states_; }

  LayerStates fill(const Examples& some, std::size_t position) const {
    const std::size_t draws = request_.draws.value_or(1);
    std::vector<Stream> streams =
        Stream(request_.seed, "fill", position * draws).successive(some.rows() * draws);
    if (!is_exact()) return by_chains(repeat_rows({{some}}, draws)[0], std::move(streams));
    LayerStates filled;
    const std::vector<Completions> listed = lists_values_ ? listed_values(some) : listed_states(some);
    for (std::size_t row = 0; row < some.rows(); ++row) {
      const Completions& all = listed[row];
      if (!request_.draws) {
        const arma::vec mean = to_columns(all.visible) * all.chances;
        filled.append(ExactMeans(mean.n_elem, std::vector<double>(mean.begin(), mean.end())));
        continue;
      }
      const arma::vec running = arma::cumsum(all.chances);
      for (Stream& stream : std::span(streams).subspan(row * draws, draws)) {
        const std::size_t chosen =
            std::lower_bound(running.begin(), running.end() - 1, stream.uniform()) - running.begin();
        filled.append(all.visible.slice(chosen, chosen + 1));
      }
    }
    return filled;
  }

 private:
  std::vector<std::size_t> open_columns(const Examples& examples, std::size_t row) const {
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; examples.has_unobserved() && column + 1 < starts_.size(); ++column) {
      if (examples.unobserved()[row][starts_[column]] != 0) columns.push_back(column);
    }
    return columns;
  }

  std::size_t values_of(const Examples& examples, std::size_t column) const {
    return examples.units() == Units::binary ? 2 : starts_[column + 1] - starts_[column];
  }

  Examples completions_of(const Examples& examples, std::size_t row) const {
    States all{{unmarked(examples.slice(row, row + 1))}};
    for (const std::size_t column : open_columns(examples, row)) {
      const std::size_t count = values_of(examples, column);
      // A bit's first value has no unit.
      const std::size_t implied = count - (starts_[column + 1] - starts_[column]);
      all = repeat_rows(all, count);
      for (std::size_t i = 0; i < all.rows(); ++i) {
        if (i % count >= implied) all[0].as<Bits>()[i][starts_[column] + i % count - implied] = 1;
      }
    }
    return all[0];
  }

  /// All in one sum, which has a cost of its own for each call.
  std::vector<Completions> listed_values(const Examples& examples) const {
    std::vector<Completions> listed;
    Examples all;
    for (std::size_t row = 0; row < examples.rows(); ++row) {
      listed.push_back({completions_of(examples, row)});
      all.append(listed.back().visible);
    }
    const std::vector<double> sums = enumeration_->log_sums(all, Phase::posterior, {});
    for (std::size_t first = 0; Completions & own : listed) {
      const arma::vec logs(&sums[first], own.visible.rows());
      own.chances = arma::normalise(arma::exp(logs - logs.max()), 1);
      first += logs.n_elem;
    }
    return listed;
  }

  std::vector<Completions> listed_states(const Examples& examples) const {
    std::vector<Completions> listed;
    for (std::size_t row = 0; row < examples.rows(); ++row) {
      const States states = enumeration_->states(examples.slice(row, row + 1), Phase::posterior);
      listed.push_back({states[0], arma::normalise(weights_of(states), 1)});
    }
    return listed;
  }

  /// They anneal for half of the sweeps.
  LayerStates by_chains(const Examples& examples, std::vector<Stream> streams) const {
    const auto chains =
        path_->chains(States::clamped(examples, bound_->model().layers().size()), std::move(streams));
    const std::size_t half = request_.sweeps / 2;
    ExactMeans means(examples.rows(), examples.columns());
    for (std::size_t sweep = 1; sweep <= request_.sweeps; ++sweep) {
      chains->sweep(std::vector(examples.rows(), std::min(1.0, 1.0 * sweep / half)), Order::forward);
      if (request_.draws || sweep <= half) continue;
      const States states = chains->statistics();
      for (std::size_t row = 0; row < means.rows(); ++row) states[0].add_row_to(row, 1, means[row]);
    }
    if (request_.draws) return unmarked(chains->states()[0]);
    for (double& mean : means.values()) mean /= request_.sweeps - half;
    return means;
  }

  const FillRequest& request_;
  std::unique_ptr<BoundModel> bound_;
  std::unique_ptr<Path> path_;
  std::unique_ptr<Enumeration> enumeration_;
  std::vector<std::size_t> starts_;
  bool lists_values_;
  bool lists_states_;
};

}  // namespace

Filled Host::fill(const StoredModel& model, const Examples& examples, const FillRequest& request) const {
  const BusyScope busy(listener());
  if (request.draws == 0 || request.sweeps < 2)
    throw InputError("filling needs at least 1 draw, and at least 2 sweeps");
  check_examples(examples, model);
  check_parameters(model.parameters, model.model->blocks());
  const std::size_t draws = request.draws.value_or(1);
  check_fits_in_memory(32.0 * examples.rows() * examples.columns() * draws, "these rows",
                       "fill fewer, or lower --draws");
  const Filler filler(model, examples, request);
  const std::size_t piece = std::max<std::size_t>(1, kRowsPerBlock / draws);
  std::vector<LayerStates> parts((examples.rows() + piece - 1) / piece);
  std::atomic<std::size_t> done = 0;
  parallel_for(examples.rows(), piece, [&](std::size_t begin, std::size_t end) {
    throw_if_stopped(settings_.stop);
    parts[begin / piece] = filler.fill(examples.slice(begin, end), begin);
    listener().progress("filling", 1.0 * (done += end - begin) / examples.rows(), 0);
  });
  Filled filled{{}, filler.is_exact()};
  for (LayerStates& part : parts) filled.visible.append(std::exchange(part, {}));
  return filled;
}

}  // namespace schatten
