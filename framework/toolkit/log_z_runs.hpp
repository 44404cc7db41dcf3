#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <schatten/toolkit/annealing_runs.hpp>

namespace schatten {

/// Several ways to anneal one log Z, and certain lower bounds on it. A run errs low by missing modes, and
/// high only by luck, so the largest Z is the one to believe.
class LogZRuns {
 public:
  using Anneal = std::function<SharedEstimate(std::size_t steps)>;

  /// The floors are for each example, or none.
  explicit LogZRuns(std::vector<double> floors) : floors_(std::move(floors)) {}
  void add(Anneal anneal) { runs_.push_back({std::move(anneal)}); }

  /// Runs those that may yet give the largest Z, and returns the largest.
  const Estimate& run(std::size_t steps);

  /// How far the floors raised the mean above every run.
  double shortfall() const { return shortfall_; }
  const SharedEstimate& latest(std::size_t run) const { return runs_.at(run).latest; }
  /// The run that most examples take their Z from, in the order of add().
  std::size_t leader() const { return leader_; }
  /// How far the nearest other run, or the floor, lies below the mean. Nothing if there is no other.
  std::optional<double> lead() const { return lead_; }

 private:
  struct Run {
    Anneal anneal;
    SharedEstimate latest;
    bool abandoned = false;
  };

  /// Of the runs that are level with the largest on this example, the most precise.
  std::size_t best_run(std::size_t row) const;
  void combine();

  std::vector<Run> runs_;
  std::vector<double> floors_;
  Estimate largest_;
  std::size_t leader_ = 0;
  double shortfall_ = 0;
  std::optional<double> lead_;
};

}  // namespace schatten
