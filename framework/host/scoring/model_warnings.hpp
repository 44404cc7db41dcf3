#pragma once

// Warnings about a model, as opposed to those that doubt its figure.

#include <optional>
#include <string>
#include <vector>

#include <schatten/host/score.hpp>
#include <schatten/host/tasks/task.hpp>

namespace schatten {

/// How a model was trained.
struct KnownTraining {
  const Setup& setup;
  bool normalized;
  bool has_hidden_units;
  /// The model's own choice for the model phase.
  std::string default_sampler;
  /// Whether it is above the baseline on its training rows, if that was measured apart.
  std::optional<bool> fits_own_rows;
};

/// Warns of a figure below its baseline, and of a model whose mass lies far from the data. With `training`,
/// it advises what that has not tried.
void add_model_warnings(Score& score, const KnownTraining* training = nullptr);

}  // namespace schatten
