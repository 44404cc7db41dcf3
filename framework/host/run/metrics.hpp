#pragma once

// metrics.jsonl: a line for each figure at each point of a run's learning curves.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <schatten/core/logged.hpp>
#include <schatten/host/json.hpp>
#include <schatten/host/score.hpp>

namespace schatten {

/// How far a run had come.
struct Progress {
  double updates;
  double examples;
  double seconds;
  double batch;
};

struct CurvePoint {
  Progress progress;
  LoggedNumbers logged;
  /// None in a run without curves.
  std::optional<Score> score;
};

Json to_json(const CurvePoint& point);
/// A line that is damaged, as the last may be after a kill, is passed over. A missing file has no points.
std::vector<CurvePoint> read_metrics(const std::filesystem::path& file);
std::vector<CurvePoint> parse_metrics(const std::string& text);

}  // namespace schatten
