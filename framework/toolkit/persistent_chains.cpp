#include <schatten/toolkit/persistent_chains.hpp>

#include <numeric>

#include <schatten/core/draws.hpp>

namespace schatten {
namespace {

/// The mean length in each of `count` equal shares of the sorted documents, in random order. A chain keeps
/// its length for good, so lengths drawn at random would bias every gradient the same way.
std::vector<std::uint64_t> representative_lengths(const std::vector<std::uint64_t>& sorted, std::size_t count,
                                                  Stream stream) {
  std::vector<std::uint64_t> lengths;
  double carried = 0;
  for (const std::size_t share : random_subset(count, count, stream)) {
    const std::size_t begin = share * sorted.size() / count;
    const std::size_t end = std::max(begin + 1, (share + 1) * sorted.size() / count);
    carried += std::accumulate(sorted.begin() + begin, sorted.begin() + end, 0.0) / (end - begin);
    lengths.push_back(std::max<std::int64_t>(1, std::llround(carried)));
    carried -= lengths.back();
  }
  return lengths;
}

}  // namespace

void require_model_chains(const BoundModel& bound, const DataSummary& data) {
  if (bound.model().normalized())
    throw Unsupported("it draws the model phase, and a model with Z = 1 has none");
  require<GibbsChains>(bound)->free(data);
}

std::vector<Option> PersistentChains::options(std::int64_t sweeps) {
  return {
      Option::integer("chains", "Chains in the pool; a batch advances as many as it has examples")
          .at_least(1)
          .at_most(1e6)
          .by_default(std::int64_t{100}),
      Option::integer("sweeps", "Gibbs sweeps each time a chain is advanced").at_least(1).by_default(sweeps)};
}

PersistentChains::PersistentChains(const Options& options, const SamplerContext& context,
                                   std::vector<double> betas)
    : context_(context),
      betas_(std::move(betas)),
      chains_(options.integer("chains")),
      sweeps_(options.integer("sweeps")) {}

void PersistentChains::check(const BoundModel& bound, Phase /*phase*/) const {
  require_model_chains(bound, context_.data);
}

States PersistentChains::first_states(const Batch& batch) const {
  Examples visible;
  if (context_.data.units == Units::counts) {
    visible = Unset{representative_lengths(context_.data.lengths, chains_, {context_.seed, "chain lengths"})};
  } else {
    std::vector<std::size_t> rows(chains_);
    for (std::size_t i = 0; i < chains_; ++i) rows[i] = i % batch.examples.rows();
    visible = batch.examples.select(rows);
  }
  return repeat_rows(States::clamped(std::move(visible), context_.model.layers().size()), betas_.size());
}

/// Neighbours swap with probability min(1, f_i(x_j) f_j(x_i) / (f_i(x_i) f_j(x_j))). They swap temperatures,
/// which is the same as swapping states.
void PersistentChains::swap_neighbours(Chains& chains, std::size_t parity, std::span<std::size_t> row_at_rung,
                                       std::span<double> at, std::span<Stream> streams) const {
  const std::size_t rungs = betas_.size();
  std::vector<std::size_t> pairs;
  std::vector<double> swapped(at.begin(), at.end());
  for (std::size_t i = 0; i < at.size(); ++i) {
    if (i % rungs % 2 != parity || i % rungs + 1 == rungs) continue;
    pairs.push_back(i);
    std::swap(swapped[row_at_rung[i]], swapped[row_at_rung[i + 1]]);
  }
  std::vector<double> gains(at.size());
  chains.add_log_ratio(at, swapped, gains);
  for (const std::size_t i : pairs) {
    std::size_t& colder = row_at_rung[i];
    std::size_t& hotter = row_at_rung[i + 1];
    if (std::log(streams[i].uniform()) < gains[colder] + gains[hotter]) {
      std::swap(at[colder], at[hotter]);
      std::swap(colder, hotter);
    }
  }
}

States PersistentChains::advance_front(const Path& path, std::size_t count, std::uint64_t position) {
  const std::size_t rungs = betas_.size();
  const std::size_t block_rows = std::max<std::size_t>(1, kRowsPerBlock / rungs) * rungs;
  // The chains that wait, then each block of advanced ones.
  std::vector<States> next_pool(1 + (count * rungs + block_rows - 1) / block_rows);
  next_pool[0] = pool_.slice(count * rungs, pool_.rows());
  const auto advance_block = [&](const RowBlock& block) {
    const std::size_t rows = block.streams.size();
    const auto chains = path.chains(pool_.slice(block.begin, block.end), block.streams);
    std::vector<Stream> swap_streams =
        Stream(context_.seed, "swaps", position * rungs + block.begin).successive(rows);
    std::vector<std::size_t> row_at_rung(rows);
    std::iota(row_at_rung.begin(), row_at_rung.end(), 0);
    std::vector<double> at(rows);
    for (std::size_t row = 0; row < rows; ++row) at[row] = betas_[row % rungs];
    for (std::size_t sweep = 0; sweep < sweeps_; ++sweep) {
      chains->sweep(at, Order::forward);
      for (std::size_t parity = 0; parity < std::min<std::size_t>(2, rungs - 1); ++parity) {
        swap_neighbours(*chains, parity, row_at_rung, at, swap_streams);
      }
    }
    std::vector<std::size_t> coldest;
    for (std::size_t i = 0; i < rows; i += rungs) coldest.push_back(row_at_rung[i]);
    States statistics = chains->statistics();
    next_pool[1 + block.begin / block_rows] = chains->states().select(row_at_rung);
    return rungs == 1 ? std::move(statistics) : statistics.select(coldest);
  };
  States statistics = in_blocks(count * rungs, {context_.seed, "persistent chains", position * rungs},
                                advance_block, block_rows);
  pool_ = States::join(next_pool);
  return statistics;
}

States PersistentChains::sample_model(const BoundModel& bound, const Batch& batch,
                                      const States& /*posterior*/) {
  const auto path = require<GibbsChains>(bound)->free(context_.data);
  if (pool_.rows() == 0) pool_ = advance(*path, first_states(batch), 0, {context_.seed, "first chains"});
  States statistics;
  for (std::size_t done = 0; done < batch.examples.rows(); done += chains_) {
    States more =
        advance_front(*path, std::min(chains_, batch.examples.rows() - done), batch.position + done);
    if (done == 0) {
      statistics = std::move(more);
    } else {
      statistics.append(more);
    }
  }
  return statistics;
}

NamedArrays PersistentChains::save() const {
  NamedArrays state;
  save_states(pool_, "pool", state);
  return state;
}

void PersistentChains::restore(const NamedArrays& state) { pool_ = restore_states("pool", state); }

}  // namespace schatten
