#include <schatten/layers/layered_model.hpp>

#include <numeric>

#include <schatten/core/draws.hpp>
#include <schatten/layers/bound_network.hpp>

namespace schatten::layers {
namespace {

constexpr std::size_t kMostLayers = 64;
constexpr double kMostUnits = 1e9;
constexpr double kRbmInitScale = 0.01;
constexpr std::int64_t kScouts = 15;

Architecture architecture_of(Links links, const Options& options, const DataSummary& data) {
  const auto& hidden = options.integers("hidden");
  if (hidden.size() > kMostLayers) {
    throw InputError("\"hidden\" lists {} layers; expected at most {}", hidden.size(), kMostLayers);
  }
  Architecture architecture{data.units, {data.columns}, 0};
  architecture.sizes.insert(architecture.sizes.end(), hidden.begin(), hidden.end());
  if (links != Links::undirected) architecture.directed = hidden.size() - (links == Links::directed ? 0 : 1);
  return architecture;
}

class PretrainedRbm final : public LayeredModel {
 public:
  PretrainedRbm(std::int64_t hidden, const DataSummary& data, std::int64_t scouts)
      : LayeredModel(Links::undirected, {options("", kRbmInitScale), {{"hidden", hidden}}}, data),
        scouts_(scouts) {}

  ModelDefaults defaults() const override {
    ModelDefaults defaults = LayeredModel::defaults();
    OptionValues& sampler = defaults.model_sampler.options;
    if (sampler.contains("scouts")) sampler["scouts"] = scouts_;
    return defaults;
  }

 private:
  std::int64_t scouts_;
};

/// One draw of h given v for every training example, under a trained rbm.
Examples hidden_samples(const Model& rbm, const Parameters& parameters, const ExampleSource& data,
                        std::uint64_t seed) {
  constexpr std::size_t kRowsAtOnce = 4096;
  const auto bound = rbm.bind(parameters);
  const auto path = require<GibbsChains>(*bound)->clamped();
  Examples hidden;
  for (std::size_t first = 0; first < data.summary().rows; first += kRowsAtOnce) {
    std::vector<std::size_t> rows(std::min(kRowsAtOnce, data.summary().rows - first));
    std::iota(rows.begin(), rows.end(), first);
    hidden.append(advance(*path, States::clamped(data.gather(rows, seed, first), 2), 0,
                          {seed, "pretraining", first})[1]);
  }
  return hidden;
}

}  // namespace

std::vector<Option> LayeredModel::options(std::string hidden_help, double init_scale) {
  return {Option::integers("hidden", std::move(hidden_help))
              .at_least(1)
              .at_most(kMostUnits)
              .by_default(std::int64_t{50}),
          Option::real("init_scale", "Standard deviation of the initial weights")
              .at_least(0)
              .by_default(init_scale),
          Option::real("init_bias", "The initial bias of every hidden unit; below 0 the codes start sparse")
              .by_default(0.0)};
}

std::vector<Option> LayeredModel::options_with_pretraining(std::string hidden_help, double init_scale) {
  std::vector<Option> all = options(std::move(hidden_help), init_scale);
  all.push_back(Option::integer("pretrain", "Updates of pre-training for each link, as an rbm; 0 for none")
                    .at_least(0)
                    .by_default(std::int64_t{0}));
  all.push_back(
      Option::text("pretrain_optimizer", "The optimizer of pre-training, run centred with linear decay")
          .by_default(std::string("adam")));
  all.push_back(Option::real("pretrain_rate", "Its rate, if not its own default").above(0));
  all.push_back(Option::integer("pretrain_scouts", "Scouts beside its persistent chains, for binary layers")
                    .at_least(0)
                    .at_most(1e4)
                    .by_default(kScouts));
  return all;
}

LayeredModel::LayeredModel(Links links, const Options& options, const DataSummary& data)
    : architecture_(architecture_of(links, options, data)),
      blocks_(blocks_of(architecture_, data)),
      visible_logits_(data.independent_logits()),
      init_scale_(options.real("init_scale")),
      init_bias_(options.real("init_bias")),
      mean_length_(data.mean_length()) {
  if (!options.values().contains("pretrain") || options.integer("pretrain") == 0) return;
  Choice optimizer{options.text("pretrain_optimizer"),
                   {{"center", true}, {"schedule", std::string("linear")}}};
  if (options.has("pretrain_rate")) optimizer.options["rate"] = options.real("pretrain_rate");
  if (options.values().contains("pretrain_scouts")) pretraining_scouts_ = options.integer("pretrain_scouts");
  pretraining_ = {std::move(optimizer), static_cast<std::size_t>(options.integer("pretrain")), 100};
}

double LayeredModel::bias_scale(std::size_t layer) const {
  return architecture_.scales_bias(layer) ? mean_length_ : 1;
}

std::vector<Layer> LayeredModel::layers() const {
  std::vector<Layer> layers;
  for (const std::size_t size : architecture_.sizes) {
    layers.push_back({layers.empty() ? architecture_.visible : Units::binary, size});
  }
  return layers;
}

std::unique_ptr<BoundModel> LayeredModel::bind(const Parameters& parameters) const {
  return bind_network(*this, architecture_, parameters);
}

Parameters LayeredModel::initial_parameters(Stream stream) const {
  Parameters parameters = random_parameters(blocks_, init_scale_, stream);
  parameters[bias_block(0)] = arma::vec(visible_logits_);
  for (std::size_t layer = 1; layer <= architecture_.depth(); ++layer) {
    parameters[bias_block(layer)].fill(init_bias_ / bias_scale(layer));
  }
  return parameters;
}

ModelDefaults LayeredModel::defaults() const {
  ModelDefaults defaults = Model::defaults();
  defaults.posterior_sampler = architecture_.directed == 0
                                   ? Choice{"mean_field"}
                                   : Choice{"gibbs", {{"anneal", true}, {"persistent", true}}};
  if (normalized() || architecture_.is_counts(0)) return defaults;
  // These steps are small enough to keep up for long, but a constant one can oscillate to the end.
  defaults.schedule = "linear";
  defaults.model_sampler = {"pcd", {{"scouts", kScouts}}};
  return defaults;
}

void LayeredModel::pretrain(Parameters& parameters, const ExampleSource& data, std::uint64_t seed,
                            const TrainPart& train) const {
  std::optional<FixedExamples> samples;
  for (std::size_t link = 1; link <= architecture_.depth(); ++link) {
    const ExampleSource& below = samples ? *samples : data;
    const auto size = static_cast<std::int64_t>(architecture_.sizes[link]);
    const PretrainedRbm rbm(size, below.summary(), pretraining_scouts_);
    const Parameters trained = train(rbm, below, *pretraining_);
    const arma::vec below_means(below.summary().means);
    samples.emplace(hidden_samples(rbm, trained, below, seed + link));

    arma::mat& weights = parameters[weights_block(link)] = trained[1];
    parameters[bias_block(link)] = trained[2];
    if (link == 1 || architecture_.directed > 0) {
      parameters[bias_block(link - 1)] = trained[0];
      continue;
    }
    // The layer below now has input from both sides. Halve the new link, and let the biases keep the mean
    // inputs.
    weights /= 2;
    parameters[bias_block(link - 1)] -= weights * arma::vec(samples->summary().means) / bias_scale(link - 1);
    parameters[bias_block(link)] += weights.t() * below_means;
  }
}

}  // namespace schatten::layers
