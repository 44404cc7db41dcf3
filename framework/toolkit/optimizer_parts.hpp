#pragma once

// What optimizers are built from. None of it is required: an optimizer may derive from Optimizer alone.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <schatten/core/optimizer.hpp>
#include <schatten/numerics/entrywise.hpp>

namespace schatten {

/// Named matrices and numbers that are saved and restored together. References to them stay valid.
class SavedState {
 public:
  /// Adds a matrix of zeros, of double or float. It must keep its shape.
  template <class Real = double>
  arma::Mat<Real>& matrix(const std::string& name, std::size_t rows, std::size_t columns) {
    return std::get<arma::Mat<Real>>(add(name, arma::Mat<Real>(rows, columns, arma::fill::zeros)));
  }
  /// One with the block's shape, called "<block>.<name>".
  template <class Real = double>
  arma::Mat<Real>& matrix(const Block& block, const std::string& name) {
    return matrix<Real>(block.name + "." + name, block.rows, block.columns);
  }
  double& number(const std::string& name, double initial = 0) { return matrix(name, 1, 1)[0] = initial; }

  NamedArrays save() const;
  /// Throws Error if an array is missing or has another shape.
  void restore(const NamedArrays& arrays);

 private:
  using Entry = std::variant<arma::mat, arma::fmat>;
  Entry& add(const std::string& name, Entry entry);

  std::map<std::string, Entry> entries_;
};

/// A matrix as it lies in memory, so that NumPy sees its transpose.
template <class Real>
Array matrix_to_array(const arma::Mat<Real>& matrix) {
  return {{matrix.n_cols, matrix.n_rows}, std::vector<Real>(matrix.begin(), matrix.end())};
}

/// Fills a matrix that already has its shape.
template <class Real>
void restore_matrix(const NamedArrays& arrays, const std::string& name, arma::Mat<Real>& matrix) {
  const std::vector<Real>& values = values_of<Real>(arrays, name);
  const std::vector<std::size_t> shape{matrix.n_cols, matrix.n_rows};
  if (arrays.at(name).shape != shape || values.size() != matrix.n_elem) {
    throw Error("the saved array \"{}\" does not fit a {} x {} matrix", name, matrix.n_rows, matrix.n_cols);
  }
  std::ranges::copy(values, matrix.begin());
}

/// mean = keep * mean + (1 - keep) * value
void update_mean(arma::mat& mean, const arma::mat& value, double keep);

/// The declaration of a running mean's weight on its past, in [0, 1).
Option decay_option(std::string name, std::string help, double by_default);
/// "decay", of a running mean of squares, and "epsilon", which is added to its root.
Option square_decay_option(double by_default);
Option epsilon_option(double by_default);

/// M = keep M + (1 - keep) g, from M = 0.
class Momentum {
 public:
  static Option option(double by_default);

  Momentum(SavedState& state, const std::vector<Block>& blocks, double keep);
  /// Takes in a gradient and returns M: the gradient itself, if keep is 0.
  const Parameters& operator()(const Parameters& gradient);
  /// The same for a block's entries from `first` on; and M once all have been taken in.
  std::span<const double> take(std::size_t block, std::size_t first, std::span<const double> gradient);
  const Parameters& mean_of(const Parameters& gradient) const;

 private:
  double keep_;
  /// Views of the saved matrices.
  Parameters means_;
};

/// Sets one block's move at rate 1 from its gradient.
using BlockStep = std::function<void(const arma::mat& gradient, arma::mat& step)>;

/// An optimizer that moves each block by that block's gradient alone. Its constructor calls add() for each
/// block in turn, and keeps whatever must survive a checkpoint in state().
class BlockwiseOptimizer : public Optimizer {
 public:
  explicit BlockwiseOptimizer(const OptimizerContext& context) : batch_(context.batch) {}

  std::vector<Rule> rules() const final { return rules_; }
  void step(Gradients& gradients, const Parameters& parameters, Parameters& step) final;
  NamedArrays save() const final { return state_.save(); }
  void restore(const NamedArrays& state) final { state_.restore(state); }

 protected:
  void add(Rule rule, BlockStep step);
  SavedState& state() { return state_; }
  /// The gradient that a step is taken from: one batch's, unless overridden.
  virtual const Parameters& draw(Gradients& gradients) { return gradients.next(batch_); }

