#include <schatten/host/run/observer.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include <schatten/data/files.hpp>
#include <schatten/host/run/resumable_evaluation.hpp>
#include <schatten/host/task_data.hpp>

namespace schatten {
namespace {

namespace fs = std::filesystem;

/// Lines of metrics.jsonl in a run without curves.
constexpr std::size_t kPlainPoints = 20;

/// Up to `count` shares of the budget that fall on distinct updates. The last is 1.
std::vector<double> log_spaced(std::size_t count, double updates) {
  constexpr double kSpan = 300;
  const double first = std::max(1.0, updates / kSpan);
  std::vector<double> marks;
  double update = 0;
  for (std::size_t i = 0; i + 1 < count; ++i) {
    update = std::max(update + 1, std::round(first * std::pow(updates / first, i / (count - 1.0))));
    if (update < updates) marks.push_back(update / updates);
  }
  if (count > 0) marks.push_back(1);
  return marks;
}

std::size_t reached(const std::vector<double>& marks, double share) {
  return std::ranges::upper_bound(marks, share) - marks.begin();
}

}  // namespace

double nominal_updates(const Budget& budget, std::size_t batch, std::size_t training_rows) {
  constexpr double kUpdatesPerSecond = 100;
  if (budget.unit == "epochs") return budget.amount * training_rows / std::min(batch, training_rows);
  return budget.amount * (budget.unit == "seconds" ? kUpdatesPerSecond : 1);
}

Observer::Observer(const Setup& setup, const Dataset& dataset, const Model& model, ModelRecord record,
                   TaskFolder folder, const RunContext& context)
    : setup_(setup),
      model_(model),
      record_(std::move(record)),
      folder_(std::move(folder)),
      context_(context) {
  for (const EvaluationSpec& curve : setup.curves) {
    scorers_.emplace_back(context.registry, curve, *find_split(dataset, curve.split)->examples,
                          &record_.summary, record_.preprocessing.scales);
  }
  const double updates = nominal_updates(setup.budget, setup.batch, record_.summary.rows);
  curve_marks_ = log_spaced(scorers_.empty() ? kPlainPoints : setup.curve_points, updates);
  snapshot_marks_ = log_spaced(setup.snapshots, updates);
}

bool Observer::is_out_of_patience() const {
  return setup_.stopping.patience > 0 && validation_.points_since_best() >= setup_.stopping.patience;
}

void Observer::rewind(std::string metrics, Parameters best, std::uint64_t updates) {
  metrics_ = std::move(metrics);
  best_ = std::move(best);
  validation_ = {};
  validation_.add(parse_metrics(metrics_));
  // A new file, so that no earlier writer can still append to it.
  write_atomically(folder_.metrics(), metrics_);
  metrics_file_ = std::ofstream(folder_.metrics(), std::ios::app);
  std::error_code ignored;
  for (const auto& snapshot : fs::directory_iterator(folder_.snapshots(), ignored)) {
    if (std::strtoull(snapshot.path().stem().c_str(), nullptr, 10) > updates) fs::remove(snapshot.path());
  }
}

std::string Observer::curve_lines(const Trainer& trainer, CurvePoint point) const {
  const auto bound = model_.bind(trainer.parameters());
  Listener nobody;
  const RunContext quiet{context_.registry, nobody, context_.stop};
  std::string lines;
  for (std::size_t i = 0; i < scorers_.size(); ++i) {
    ResumableEvaluation evaluation(record_.seed, "curve", {}, quiet);
    for (Score& score : scorers_[i].score(*bound, evaluation)) {
      if (!std::isfinite(score.result.value)) continue;
      point.score = std::move(score);
      point.score->split = setup_.curves[i].split;
      lines += json_text(to_json(point)) + '\n';
    }
  }
  return lines;
}

void Observer::observe(const Trainer& trainer, double before, double now, TrainingCost& cost) {
  if (reached(snapshot_marks_, now) > reached(snapshot_marks_, before)) {
    record_.updates = trainer.updates();
    save_model(folder_.snapshots() / fmt::format("{}.npz", cost.updates), record_, model_.blocks(),
               trainer.parameters());
  }
  const std::size_t points = reached(curve_marks_, now);
  if (points == reached(curve_marks_, before)) return;
  // Only a budget in seconds lets the clock decide: it drops points once the curves are over their share.
  const bool over_allowance =
      setup_.budget.unit == "seconds" && now < 1 &&
      cost.curve_seconds > setup_.budget.amount / 2 * (points - 1) / curve_marks_.size();
  const Stopwatch watch;
  const CurvePoint point{
      {1.0 * cost.updates, 1.0 * cost.examples, cost.train_seconds, 1.0 * trainer.last_batch()},
      trainer.logged()};
  std::string lines = scorers_.empty() || over_allowance ? "" : curve_lines(trainer, point);
  cost.curve_seconds += watch.seconds();
  if (lines.empty()) lines = json_text(to_json(point)) + '\n';
  if (!metrics_file_.write(lines.data(), lines.size()).flush()) {
    const std::string cause = std::strerror(errno);
    metrics_file_.close();
    std::error_code ignored;
    fs::resize_file(folder_.metrics(), metrics_.size(), ignored);
    throw Error("cannot write {}: {}", folder_.metrics().string(), cause);
  }
  metrics_ += lines;
  if (validation_.add(parse_metrics(lines)) && setup_.stopping.keeps_best) best_ = trainer.parameters();
}

}  // namespace schatten
