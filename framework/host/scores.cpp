#include <schatten/host/scores.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

namespace schatten {
namespace {

constexpr std::array<std::string_view, 4> kKinds{"exact", "lower_bound", "upper_bound", "estimate"};

constexpr std::array<std::pair<const char*, std::optional<double> Result::*>, 6> kOptionalFigures{{
    {"spread_error", &Result::spread_error},
    {"monte_carlo_error", &Result::monte_carlo_error},
    {"log_z", &Result::log_z},
    {"effective_sample_size", &Result::effective_sample_size},
    {"perplexity_per_word", &Result::perplexity_per_word},
    {"perplexity_per_document", &Result::perplexity_per_document},
}};

double number_of(const Json& json) { return json.is_null() ? NAN : json.get<double>(); }

std::string in_words(std::string_view name) {
  std::string words(name);
  std::ranges::replace(words, '_', ' ');
  return words;
}

}  // namespace

Score make_score(std::string evaluator, std::string label, std::string split, Result result) {
  if (result.per_example.empty()) split = "simulated";
  return {std::move(evaluator), std::move(label), std::move(split), std::move(result)};
}

std::string_view name_of(ResultKind kind) { return kKinds.at(static_cast<std::size_t>(kind)); }

bool is_finite(const Result& result) {
  return std::isfinite(result.value) && std::isfinite(result.standard_error) &&
         std::isfinite(result.perplexity_per_word.value_or(0)) &&
         std::isfinite(result.perplexity_per_document.value_or(0));
}

void cross_check(std::vector<Score>& scores) {
  std::vector<Result> results;
  results.reserve(scores.size());
  for (Score& score : scores) results.push_back(std::move(score.result));
  cross_check(results);
  for (std::size_t i = 0; i < scores.size(); ++i) scores[i].result = std::move(results[i]);
}

Json to_json(const Score& score) {
  const Result& result = score.result;
  Json json{{"evaluator", score.evaluator},
            {"label", score.label},
            {"split", score.split},
            {"examples", result.examples},
            {"metric", result.metric},
            {"value", result.value},
            {"higher_is_better", result.higher_is_better},
            {"standard_error", result.standard_error},
            {"kind", name_of(result.kind)},
            {"warnings", result.warnings}};
  for (const auto& [name, figure] : kOptionalFigures) {
    if (result.*figure) json[name] = *(result.*figure);
  }
  if (result.steps) json["steps"] = *result.steps;
  return json;
}

Score score_of(const Json& json) {
  const auto* kind = std::ranges::find(kKinds, json.at("kind").get<std::string>());
  Result result{
      .metric = json.at("metric"),
      .kind = kind == kKinds.end() ? ResultKind::estimate : static_cast<ResultKind>(kind - kKinds.begin()),
      .higher_is_better = json.at("higher_is_better"),
      .examples = json.at("examples"),
      .value = number_of(json.at("value")),
      .standard_error = number_of(json.at("standard_error")),
      .warnings = json.at("warnings")};
  for (const auto& [name, figure] : kOptionalFigures) {
    if (json.contains(name)) result.*figure = number_of(json[name]);
  }
  if (json.contains("steps")) result.steps = json["steps"].get<std::size_t>();
  return {json.at("evaluator"), json.at("label"), json.at("split"), std::move(result)};
}

std::string figure_text(double value, double error) {
  if (std::abs(value) >= 1e9) return fmt::format("{:.3e}", value);
  const int decimals =
      error > 0 ? static_cast<int>(std::clamp(1 - std::floor(std::log10(error)), 2.0, 4.0)) : 2;
  return fmt::format("{:.{}f}", value, decimals);
}

std::vector<std::string> score_headings() {
  return {"evaluator", "split", "examples",        "metric",   "nats",
          "error",     "kind",  "perplexity/word", "/document"};
}

std::vector<std::string> score_cells(const Score& score) {
  const Result& result = score.result;
  const auto perplexity = [](const std::optional<double>& value) {
    return value ? figure_text(*value, 0) : "";
  };
  return {score.label,
          score.split,
          std::to_string(result.examples),
          in_words(result.metric),
          figure_text(result.value, result.standard_error),
          "± " + figure_text(result.standard_error, result.standard_error),
          in_words(name_of(result.kind)),
          perplexity(result.perplexity_per_word),
          perplexity(result.perplexity_per_document)};
}

}  // namespace schatten