 private:
  std::size_t batch_;
  SavedState state_;
  std::vector<Rule> rules_;
  std::vector<BlockStep> steps_;
};

/// An optimizer that moves each entry by that entry's gradient alone, which training does in the same pass as
/// the rest of an update. A `move` is called as move(i, gradient), and returns entry i's move at rate 1. Let
/// it capture pointers and numbers by value, so that the loop over it is vectorised at -O3.
class EntrywiseOptimizer : public BlockwiseOptimizer {
 public:
  explicit EntrywiseOptimizer(const OptimizerContext& context)
      : BlockwiseOptimizer(context), batch_(context.batch) {}

  std::optional<EntrySteps> entry_steps() final;

 protected:
  template <class Move>
  void add(Rule rule, Move move) {
    add_for_each_update(std::move(rule), [move] { return move; });
  }
  /// next_move() is called once for each update.
  template <class NextMove>
  void add_for_each_update(Rule rule, NextMove next_move) {
    add_steps(std::move(rule), [next_move]() mutable -> EntryStep {
      return [move = next_move()](std::size_t first, std::span<const double> gradient, double* moves) {
        entrywise::wide_loop(0, gradient.size(),
                             [=, g = gradient.data()](std::size_t i) { moves[i] = move(first + i, g[i]); });
      };
    });
  }

 private:
  void add_steps(Rule rule, std::function<EntryStep()> next_step);
  const Parameters& draw(Gradients& gradients) final { return BlockwiseOptimizer::draw(gradients); }

  std::size_t batch_;
  std::vector<std::function<EntryStep()>> next_steps_;
};

struct AdamSettings {
  double momentum = 0.9;
  double decay = 0.999;
  double epsilon = 1e-8;
};

/// The running means of each entry of a block's gradient and of its square. A copy shares them.
class Moments {
 public:
  Moments(SavedState& state, const Block& block, AdamSettings settings);

  /// Call it once for each update, before take().
  Moments& next_update();
  /// Takes in one entry, and gives both means, corrected for their start at zero.
  std::pair<double, double> take(std::size_t i, double gradient) const {
    means_[i] = blend(means_[i], gradient, settings_.momentum);
    squares_[i] = blend(squares_[i], gradient * gradient, settings_.decay);
    return {mean_scale_ * means_[i], square_scale_ * squares_[i]};
  }

 private:
  double* means_;
  double* squares_;
  double* count_;
  AdamSettings settings_;
  double mean_scale_ = 1;
  double square_scale_ = 1;
};

/// Adam, for the blocks that another rule does not suit.
BlockStep adam_step(SavedState& state, const Block& block, AdamSettings settings = {});
/// Adam's default rate, which the matrix rules share for their vectors.
inline constexpr double kAdamRate = 0.005;

/// L for this geometry when all blocks move at once. Throws Unsupported if the model gives none.
double joint_lipschitz(const Block& block, const Geometry& geometry);

/// The option "sharp", and -g# in the given norm as it asks.
Option sharp_option();
BlockStep sharp_step(const Options& options, const Block& block, Norm norm);

/// Below 1 for documents of a few words. A batch of those shows most words not at all, and steps that are
/// scaled entry by entry would follow its noise.
double short_document_factor(const OptimizerContext& context);

/// Shortens each row of `direction` that, at the given rate, would go further than a damped Newton step. It
/// leaves a block without a Block::row_curvature as it is.
BlockStep bounded_by_rows(BlockStep direction, const Block& block, double rate, std::size_t batch);

/// ssd, to derive variants from: x -= rate g#, with each block's norm and rate from the model.
class SteepestDescent : public BlockwiseOptimizer {
 public:
  /// "step_rule" and "sharp".
  static std::vector<Option> options();

  /// A block that offers the `preferred` norm is moved in it.
  SteepestDescent(const Options& options, const OptimizerContext& context,
                  std::optional<Norm> preferred = std::nullopt);
  std::string default_schedule() const override { return schedule_; }
  Safeguards safeguards() const override { return {.takes_prior = false}; }

 private:
  std::string schedule_;
};

}  // namespace schatten
