// Each sampler's draws against probabilities summed by brute force from the log joint.

#include <doctest/doctest.h>

#include <boost/math/distributions/chi_squared.hpp>
#include <map>
#include <numeric>

#include <schatten/core/draws.hpp>

#include "support/models.hpp"
#include "support/registry.hpp"

using namespace schatten;
using namespace schatten::testing;

namespace {

constexpr std::size_t kDraws = 6000;
constexpr std::size_t kColumns = 3;
constexpr std::uint32_t kLength = 3;

/// The values of some layers in one row.
using Key = std::vector<double>;
using Distribution = std::map<Key, double>;

Key key_of(const States& states, std::size_t row, const std::vector<std::size_t>& layers) {
  Key key;
  for (const std::size_t layer : layers) {
    key.resize(key.size() + states[layer].columns());
    states[layer].add_row_to(row, 1, std::span(key).last(states[layer].columns()));
  }
  return key;
}

/// Every binary vector, or every sequence of kLength words, so that documents have their multiplicities.
Examples all_visible(bool counts) {
  if (!counts) {
    Bits bits(1 << kColumns, kColumns);
    for (std::size_t i = 0; i < bits.values().size(); ++i)
      bits.values()[i] = i / kColumns >> i % kColumns & 1;
    return bits;
  }
  Counts documents(kColumns);
  for (std::size_t sequence = 0; sequence < kColumns * kColumns * kColumns; ++sequence) {
    std::map<std::uint32_t, std::uint32_t> tally;
    for (std::size_t i = 0, rest = sequence; i < kLength; ++i, rest /= kColumns) ++tally[rest % kColumns];
    std::vector<WordCount> words;
    words.reserve(tally.size());
    for (const auto& [word, count] : tally) words.push_back({word, count});
    documents.push_back(words);
  }
  return documents;
}

/// Every hidden state over each of the visible rows, with its probability.
States all_states(const Fixture& fixture, const Examples& visible) {
  States states{{visible}};
  const std::vector<Layer> layers = fixture.model->layers();
  for (std::size_t layer = 1; layer < layers.size(); ++layer) {
    const std::size_t size = layers[layer].size;
    states = repeat_rows(states, std::size_t{1} << size);
    Bits bits(states.rows(), size);
    for (std::size_t i = 0; i < bits.values().size(); ++i) bits.values()[i] = i / size >> i % size & 1;
    states.layers.emplace_back(std::move(bits));
  }
  const arma::vec masses = arma::normalise(arma::exp(fixture.bound->log_joint(states)), 1);
  states.weights.assign(masses.begin(), masses.end());
  return states;
}

Distribution distribution_of(const States& states, const std::vector<std::size_t>& layers) {
  Distribution distribution;
  for (std::size_t row = 0; row < states.rows(); ++row)
    distribution[key_of(states, row, layers)] += states.weight(row);
  return distribution;
}

/// Pearson's test on the layers that the draws hold as values, with rare states pooled.
double p_value(const States& draws, const States& truth) {
  std::vector<std::size_t> layers;
  for (std::size_t layer = 0; layer < draws.layers.size(); ++layer) {
    if (draws[layer].is<Bits>() || draws[layer].is<Counts>()) layers.push_back(layer);
  }
  Distribution seen = distribution_of(draws, layers);
  std::vector<std::pair<double, double>> cells{{0, 0}};
  for (const auto& [key, probability] : distribution_of(truth, layers)) {
    if (cells.back().first * draws.rows() >= 10) cells.emplace_back(0, 0);
    cells.back().first += probability;
    cells.back().second += seen[key];
  }
  if (cells.size() == 1) return 1;
  cells[0].first += cells.back().first;
  cells[0].second += cells.back().second;
  cells.pop_back();
  double statistic = 0;
  for (const auto& [expected, found] : cells)
    statistic += draws.rows() * std::pow(found - expected, 2) / expected;
  return boost::math::cdf(boost::math::complement(boost::math::chi_squared(cells.size() - 1.0), statistic));
}

arma::vec mean_of(const States& states, std::size_t layer) {
  return to_columns(states[layer]) * weights_of(states);
}

void check_distribution(const States& draws, const States& truth) {
  CHECK(p_value(draws, truth) > 1e-4);
  for (std::size_t layer = 0; layer < draws.layers.size(); ++layer) {
    if (!draws[layer].is<Means>()) continue;
    CHECK(arma::abs(mean_of(draws, layer) - mean_of(truth, layer)).max() < 4 * 0.5 / std::sqrt(draws.rows()));
  }
}

/// Random parameters, and one example many times over.
Fixture fixture_of(const ModelKind& kind) {
  Fixture fixture(kind, all_visible(kind.counts()).select(std::vector<std::size_t>(kDraws, 5)));
  fixture.randomize(kind.counts() ? 0.5 : 0.9);
  return fixture;
}

Batch batch_of(const Fixture& fixture, std::size_t epoch, std::size_t size = kDraws) {
  Batch batch{fixture.data.examples().slice(0, size), std::vector<std::size_t>(size), epoch * size};
  std::iota(batch.rows.begin(), batch.rows.end(), 0);
  return batch;
}

std::unique_ptr<Sampler> sampler_of(const Fixture& fixture, const Choice& choice) {
  return registry().make_sampler(choice, {*fixture.model, fixture.data.summary(), 1});
}

States draw(const Fixture& fixture, Sampler& sampler, const Batch& batch) {
  if (sampler.covers(Phase::posterior)) return sampler.sample_posterior(*fixture.bound, batch);
  const auto posterior =
      sampler_of(fixture, {"gibbs", {{"sweeps", 1.0}}})->sample_posterior(*fixture.bound, batch);
  return sampler.sample_model(*fixture.bound, batch, posterior);
}

States draw_after(const Fixture& fixture, const Choice& choice, std::size_t epochs) {
  const auto sampler = sampler_of(fixture, choice);
  for (std::size_t epoch = 1; epoch < epochs; ++epoch) draw(fixture, *sampler, batch_of(fixture, epoch));
  return draw(fixture, *sampler, batch_of(fixture, epochs));
}

}  // namespace

