#include <schatten/batch/summary.hpp>

#include <fmt/ranges.h>

#include <array>
#include <fstream>

#include <schatten/data/files.hpp>
#include <schatten/host/manifest/variation.hpp>
#include <schatten/host/version.hpp>

namespace schatten {
namespace {

constexpr std::array kRunColumns{"id",     "problem", "model", "optimizer", "model_label", "optimizer_label",
                                 "varied", "role",    "seed",  "status",    "updates",     "train_seconds",
                                 "cpu",    "threads", "path",  "error"};
constexpr std::array kResultColumns{"evaluator",
                                    "label",
                                    "split",
                                    "examples",
                                    "metric",
                                    "value",
                                    "standard_error",
                                    "kind",
                                    "higher_is_better",
                                    "spread_error",
                                    "monte_carlo_error",
                                    "log_z",
                                    "effective_sample_size",
                                    "steps",
                                    "perplexity_per_word",
                                    "perplexity_per_document",
                                    "warnings",
                                    "baseline",
                                    "log_z_floor",
                                    "far_mass"};
constexpr std::array kCurveColumns{"update", "examples", "seconds",        "batch", "split", "evaluator",
                                   "metric", "value",    "standard_error", "kind",  "warned"};

std::string cell_of(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_string()) return csv_cell(value.get<std::string>());
  if (value.is_object()) return csv_cell(varied_text(value));
  if (value.is_array())
    return csv_cell(fmt::to_string(fmt::join(value.get<std::vector<std::string>>(), " | ")));
  return json_text(value);
}

std::string cells_of(const Json& object, std::span<const char* const> columns) {
  std::vector<std::string> cells;
  cells.reserve(columns.size());
  for (const char* column : columns) cells.push_back(object.contains(column) ? cell_of(object[column]) : "");
  return fmt::to_string(fmt::join(cells, ","));
}

Json outcome_json(const TaskState& state, const std::optional<Job>& job, const Plan& plan) {
  Json json{{"status", name_of(state.status)},
            {"error", state.error.empty() ? Json() : Json(state.error)},
            {"path", job ? Json(plan.folder(*job)) : Json()},
            {"results", Json::array()}};
  for (const Score& score : state.scores) json["results"].push_back(to_json(score));
  return json;
}

Json tuning_json(std::size_t index, Ledger& ledger) {
  const Plan& plan = ledger.plan();
  const PlannedRun& run = plan.runs[index];
  if (!run.tuning) return {};
  const Tuning& tuning = plan.tunings[*run.tuning];
  const Verdict& verdict = ledger.verdict(*run.tuning);
  const std::optional<std::size_t> winner =
      verdict.winner ? std::optional(tuning.trials[*verdict.winner]) : std::nullopt;
  const std::optional<std::size_t> trial = run.role == "trial" ? index : winner;
  const std::vector<Score> scores = trial ? ledger.state(plan.runs[*trial]).scores : std::vector<Score>{};
  Json keys = Json::array();
  for (const auto& item : tuning.values.front().items()) keys.push_back(item.key());
  return {{"keys", keys},
          {"trials", tuning.trials.size()},
          {"chosen", winner && trial == winner},
          {"score", scores.empty() ? Json() : Json(scores.front().result.value)},
          {"at_edge", verdict.at_edge},
          {"evaluation_warned", verdict.evaluation_warned},
          {"warnings", verdict.warnings}};
}

Json run_json(std::size_t index, Ledger& ledger) {
  const Plan& plan = ledger.plan();
  const PlannedRun& run = plan.runs[index];
  const Setup& setup = plan.typical_setup(run);
  const TaskState state = ledger.state(run);
  const std::string& problem = plan.problems[run.problem].label;
  Json json{
      {"id", run.id},
      {"problem", problem},
      {"model", setup.model.plugin},
      {"optimizer", setup.optimizer.plugin},
      {"labels", {{"problem", problem}, {"model", run.model_label}, {"optimizer", run.optimizer_label}}},
      {"varied", run.varied},
      {"role", run.role},
      {"seed", run.seed},
      {"updates", state.cost.updates},
      {"examples", state.cost.examples},
      {"train_seconds", state.cost.train_seconds},
      {"cpu", state.cost.cpu},
      {"threads", state.cost.threads},
      {"tuning", tuning_json(index, ledger)}};
  if (const auto winner = run.setup ? std::nullopt : ledger.verdict(*run.tuning).winner) {
    json["varied"].update(plan.tunings[*run.tuning].values[*winner]);
  }
  json.update(outcome_json(state, ledger.job(run), plan));
  return json;
}

Json problem_json(std::size_t index, Ledger& ledger) {
  const Plan& plan = ledger.plan();
  const PlannedProblem& problem = plan.problems[index];
  Json json{{"label", problem.label},
            {"rows", problem.rows},
            {"columns", problem.columns},
            {"warnings", problem.warnings},
            {"reference", nullptr}};
  if (const std::optional<Job> job = plan.reference(index)) {
    json["reference"] = outcome_json(ledger.state(*job), job, plan);
    json["reference"]["model"] = plan.setups[job->setup].model.plugin;
  }
  return json;
}

std::string summary_rows(Json run) {
  run["model_label"] = Json(run["labels"]["model"]);
  run["optimizer_label"] = Json(run["labels"]["optimizer"]);
  if (run["results"].empty()) run["results"].push_back(Json::object());
  const std::string shared = cells_of(run, kRunColumns);
  std::string rows;
  for (const Json& result : run["results"])
    rows += fmt::format("{},{}\n", shared, cells_of(result, kResultColumns));
  return rows;
}

/// Returns the rows of curves.csv, and adds to `curves` what is the same all along each, with its last
/// warnings.
std::string curve_rows(const std::string& id, const TaskFolder& folder, Json& curves) {
  std::ifstream metrics(folder.metrics());
  std::string rows;
  for (std::string line; std::getline(metrics, line);) {
    const Json point = Json::parse(line, nullptr, false);
    if (!point.contains("value")) continue;
    rows += fmt::format("{},{}\n", id, cells_of(point, kCurveColumns));
    Json curve;
    for (const char* key : {"split", "evaluator", "metric", "scored", "baseline"})
      curve[key] = point.value(key, Json());
    auto known = std::find_if(curves.begin(), curves.end(), [&](const Json& other) {
      return other["split"] == curve["split"] && other["metric"] == curve["metric"];
    });
    if (known == curves.end()) {
      curve["warnings"] = Json::array();
      known = curves.insert(curves.end(), curve);
    }
    if (point.value("warned", Json()) == true) (*known)["warnings"] = point.value("warnings", Json::array());
  }
  return rows;
}

}  // namespace

