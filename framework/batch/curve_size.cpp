#include <schatten/batch/curve_size.hpp>

#include <algorithm>

#include <schatten/host/pairing.hpp>

namespace schatten {
namespace {

constexpr double kMostPoints = 20;
constexpr double kFewestPoints = 5;
constexpr double kMostExamples = 1000;
/// Below this many examples it is points that are given up.
constexpr double kAmpleExamples = 100;
constexpr double kFewestExamples = 20;
/// The cost, in sweeps, of an example's gradient, and of scoring it in closed form, which is done in double.
constexpr double kGradient = 1;
constexpr double kClosedForm = 25;

/// Sweeps for each point: some once, and some for each example.
struct Cost {
  double once;
  double each;
};

/// Whether the hidden units can be summed out, so that the posterior takes one pass.
bool has_exact_posterior(const CurveRequest& request) {
  const auto paths = find<Annealing>(request.bound);
  return paths && paths->clamped()->log_sums(request.example);
}

/// It goes by the options that plugins have in common: "sweeps", "samples", "steps" and "chains".
Cost evaluation_cost(const CurveRequest& request) {
  constexpr double kAutomaticSteps = 1000;
  const Choice& evaluator = request.evaluator;
  const double sweeps = number_in(evaluator, "sweeps", 0) + number_in(evaluator, "samples", 0);
  const double steps =
      evaluator.options.contains("steps") ? number_in(evaluator, "steps", kAutomaticSteps) : 0;
  const double for_z = request.bound.model().normalized() ? 0 : steps * number_in(evaluator, "chains", 100);
  if (has_exact_posterior(request) || sweeps + steps == 0) return {for_z, kClosedForm};
  return {for_z, 1 + (sweeps > 0 ? sweeps : steps * number_in(evaluator, "chains", 2))};
}

}  // namespace

CurveSize curve_size(const CurveRequest& request) {
  // The evaluator's sweeps are like the posterior's, beside which those of the model phase count for little.
  const Choice& main_sampler =
      has_exact_posterior(request) ? request.samplers.back() : request.samplers.front();
  const double sweeps = kGradient + number_in(main_sampler, "sweeps", 1);
  // A sixth, to leave a margin for the roughness of the count.
  const double allowance = request.examples_drawn * sweeps / 6 / request.splits;
  const Cost cost = evaluation_cost(request);

  const double most = number_in(request.evaluator, "examples", kMostExamples);
  const double ample = request.examples_are_fixed ? most : std::min(most, kAmpleExamples);
  const std::size_t points = request.points.value_or(
      std::clamp(allowance / (cost.once + ample * cost.each), kFewestPoints, kMostPoints));
  const double affordable = std::max((allowance / points - cost.once) / cost.each, kFewestExamples);
  return {points, static_cast<std::size_t>(request.examples_are_fixed ? most : std::min(affordable, most))};
}

}  // namespace schatten