TEST_CASE("gibbs draws from the posterior") {
  for (const ModelKind& kind : nine_models()) {
    CAPTURE(kind.name());
    const Fixture fixture = fixture_of(kind);
    const States truth = all_states(fixture, fixture.data.examples().slice(0, 1));
    check_distribution(draw_after(fixture, {"gibbs", {{"sweeps", 12.0}}}, 1), truth);
    check_distribution(draw_after(fixture, {"gibbs", {{"sweeps", 20.0}, {"anneal", true}}}, 1), truth);
    check_distribution(draw_after(fixture, {"gibbs", {{"sweeps", 1.0}, {"persistent", true}}}, 12), truth);
  }
}

TEST_CASE("the test can fail: one sweep from the prior is not yet the posterior") {
  Fixture fixture = fixture_of({"sbn", {4}});
  // Any one unit explains the example, so the first that is visited tends to take it.
  fixture.parameters = {arma::vec(3).fill(-5), arma::repmat(arma::vec{8, 0, 8}, 1, 4), arma::vec(4).fill(-3)};
  fixture.bind();
  CHECK(p_value(draw_after(fixture, {"gibbs", {{"sweeps", 1.0}}}, 1),
                all_states(fixture, fixture.data.examples().slice(0, 1))) < 1e-6);
}

TEST_CASE("cd, pcd, jump and parallel_tempering draw from the model") {
  const double chains = kDraws;
  for (const ModelKind& kind : nine_models()) {
    if (kind.directed()) continue;
    CAPTURE(kind.name());
    const Fixture fixture = fixture_of(kind);
    const States truth = all_states(fixture, all_visible(kind.counts()));
    check_distribution(draw_after(fixture, {"cd", {{"sweeps", 30.0}}}, 1), truth);
    check_distribution(draw_after(fixture, {"pcd", {{"sweeps", 3.0}, {"chains", chains}}}, 10), truth);
    check_distribution(draw_after(fixture, {"jump", {{"sweeps", 1.0}, {"chains", chains}}}, 10), truth);
    const Choice tempering{"parallel_tempering",
                           {{"sweeps", 3.0}, {"chains", chains}, {"temperatures", 3.0}, {"min_beta", 0.0}}};
    check_distribution(draw_after(fixture, tempering, 5), truth);
  }
}

TEST_CASE("parallel_tempering and jump cross between modes that hold pcd fast") {
  Fixture fixture = fixture_of({"rbm", {4}});
  // All on or all off, the first with more of the mass.
  fixture.parameters = {arma::vec(3).fill(-15.5), arma::mat(3, 4).fill(8), arma::vec(4).fill(-12)};
  fixture.bind();
  const double truth = mean_of(all_states(fixture, all_visible(false)), 0)[0];
  const auto share = [&](const std::string& name, OptionValues options) {
    options.insert({{"sweeps", 1000.0}, {"chains", 500.0}});
    return mean_of(draw(fixture, *sampler_of(fixture, {name, options}), batch_of(fixture, 0, 500)), 0)[0];
  };
  CHECK(std::abs(share("parallel_tempering", {{"min_beta", 0.0}}) - truth) < 0.06);
  CHECK(std::abs(share("pcd", {}) - truth) > 0.12);
  // The batch is all in one mode, so only its scouts can show it the other.
  const auto jump = sampler_of(fixture, {"jump", {{"sweeps", 1.0}, {"chains", 500.0}}});
  States jumped;
  for (std::size_t update = 0; update < 40; ++update)
    jumped = draw(fixture, *jump, batch_of(fixture, update, 500));
  CHECK(std::abs(mean_of(jumped, 0)[0] - truth) < 0.06);
}

