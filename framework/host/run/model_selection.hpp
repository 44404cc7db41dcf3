#pragma once

#include <map>
#include <optional>

#include <schatten/host/run/run_parts.hpp>
#include <schatten/host/run/validation_curve.hpp>

namespace schatten {

/// The models that a run holds on to while it trains.
struct KeptModels {
  /// At the validation curve's best point.
  Parameters best;
  /// By update, to fall back on.
  std::map<std::uint64_t, Parameters> earlier;
};

/// The model that a run ends with.
struct Selected {
  Parameters parameters;
  /// How many of this run's updates it has had.
  std::uint64_t update = 0;
  /// Of the validation curve's best point in a run that goes by it, or of the model that it fell back on.
  std::optional<std::uint64_t> best_update;
  /// What balancing added to the training rows' mean log-likelihood, by its own estimate.
  std::optional<double> balancing_gain;
  double balancing_seconds = 0;
  std::vector<std::string> warnings;
};

/// Decides which of the models that training passes through is its result, and balances that one.
class ModelSelection {
 public:
  explicit ModelSelection(const RunParts& run) : run_(run) {}

  const KeptModels& kept() const { return kept_; }
  /// Goes back to a checkpoint.
  void rewind(const std::vector<CurvePoint>& points, KeptModels kept);

  /// Notes the iterate as the share of the budget goes from `before` to `now`. Returns the model that curves
  /// and snapshots should see, which at the end is the balanced one.
  const Parameters& pass(const Parameters& iterate, std::uint64_t update, double before, double now);
  /// Takes in the points that this model scored.
  void add(const std::vector<CurvePoint>& points, const Parameters& model);
  bool is_out_of_patience() const;

  Selected conclude(const Parameters& iterate, std::uint64_t update);

 private:
  Selected balanced(const Parameters& parameters, std::uint64_t update);
  const Selected& last(const Parameters& iterate, std::uint64_t update);
  /// If the chosen model is below the baseline, another that is above it.
  std::optional<Selected> fallback_from(const Selected& chosen);

  RunParts run_;
  ValidationCurve curve_;
  KeptModels kept_;
  std::optional<Selected> last_;
  double balancing_seconds_ = 0;
};

}  // namespace schatten
