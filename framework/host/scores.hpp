#pragma once

#include <string>
#include <vector>

#include <schatten/core/result.hpp>
#include <schatten/host/baseline.hpp>
#include <schatten/host/json.hpp>

namespace schatten {

/// A result, with where it came from and what to judge it by.
struct Score {
  std::string evaluator;
  std::string label;
  /// "simulated" if the figure is not about the examples that were given.
  std::string split;
  Result result;
  /// The split's rows that `result.per_example` is of, ascending.
  std::vector<std::size_t> rows;
  std::optional<Baseline> baseline;
  /// The share of Z in modes that are far from the data, if there was a search for them.
  std::optional<double> far_mass;
  /// The file with its values per example and its modes, relative to the run's folder.
  std::string arrays;
};

/// Warns of a figure below its baseline, and of a model whose mass lies far from the data.
void add_model_warnings(Score& score);
/// The other warnings, which doubt the figure itself.
std::vector<std::string> accuracy_warnings(const Score& score);

std::string_view name_of(ResultKind kind);
/// Whether it can be printed and ranked.
bool is_finite(const Result& result);
/// Adds a warning to results of one model and split that should agree, and do not on the examples that they
/// share.
void cross_check(std::vector<Score>& scores);

/// Without `per_example`.
Json to_json(const Score& score);
Score score_of(const Json& json);

/// The cells that show a score in a table, their headings and their alignment.
std::vector<std::string> score_cells(const Score& score);
std::vector<std::string> score_headings();
constexpr std::string_view kScoreAlignment = "llrlrrlrrr";
/// What the table's baselines are, or nothing if the score has none.
std::string baseline_legend(const Score& score);
/// To about the precision that its error warrants, and at least two decimals.
std::string figure_text(double value, double error);

}  // namespace schatten
