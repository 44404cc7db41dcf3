#pragma once

#include <fstream>
#include <string>
#include <vector>

#include <schatten/data/dataset.hpp>
#include <schatten/host/evaluation.hpp>
#include <schatten/host/model_store.hpp>
#include <schatten/host/run/context.hpp>
#include <schatten/host/run/metrics.hpp>
#include <schatten/host/run/store.hpp>
#include <schatten/host/run/validation_curve.hpp>
#include <schatten/host/training.hpp>

namespace schatten {

/// Writes a run's learning curves and snapshots, at log-spaced shares of its budget.
class Observer {
 public:
  /// Its arguments must outlive it.
  Observer(const Setup& setup, const Dataset& dataset, const Model& model, ModelRecord record,
           TaskFolder folder, const RunContext& context);

  /// The text of metrics.jsonl so far.
  const std::string& metrics() const { return metrics_; }
  const ValidationCurve& validation() const { return validation_; }
  /// The parameters at that curve's best point, if the run keeps them.
  const Parameters& best() const { return best_; }
  bool is_out_of_patience() const;
  /// Puts the files back to a checkpoint, or with nothing to the start.
  void rewind(std::string metrics, Parameters best, std::uint64_t updates);
  /// Records whatever falls due as the share of the budget goes from `before` to `now`. If it is interrupted,
  /// it can be called again.
  void observe(const Trainer& trainer, double before, double now, TrainingCost& cost);

 private:
  std::string curve_lines(const Trainer& trainer, CurvePoint point) const;

  const Setup& setup_;
  const Model& model_;
  ModelRecord record_;
  TaskFolder folder_;
  const RunContext& context_;
  std::vector<Scorer> scorers_;
  std::vector<double> curve_marks_;
  std::vector<double> snapshot_marks_;
  std::string metrics_;
  std::ofstream metrics_file_;
  ValidationCurve validation_;
  Parameters best_;
};

/// The updates that a budget gives, or a guess for one in seconds.
double nominal_updates(const Budget& budget, std::size_t batch, std::size_t training_rows);

}  // namespace schatten