TEST_CASE("exact draws, the generic chains and enumerate give the model's distribution") {
  for (const ModelKind& kind : nine_models()) {
    CAPTURE(kind.name());
    const Fixture fixture = fixture_of(kind);
    const States joint = all_states(fixture, all_visible(kind.counts()));
    const States posterior = all_states(fixture, fixture.data.examples().slice(0, 1));
    const std::vector<std::uint64_t> lengths(kDraws, kLength);
    const ModelDraws exact =
        draw_from_model(*fixture.bound, fixture.data.summary(), lengths, 0, {1, "draws"});
    CHECK(exact.exact);
    check_distribution(exact.states, joint);

    const auto generic = generic_capability(*fixture.bound, GibbsChains::kName);
    const auto& chains = dynamic_cast<const GibbsChains&>(*generic);
    const States start = States::clamped(fixture.data.examples(), joint.layers.size());
    check_distribution(advance(*chains.clamped(), start, 10, {1, "clamped"}), posterior);
    if (!kind.counts()) {
      check_distribution(advance(*chains.free(fixture.data.summary()), start, 20, {1, "free"}), joint);
      const auto table = generic_capability(*fixture.bound, ExactDraws::kName);
      check_distribution(
          dynamic_cast<const ExactDraws&>(*table).draw(lengths, Stream(1, "table").successive(kDraws)),
          joint);
    }

    const States enumerated =
        sampler_of(fixture, {"enumerate"})->sample_posterior(*fixture.bound, batch_of(fixture, 0, 2));
    const States means =
        posterior_means(*fixture.bound, fixture.data.examples().slice(0, 1), 8000, {1, "means"});
    for (std::size_t layer = 0; layer < posterior.layers.size(); ++layer) {
      CHECK(arma::abs(mean_of(enumerated, layer) - mean_of(posterior, layer)).max() < 1e-12);
      CHECK(arma::abs(mean_of(means, layer) - mean_of(posterior, layer)).max() < 0.04);
    }
  }
}

TEST_CASE("mean_field is the posterior where that factorises, and is near it where couplings are weak") {
  for (const ModelKind& kind : nine_models()) {
    CAPTURE(kind.name());
    Fixture fixture = fixture_of(kind);
    const bool factorises = !kind.directed() && kind.hidden.size() == 1;
    for (std::size_t block = 1; !factorises && block < fixture.parameters.size(); block += 2)
      fixture.parameters[block] *= 0.4;
    fixture.bind();
    const States truth = all_states(fixture, fixture.data.examples().slice(0, 1));
    const States fitted = draw_after(fixture, {"mean_field", {{"sweeps", 20.0}}}, 1);
    const auto generic = generic_capability(*fixture.bound, MeanField::kName);
    const States plain = dynamic_cast<const MeanField&>(*generic).fit(fixture.data.examples().slice(0, 50),
                                                                      40, Stream(1, "q").successive(50));
    for (std::size_t layer = 1; layer < truth.layers.size(); ++layer) {
      CHECK(arma::abs(mean_of(fitted, layer) - mean_of(truth, layer)).max() < (factorises ? 1e-6 : 0.025));
      CHECK(arma::abs(mean_of(plain, layer) - mean_of(truth, layer)).max() < (factorises ? 1e-6 : 0.025));
    }
  }
}

TEST_CASE("a restored sampler goes on to the same bits") {
  const std::vector<Choice> choices{{"gibbs", {{"persistent", true}, {"samples", 2.0}}},
                                    {"pcd", {{"chains", 7.0}, {"scouts", 30.0}}},
                                    {"jump", {{"chains", 7.0}}},
                                    {"parallel_tempering", {{"chains", 40.0}}}};
  for (const ModelKind& kind : nine_models()) {
    const Fixture fixture = fixture_of(kind);
    for (const Choice& choice : choices) {
      if (kind.directed() && choice.plugin != "gibbs") continue;
      CAPTURE(kind.name());
      CAPTURE(choice.plugin);
      const auto first = sampler_of(fixture, choice);
      draw(fixture, *first, batch_of(fixture, 0, 30));
      const auto second = sampler_of(fixture, choice);
      second->restore(first->save());
      const Batch next = batch_of(fixture, 1, 30);
      const States expected = draw(fixture, *first, next);
      CHECK(draw(fixture, *second, next) == expected);
      CHECK(draw(fixture, *sampler_of(fixture, choice), next).rows() >= next.rows.size());
    }
  }
}

TEST_CASE("persistent chains of documents have the data's mean length") {
  const Fixture fixture({"rs_rbm", {3}}, clustered_examples(true, 1000, 6, 300));
  const States chains =
      draw(fixture, *sampler_of(fixture, {"pcd", {{"chains", 20.0}}}), batch_of(fixture, 0, 20));
  CHECK(std::abs(arma::accu(mean_of(chains, 0)) - fixture.data.summary().mean_length()) < 0.05);
}
