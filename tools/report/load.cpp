#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include <schatten/core/errors.hpp>
#include <schatten/data/files.hpp>

#include "results.hpp"

namespace schatten::report {
namespace {

using Json = nlohmann::ordered_json;
using Texts = std::vector<std::string>;

constexpr int kFormat = 1;
constexpr std::string_view kRebuild = "`schatten report` on the folder writes it afresh";

/// The member, or null if there is none.
const Json& member(const Json& object, const char* key) {
  static const Json null;
  const auto entry = object.find(key);
  return entry == object.end() ? null : *entry;
}

template <class T>
T get(const Json& object, const char* key, T otherwise = {}) {
  const Json& value = member(object, key);
  return value.is_null() ? std::move(otherwise) : value.get<T>();
}

std::string text(const Json& object, const char* key, const std::string& otherwise = {}) {
  return get(object, key, otherwise);
}

std::vector<Score> scores_of(const Json& results) {
  std::vector<Score> scores;
  for (const Json& result : results) {
    scores.push_back(
        {{text(result, "label", text(result, "evaluator")), text(result, "split"), text(result, "metric"),
          text(result, "kind"), get<std::int64_t>(result, "examples"), get(result, "higher_is_better", true)},
         get(result, "value", kMissing),
         get(result, "standard_error", kMissing),
         get(result, "perplexity_per_word", kMissing),
         get(result, "perplexity_per_document", kMissing),
         get<Texts>(result, "warnings"),
         get(result, "baseline", kMissing),
         get(result, "baseline_perplexity_per_word", kMissing),
         get(result, "far_mass", kMissing),
         text(result, "arrays")});
  }
  return scores;
}

Run run_of(const Json& json, const std::filesystem::path& folder) {
  const Json& labels = member(json, "labels");
  Run run{.id = json.at("id"),
          .problem = text(labels, "problem", text(json, "problem")),
          .model = text(labels, "model", text(json, "model")),
          .optimizer = text(labels, "optimizer", text(json, "optimizer")),
          .is_trial = text(json, "role") == "trial",
          .seed = get<std::uint64_t>(json, "seed"),
          .status = json.at("status"),
          .error = text(json, "error"),
          .updates = get<double>(json, "updates"),
          .examples = get<double>(json, "examples"),
          .seconds = get<double>(json, "train_seconds"),
          .cpu = text(json, "cpu"),
          .threads = get<std::int64_t>(json, "threads", 1),
          .scores = scores_of(member(json, "results"))};
  if (const std::string path = text(json, "path"); !path.empty()) run.folder = folder / path;
  for (const auto& [key, value] : member(json, "varied").items()) {
    run.varied[key] = {value.is_string() ? value.get<std::string>() : value.dump(),
                       value.is_number() ? value.get<double>() : kMissing};
  }
  if (const Json& tuning = member(json, "tuning"); !tuning.is_null()) {
    run.tuning = {get<Texts>(tuning, "keys"),    get<std::int64_t>(tuning, "trials"),
                  get<bool>(tuning, "chosen"),   get(tuning, "score", kMissing),
                  get<bool>(tuning, "at_edge"),  get<bool>(tuning, "evaluation_warned"),
                  get<Texts>(tuning, "warnings")};
  }
  for (const Json& curve : member(json, "curves")) {
    run.curves.push_back({.measure = {text(curve, "evaluator"), text(curve, "split"), text(curve, "metric")},
                          .warnings = get<Texts>(curve, "warnings"),
                          .baseline = get(curve, "baseline", kMissing),
                          .examples = get<std::int64_t>(curve, "scored")});
  }
  return run;
}

Results load_summary(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / "summary.json";
  try {
    const Json json = Json::parse(read_file(file));
    if (const int format = json.at("format"); format > kFormat) {
      throw InputError("{}: its format is {}, and this program reads up to {}; use a newer Schatten",
                       file.string(), format, kFormat);
    }
    Results results{text(json, "name"), text(json, "version")};
    for (const Json& entry : member(json, "problems")) {
      const Json& reference = member(entry, "reference");
      Problem& problem = results.problems.emplace_back(Problem{
          text(entry, "label"), get<Texts>(entry, "warnings"), scores_of(member(reference, "results")),
          get<std::map<std::string, double>>(entry, "rows"), get(entry, "columns", kMissing)});
      if (const std::string error = text(reference, "error"); !error.empty()) {
        problem.warnings.push_back("the generating model was not scored: " + error);
      }
    }
    if (const Json& manifest = member(json, "manifest"); !manifest.is_null())
      results.manifest = manifest.dump(2);
    for (const Json& run : json.at("runs")) results.runs.push_back(run_of(run, folder));
    return results;
  } catch (const Json::exception& error) {
    throw InputError("{} is damaged ({}); {}", file.string(), error.what(), kRebuild);
  }
}

/// Takes one record off the front of `rest`, and undoes csv_cell().
void take_record(std::string_view& rest, Texts& cells) {
  cells.assign(1, "");
  bool quoted = false;
  std::size_t at = 0;
  for (; at < rest.size() && (quoted || rest[at] != '\n'); ++at) {
    const char c = rest[at];
    if (c == '"') {
      quoted = !quoted;
      if (quoted && at > 0 && rest[at - 1] == '"') cells.back() += c;
    } else if (c == ',' && !quoted) {
      cells.emplace_back();
    } else if (c != '\r' || quoted) {
      cells.back() += c;
    }
  }
  rest.remove_prefix(std::min(at + 1, rest.size()));
  for (std::string& cell : cells) {
    if (cell.starts_with('\'') && cell.find_first_of("=+-@\t\r", 1) == 1) cell.erase(0, 1);
  }
}

double number_of(const std::string& cell) {
  if (cell.empty() || cell == "null") return kMissing;
  double value = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (error != std::errc{} || end != cell.data() + cell.size()) throw Error("\"{}\" is not a number", cell);
  return value;
}

void add_point(const Texts& cells, Run& run) {
  Measure measure{.evaluator = cells[6], .split = cells[5], .metric = cells[7], .kind = cells[10]};
  for (const Score& score : run.scores) {
    if (score.measure.metric == measure.metric) measure.higher_is_better = score.measure.higher_is_better;
  }
  // The summary describes a curve before its points say what kind it is.
  auto curve = std::ranges::find_if(run.curves, [&](const Curve& known) {
    return known.values.empty()
               ? known.measure.split == measure.split && known.measure.metric == measure.metric
               : known.measure == measure;
  });
  if (curve == run.curves.end()) curve = run.curves.emplace(curve);
  curve->measure = measure;
  curve->doubted.push_back(cells.size() > 11 && cells[11] == "true");
  curve->progress.push_back(
      {number_of(cells[1]), number_of(cells[2]), number_of(cells[3]), number_of(cells[4])});
  curve->values.push_back(number_of(cells[8]));
}

void load_curves(const std::filesystem::path& file, std::vector<Run>& runs) {
  const Texts columns{"run",       "update", "examples", "seconds",        "batch", "split",
                      "evaluator", "metric", "value",    "standard_error", "kind"};
  std::unordered_map<std::string, Run*> by_id;
  for (Run& run : runs) by_id[run.id] = &run;
  const std::string content = read_file(file);
  std::string_view rest = content;
  Texts cells;
  for (std::size_t line = 1; !rest.empty(); ++line) {
    take_record(rest, cells);
    try {
      if (cells.size() < columns.size() ||
          (line == 1 && !std::equal(columns.begin(), columns.end(), cells.begin()))) {
        throw Error("expected the columns {}", fmt::join(columns, ","));
      }
      if (const auto run = by_id.find(cells[0]); line > 1 && run != by_id.end())
        add_point(cells, *run->second);
    } catch (const Error& error) {
      throw InputError("{}, line {}: {}; {}", file.string(), line, error.what(), kRebuild);
    }
  }
}

/// "rbm: hidden 50, init_scale 0.01", without the options that are not set.
std::string options_text(const Json& options, const char* title_key = "plugin") {
  Texts parts;
  for (const auto& [key, value] : options.items()) {
    if (key == title_key || value.is_null()) continue;
    parts.push_back(key + " " + (value.is_string() ? value.get<std::string>() : value.dump()));
  }
  const std::string title = text(options, title_key);
  return fmt::format("{}{}{}", title, title.empty() || parts.empty() ? "" : ": ", fmt::join(parts, ", "));
}

std::vector<RunRecord::Split> splits_of(const Json& data) {
  std::vector<RunRecord::Split> splits;
  for (const char* name : {"train", "validation", "test"}) {
    const std::string checksum = text(data.at("checksums"), name);
    if (checksum.empty()) continue;
    const Json& given = data.at("request").at(name);
    std::string source = given.is_object() ? options_text(given, "file") : "";
    if (given.is_number()) source = fmt::format("a share of {} of the training rows", given.dump());
    splits.push_back({name, source.empty() ? text(data, "synthetic") : source, checksum});
  }
  return splits;
}

}  // namespace

Results load_results(const std::filesystem::path& folder) {
  Results results = load_summary(folder);
  if (std::filesystem::exists(folder / "curves.csv")) load_curves(folder / "curves.csv", results.runs);
  for (Run& run : results.runs)
    std::erase_if(run.curves, [](const Curve& curve) { return curve.values.empty(); });
  return results;
}

std::vector<Progress> load_progress(const Run& run) {
  if (!run.curves.empty()) return run.curves.front().progress;
  std::vector<Progress> points;
  if (run.folder.empty()) return points;
  std::ifstream file(run.folder / "metrics.jsonl");
  try {
    for (std::string line; std::getline(file, line);) {
      const Json row = Json::parse(line);
      points.push_back({row.at("update"), row.at("examples"), row.at("seconds"), row.at("batch")});
    }
  } catch (const Json::exception&) {
    return {};
  }
  return points;
}

std::map<std::string, std::vector<std::pair<double, double>>> load_logged(const Run& run) {
  std::map<std::string, std::vector<std::pair<double, double>>> logged;
  std::ifstream file(run.folder.empty() ? run.folder : run.folder / "metrics.jsonl");
  try {
    for (std::string line; std::getline(file, line);) {
      if (line.find(R"("logged")") == std::string::npos) continue;
      const Json row = Json::parse(line);
      for (const auto& [name, value] : member(row, "logged").items()) {
        auto& points = logged[name];
        // Each split and metric of one point repeats it.
        if (value.is_number() && (points.empty() || points.back().first < row.at("update").get<double>()))
          points.emplace_back(row.at("update"), value);
      }
    }
  } catch (const Json::exception&) {
    return {};
  }
  return logged;
}

std::optional<RunRecord> load_record(const Run& run) {
  if (run.folder.empty()) return std::nullopt;
  try {
    const Json json = Json::parse(std::ifstream(run.folder / "run.json"));
    Texts rules;
    for (const auto& [block, rule] : json.at("rules").items()) {
      rules.push_back(fmt::format("{}: {} {:.3g}", block, text(rule, "rule"), get(rule, "rate", kMissing)));
    }
    Texts samplers;
    for (const Json& sampler : json.at("samplers")) samplers.push_back(options_text(sampler));
    const Json& curves = member(json.at("curves"), "evaluator");
    return RunRecord{
        .splits = splits_of(json.at("data")),
        .data_options = options_text(json.at("data").at("request").at("options")),
        .model = options_text(json.at("model")),
        .samplers = fmt::to_string(fmt::join(samplers, "; ")),
        .start = text(json.at("init"), "file", json.at("pretraining").is_null() ? "" : "pre-trained"),
        .curves = curves.is_null() ? "" : options_text(curves),
        .optimizer = options_text(json.at("optimizer")),
        .training = options_text(json.at("train")),
        .rules = fmt::format("{}; {}", text(json, "schedule"), fmt::join(rules, ", "))};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::string preprocessing_of(const std::string& metadata) {
  const Json json = Json::parse(metadata, nullptr, /*allow_exceptions=*/false);
  const Json& preprocessing = member(json, "preprocessing");
  return preprocessing.is_object() ? preprocessing.dump() : "";
}

}  // namespace schatten::report
