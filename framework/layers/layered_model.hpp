#pragma once

#include <schatten/core/options.hpp>
#include <schatten/layers/network.hpp>

namespace schatten::layers {

/// Which links point down.
enum class Links { directed, undirected, undirected_top };

/// A stack of binary layers over a binary or count layer, with fast kernels for all of it.
/// A plugin says which links it has, and what its defaults are.
class LayeredModel : public Model {
 public:
  /// "hidden", "init_scale" and "init_bias".
  static std::vector<Option> options(std::string hidden_help, double init_scale);
  /// Those, and the options of layer-by-layer pre-training.
  static std::vector<Option> options_with_pretraining(std::string hidden_help, double init_scale);

  LayeredModel(Links links, const Options& options, const DataSummary& data);

  std::vector<Layer> layers() const override;
  std::vector<Block> blocks() const override { return blocks_; }
  bool normalized() const override { return architecture_.normalized(); }
  std::unique_ptr<BoundModel> bind(const Parameters& parameters) const override;
  /// Normal weights, equal hidden biases, and the visible biases of the best model with independent units.
  Parameters initial_parameters(Stream stream) const override;
  std::vector<Offset> offsets() const override { return offsets_of(architecture_); }
  ModelDefaults defaults() const override;

  bool pretrains() const override { return pretraining_.has_value(); }
  /// One rbm for each link, bottom up, each on hidden samples of the one below.
  void pretrain(Parameters& parameters, const ExampleSource& data, std::uint64_t seed,
                const TrainPart& train) const override;

 protected:
  const Architecture& architecture() const { return architecture_; }

 private:
  /// What the layer's bias is multiplied by, on average.
  double bias_scale(std::size_t layer) const;

  Architecture architecture_;
  std::vector<Block> blocks_;
  std::vector<double> visible_logits_;
  double init_scale_;
  double init_bias_;
  double mean_length_;
  std::optional<Recipe> pretraining_;
  std::int64_t pretraining_scouts_ = 0;
};

}  // namespace schatten::layers