void write_summary(Ledger& ledger) {
  const Plan& plan = ledger.plan();
  Json problems = Json::array();
  for (std::size_t index = 0; index < plan.problems.size(); ++index)
    problems.push_back(problem_json(index, ledger));
  Json runs = Json::array();
  std::string table = fmt::format("{},{}\n", fmt::join(kRunColumns, ","), fmt::join(kResultColumns, ","));
  std::string curves = fmt::format("run,{}\n", fmt::join(kCurveColumns, ","));
  for (std::size_t index = 0; index < plan.runs.size(); ++index) {
    const PlannedRun& run = plan.runs[index];
    runs.push_back(run_json(index, ledger));
    table += summary_rows(runs.back());
    Json& described = runs.back()["curves"] = Json::array();
    if (const std::optional<Job> job = ledger.job(run))
      curves += curve_rows(run.id, ledger.folder(*job), described);
  }
  write_atomically(ledger.output_folder() / "summary.csv", table);
  write_atomically(ledger.output_folder() / "curves.csv", curves);
  write_record(ledger.output_folder() / "summary.json",
               {{"name", plan.name},
                {"version", version()},
                {"manifest", plan.manifest.empty() ? Json() : Json::parse(plan.manifest)},
                {"problems", std::move(problems)},
                {"runs", std::move(runs)}});
}

}  // namespace schatten
