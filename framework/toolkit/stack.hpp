#pragma once

// A model as layers joined by links, with fast kernels for all of it. The built-in models are stacks, and
// plugins/models/rbm.cpp is the shortest.
//
//     -E = sum over layers of b_l.x_l + sum over links of x_(l-1)' W_l x_l - the directed links' normalisers

#include <optional>

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/stack/network.hpp>

namespace schatten {

using layers::directed;
using layers::undirected;

// The first geometry of a block is its default, and safe steps use a bias's last. Where none is given, the
// block gets that of Block::weights() or Block::bias().

/// Geometries that hold over binary units, for a bias of these units or the weights above them.
std::vector<Geometry> over(Units units, std::vector<Geometry> geometries);

struct StackLayer {
  Units units;
  std::size_t size;
  std::vector<Geometry> bias{};
  /// Block::row_curvature, for its bias and for the link above it.
  std::vector<double> curvature{};
  /// Block::gain
  double gain = 1;
};

struct StackLink {
  /// directed(), which points down, or undirected().
  const layers::Link& kind;
  std::vector<Geometry> weights{};
  double gain = 1;
};

class Stack {
 public:
  explicit Stack(StackLayer visible);

  /// Puts a layer of binary units on top. Directed links come before undirected ones.
  Stack& add(StackLink link, StackLayer above);

  const layers::Architecture& architecture() const { return architecture_; }
  /// The units and the size of the top layer.
  Units top_units() const { return architecture_.units(architecture_.depth()); }
  std::size_t top() const { return architecture_.sizes.back(); }
  /// c, W1, b1, W2, b2, ..., and log_sigma if the visible units are real.
  std::vector<Block> blocks() const;

  /// The blocks' Lipschitz constants hold for one block at a time. Safe steps double them in a directed link,
  /// and in the undirected part multiply them by this: by default its number of blocks.
  std::optional<double> undirected_joint_factor;

 private:
  void add_layer(StackLayer layer);

  layers::Architecture architecture_;
  std::vector<Block> blocks_;
};

class StackModel : public Model {
 public:
  /// "hidden", "init_scale", "init_bias" and "rounding".
  static std::vector<Option> options(std::string hidden_help, double init_scale);
  /// The Description of a model that takes binary, categorical and real data.
  static Description over_any_table(std::string name, std::string summary, std::vector<Option> options);
  /// The sizes in "hidden", from the bottom up.
  static std::vector<std::size_t> hidden_sizes(const Options& options);

  StackModel(const Stack& stack, const Options& options, const DataSummary& data);

  std::vector<Layer> layers() const override;
  std::vector<Block> blocks() const override { return blocks_; }
  bool normalized() const override { return architecture_.normalized(); }
  std::unique_ptr<BoundModel> bind(const Parameters& parameters) const override;
  /// Normal weights, equal hidden biases, and the visible biases of the best model with independent units.
  Parameters initial_parameters(Stream stream) const override;
  std::vector<Offset> offsets() const override { return offsets_of(architecture_); }
  /// The layers of the undirected part, unless Z depends on a document's length.
  std::vector<Tilt> tilts(const Parameters& parameters) const override;
  /// Of the undirected part alone.
  arma::vec log_joint_changes(const Parameters& parameters, const Parameters& step,
                              const States& states) const override;
  /// Mean field for the posterior if every link is undirected and every cell observed, and otherwise Gibbs
  /// chains.
  ModelDefaults defaults() const override;
  bool sums_out_unobserved() const override { return !architecture_.kind(0).has_lengths(); }

 protected:
  const layers::Architecture& architecture() const { return architecture_; }

 private:
  layers::Architecture architecture_;
  std::vector<Block> blocks_;
  std::vector<double> visible_logits_;
  /// Empty unless the visible units are real.
  arma::vec visible_deviations_;
  bool has_unobserved_;
  double init_scale_;
  double init_bias_;
  double mean_length_;
};

/// A stack whose biases and weights are functions of the model's own blocks. That masks or ties weights, and
/// adds any energy term that leaves the units of each layer independent given the other layers. It keeps the
/// stack's kernels. Override blocks() and initial_parameters() too if you add blocks.
class ReparameterizedStack : public StackModel {
 public:
  using StackModel::StackModel;

  /// c, W1, b1, ... at the model's own parameters.
  virtual Parameters stack_parameters(const Parameters& own) const = 0;
  /// The chain rule: adds to `gradient` that of the own parameters, given that of the stack's.
  virtual void add_own_gradient(const Parameters& own, const Parameters& of_stack,
                                Parameters& gradient) const = 0;

  std::unique_ptr<BoundModel> bind(const Parameters& parameters) const final;
  /// None: centring takes every weight to be free.
  std::vector<Offset> offsets() const override { return {}; }
  std::vector<Tilt> tilts(const Parameters& /*parameters*/) const override { return {}; }
  arma::vec log_joint_changes(const Parameters& parameters, const Parameters& step,
                              const States& states) const override {
    // NOLINTNEXTLINE(bugprone-parent-virtual-call): the step is not one of the stack's blocks
    return Model::log_joint_changes(parameters, step, states);
  }
};

}  // namespace schatten
