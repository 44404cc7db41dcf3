#pragma once

#include <optional>
#include <vector>

#include <schatten/core/model.hpp>
#include <schatten/core/options.hpp>

namespace schatten {

struct CurveSize {
  std::size_t points;
  /// The evaluator's options that were chosen: "examples", and perhaps how it anneals.
  OptionValues options;
};

struct CurveRequest {
  const BoundModel& bound;
  /// Any one example.
  Examples example;
  /// With its defaults filled in.
  const Choice& evaluator;
  const std::vector<Choice>& samplers;
  /// By the whole of training.
  double examples_drawn;
  std::size_t splits;
  /// What the manifest insists on.
  std::optional<std::size_t> points;
  bool examples_are_fixed;
  /// Whether the annealing may be chosen too, as it is for a model's default evaluator.
  bool annealing_is_free;
  bool may_enumerate;
};

/// Curves that cost about a quarter of the run. A point that cannot order the optimizers is of no use, so it
/// is points that are given up first. Work is counted in sweeps of one chain, not timed, so that the same
/// manifest always gives the same curves.
CurveSize curve_size(const CurveRequest& request);

}  // namespace schatten
