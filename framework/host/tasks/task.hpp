#pragma once

// Work with everything resolved: what a plan stores, and what a worker is given.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <schatten/core/device.hpp>
#include <schatten/core/examples.hpp>
#include <schatten/data/request.hpp>
#include <schatten/host/json.hpp>
#include <schatten/host/loader/machine.hpp>
#include <schatten/host/tasks/train_keys.hpp>

namespace schatten {

struct DataSpec {
  /// With absolute paths.
  DataRequest request;
  Units units;
  /// The stored synthetic data, relative to the output folder, or empty.
  std::string synthetic;
  /// Of each split, and of "preprocessing".
  std::map<std::string, std::string> checksums;
};

struct EvaluationSpec {
  std::string label;
  Choice evaluator;
  SplitName split;
  /// Hashes the options, the split's content and the plugin.
  std::string key;
};

/// A run trains. Pre-training makes the start of a seed's runs. A reference scores the model behind synthetic
/// data.
enum class TaskKind { run, pretraining, reference };

/// A task's options, without its seed. Every Choice has its defaults filled in.
struct Setup {
  TaskKind kind = TaskKind::run;
  /// Hashes all that decides the trained model and its curves, but not the evaluations.
  std::string key;
  /// An index into the plan's data.
  std::size_t data = 0;
  Choice model;
  /// For the posterior phase, and for the model phase if there is one.
  std::vector<Choice> samplers;
  Choice optimizer;
  TrainKeys train;
  /// Whether a last model that is below the baseline gives way to an earlier one that is above it.
  bool falls_back = false;
  std::size_t curve_points = 0;
  std::vector<EvaluationSpec> curves;
  std::optional<Fingerprint> init;
  /// An index into the plan's setups.
  std::optional<std::size_t> pretraining;
  std::vector<EvaluationSpec> evaluations;
  /// The names of all that it needs.
  std::vector<std::string> plugins;
  /// Whether `init` is another run's whole state, rather than a model.
  bool continues = false;
  /// See outside_code_of().
  std::string outside_code;
  /// A quick evaluator on the training data, and then on the validation data if there is any. None if the
  /// model has no such evaluator.
  std::vector<EvaluationSpec> spot_checks;
  /// See DeviceName.
  std::string device = kProcessor;
};

class Registry;
/// Hashes what its plugins say of code outside their files. Empty if none says anything.
std::string outside_code_of(const Setup& setup, const Registry& registry);
/// What those that train it say.
std::string training_code_of(const Setup& setup, const Registry& registry);

struct Task {
  Setup setup;
  std::uint64_t seed;
  DataSpec data;
  Software software;
  /// The folder of its pre-training, relative to the output folder, or empty.
  std::string pretrained;
};

/// Relative to the output folder: "runs/sbn-25-ssd-seed1-<key>".
std::string folder_of(const Setup& setup, std::uint64_t seed);
/// What training does beside the optimizer's own rule: "learned prior, max_change 3, balance, keep best".
std::string safeguards_text(const Setup& setup);
/// Its settings for ModelRecord::recipe, under a manifest's names.
std::string recipe_of(const Setup& setup);
/// Every field but those that only name, place or score the run. So a new one is part of the run's key unless
/// it is taken out here. The evaluations that choose the model must have their own keys already.
Json deciding_fields(const Setup& setup);
/// The first digits of the checksum of this JSON. Unset fields do not count, so that a plugin can gain an
/// option and keep its runs.
std::string key_of(const Json& json);
/// Text that is safe in a file's name and in a shell: of ASCII, only letters, digits, . _ and -.
std::string slug_of(std::string_view text);

}  // namespace schatten
