#pragma once

// An output folder, as far as the report reads it.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <schatten/batch/statistics.hpp>

namespace schatten::report {

/// What a figure measures. Figures are compared only if this is the same.
struct Measure {
  /// The evaluator's label.
  std::string evaluator;
  std::string split;
  std::string metric;
  std::string kind;
  /// How many examples were scored; 0 if that is not known.
  std::int64_t examples = 0;
  bool higher_is_better = true;

  bool operator==(const Measure&) const = default;
  /// Times this, a higher value is a better one.
  double sign() const { return higher_is_better ? 1 : -1; }
};

struct Score {
  Measure measure;
  double value = kMissing;
  double standard_error = kMissing;
  double perplexity_per_word = kMissing;
  double perplexity_per_document = kMissing;
  std::vector<std::string> warnings;
  double baseline = kMissing;
  double baseline_perplexity = kMissing;
  double far_mass = kMissing;
  /// The file with its modes, relative to the run's folder.
  std::string arrays;
};

/// How far a run had come.
struct Progress {
  double updates;
  double examples;
  double seconds;
  double batch;
};

struct Curve {
  Measure measure;
  std::vector<Progress> progress;
  std::vector<double> values;
  /// Whether each point's evaluation warned, and what the last such said.
  std::vector<bool> doubted;
  std::vector<std::string> warnings;
  double baseline = kMissing;
  /// How many examples each point is of.
  std::int64_t examples = 0;
};

/// A value of `each` or `tune`.
struct Varied {
  std::string text;
  double number = kMissing;
};

struct Tuning {
  std::vector<std::string> keys;
  std::int64_t trials = 0;
  bool chosen = false;
  double score = kMissing;
  bool at_edge = false;
  bool evaluation_warned = false;
  std::vector<std::string> warnings;
};

struct Run {
  std::string id;
  /// Labels.
  std::string problem;
  std::string model;
  std::string optimizer;
  std::map<std::string, Varied> varied;
  bool is_trial = false;
  std::uint64_t seed = 0;
  std::string status;
  std::string error;
  double updates = 0;
  double examples = 0;
  double seconds = 0;
  std::string cpu;
  /// 0 if the run moved between thread counts.
  std::int64_t threads = 1;
  /// Empty if it has none yet.
  std::filesystem::path folder;
  std::vector<Score> scores;
  std::optional<Tuning> tuning;
  std::vector<Curve> curves;

  bool done() const { return status == "done"; }
  bool pending() const { return status == "pending"; }
  /// It diverged or failed.
  bool lost() const { return !done() && !pending(); }
};

struct Problem {
  std::string label;
  std::vector<std::string> warnings;
  /// The scores of the model that generated synthetic data.
  std::vector<Score> reference;
  std::map<std::string, double> rows;
  double columns = kMissing;
};

struct Results {
  std::string name;
  std::string version;
  std::vector<Problem> problems;
  std::vector<Run> runs;
  /// As JSON, or empty.
  std::string manifest;
};

/// A run's options, in words.
struct RunRecord {
  struct Split {
    std::string name;
    std::string source;
    std::string checksum;
  };
  std::vector<Split> splits;
  std::string data_options;
  std::string model;
  std::string samplers;
  std::string start;
  std::string curves;
  std::string optimizer;
  std::string training;
  /// "inverse_sqrt; c: l2 4, W1: spectral 0.32"
  std::string rules;
};

Results load_results(const std::filesystem::path& folder);

// These read the run's own folder, and give nothing if the file is missing or damaged.

/// The points at which the run logged its progress.
std::vector<Progress> load_progress(const Run& run);
/// By name: each number that its plugins logged, with the update.
std::map<std::string, std::vector<std::pair<double, double>>> load_logged(const Run& run);
std::optional<RunRecord> load_record(const Run& run);
/// The "preprocessing" of a model's metadata, as JSON, or nothing.
std::string preprocessing_of(const std::string& metadata);

}  // namespace schatten::report
