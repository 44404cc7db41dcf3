#pragma once

#include <string>
#include <vector>

#include <schatten/core/evaluator.hpp>
#include <schatten/core/model.hpp>

/// Models loaded by name, for the tests of models, samplers and evaluators. Link test_fixtures.
namespace schatten::testing {

using Sizes = std::vector<std::int64_t>;

struct ModelKind {
  std::string plugin;
  Sizes hidden;

  bool counts() const;
  bool directed() const { return plugin.ends_with("sbn"); }
  std::string name() const;
};

/// The nine models, small enough to enumerate.
std::vector<ModelKind> nine_models();

/// A model with its data and parameters. `bound` is of the parameters as they were at the last bind().
struct Fixture {
  Fixture(const ModelKind& kind, Examples examples);

  void bind() { bound = model->bind(parameters); }
  /// Normal weights and biases.
  void randomize(double deviation, std::uint64_t seed = 1);
  /// With the model's default samplers, unless one is given for the phases that it covers.
  void train(const Choice& optimizer, std::size_t updates, std::size_t batch,
             const std::string& sampler = "");

  std::vector<Result> evaluate_all(const Choice& evaluator, std::uint64_t seed = 1) const;
  Result evaluate(const Choice& evaluator, std::uint64_t seed = 1) const {
    return evaluate_all(evaluator, seed).front();
  }

  FixedExamples data;
  std::unique_ptr<Model> model;
  Parameters parameters;
  std::unique_ptr<BoundModel> bound;
};

/// Noisy copies of a few patterns: bits, or documents of 1 to `longest` words.
Examples clustered_examples(bool counts, std::size_t rows, std::size_t columns, std::size_t longest = 12);
/// 28 x 28 images of a few thick strokes.
Examples stroke_images(std::size_t rows);

}  // namespace schatten::testing
