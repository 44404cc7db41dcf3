#pragma once

#include <optional>
#include <vector>

#include <schatten/core/model.hpp>

namespace schatten {

struct CurveSize {
  std::size_t points;
  std::size_t examples;
};

struct CurveRequest {
  const BoundModel& bound;
  /// Any one example.
  Examples example;
  const Choice& evaluator;
  const std::vector<Choice>& samplers;
  /// By the whole of training.
  double examples_drawn;
  std::size_t splits;
  /// What the manifest insists on.
  std::optional<std::size_t> points;
  bool examples_are_fixed;
};

/// The most points and examples that keep a run's curves within a fifth of its cost. Work is counted in
/// sweeps over one example, not timed, so that the same manifest always gives the same curves.
CurveSize curve_size(const CurveRequest& request);

}  // namespace schatten
