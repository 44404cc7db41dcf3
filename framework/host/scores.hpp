#pragma once

#include <string>
#include <vector>

#include <schatten/core/result.hpp>
#include <schatten/host/json.hpp>

namespace schatten {

/// A result, with where it came from.
struct Score {
  std::string evaluator;
  std::string label;
  std::string split;
  Result result;
};

/// A figure without values per example is not about the split that was given; its split is "simulated".
Score make_score(std::string evaluator, std::string label, std::string split, Result result);

std::string_view name_of(ResultKind kind);
/// Whether it can be printed and ranked.
bool is_finite(const Result& result);
/// Adds a warning to results on the same examples that should agree and do not.
void cross_check(std::vector<Score>& scores);

/// Without `per_example`.
Json to_json(const Score& score);
Score score_of(const Json& json);

/// The cells that show a score in a table, their headings and their alignment.
std::vector<std::string> score_cells(const Score& score);
std::vector<std::string> score_headings();
constexpr std::string_view kScoreAlignment = "llrlrrlrr";
/// To about the precision that its error warrants, and at least two decimals.
std::string figure_text(double value, double error);

}  // namespace schatten
