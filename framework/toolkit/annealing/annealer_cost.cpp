// What annealing costs, and how it is fitted to a learning curve's budget.

#include <schatten/core/units.hpp>
#include <schatten/toolkit/annealing.hpp>

namespace schatten {
namespace {

constexpr double kAmpleExamples = CurveBudget::kAmpleExamples;
constexpr double kFewestExamples = CurveBudget::kFewestExamples;
constexpr double kFewestSteps = 20;
constexpr double kChainsForZ = 25;

/// In sweeps: an example in closed form; a step for Z, with its weights and its share of the stratified run;
/// and one start of the search for modes.
constexpr double kClosedForm = EvaluatorCost::kClosedForm;
constexpr double kStepForZ = 2;
constexpr double kSearchStart = 50;

OptionValue count_of(double number) { return static_cast<std::int64_t>(number); }

std::size_t units_to_anneal(const Model& model) {
  const Layer visible = model.layers().front();
  if (hidden_units(model) > 0) return hidden_units(model);
  return kind_of(visible.units).column_starts(visible.size).size() - 1;
}

class AnnealedCurve {
 public:
  AnnealedCurve(const BoundModel& bound, const Examples& example, const CurveBudget& budget)
      : whole_(budget), enumeration_(require<Enumeration>(bound)) {
    ample_steps_ = std::clamp(8.0 * units_to_anneal(bound.model()), 100.0, 4000.0);
    // With few units, an example's error comes from chains that end in the wrong mode. More chains mend that,
    // and show it, sooner than more steps do.
    example_chains_ = std::clamp(std::round(800 / ample_steps_), 2.0, 8.0);
    anneals_z_ = !bound.model().normalized();
    anneals_examples_ = !has_exact_posterior(bound, example);
    lacks_closed_form_ = anneals_examples_ && example.has_unobserved();
  }

  CurveSize size() && {
    const double for_z =
        anneals_z_ ? settle(Phase::model, 2 * kStepForZ * kChainsForZ * std::max(ample_steps_, 400.0)) : 0;
    const double for_examples =
        anneals_examples_ ? settle(Phase::posterior, kAmpleExamples * example_chains_ * ample_steps_)
                          : kAmpleExamples * kClosedForm;
    const double points =
        whole_.points_within(std::min(whole_.model / for_z, whole_.posterior / for_examples));
    const double posterior = whole_.posterior / points;
    const double model = whole_.model / points;

    // The search gets a fifth of what Z may take.
    const double starts = std::clamp(model / 5 / kSearchStart, 50.0, 600.0);
    double steps = 4 * ample_steps_;
    if (anneals_z_) steps = std::min(steps, model * 4 / 5 / (kStepForZ * kChainsForZ));
    // Examples are given up before steps, and steps grow only once the examples are more than ample.
    const double steps_of_all = posterior / example_chains_;
    if (anneals_examples_) {
      steps = std::min(steps, std::max(std::min(ample_steps_, steps_of_all / kFewestExamples),
                                       steps_of_all / (5 * kAmpleExamples)));
    }
    steps = std::max(steps, kFewestSteps);
    const double examples = anneals_examples_ ? steps_of_all / steps : posterior / kClosedForm;
    const double chains = std::clamp(model * 4 / 5 / (kStepForZ * steps), kChainsForZ, 4 * kChainsForZ);
    return {static_cast<std::size_t>(points),
            {{"examples", count_of(whole_.examples_within(examples))},
             {"steps", count_of(steps)},
             {"chains", count_of(chains)},
             {"example_chains", count_of(example_chains_)},
             {"search", count_of(anneals_z_ ? starts : 0)},
             {"enumerate", count_of(enumerated_units_)}}};
  }

 private:
  /// Decides whether this phase is enumerated: if that is cheaper, or if the fewest points can afford it.
  /// Returns the cost of an ample point.
  double settle(Phase phase, double annealing_cost) {
    double cost = HUGE_VAL;
    try {
      if (phase == Phase::posterior && lacks_closed_form_ && enumeration_->units(phase) == 0)
        return annealing_cost;
      if (whole_.may_enumerate) cost = enumeration_->cost(phase, 2 * kAmpleExamples);
    } catch (const Unsupported&) {
      return annealing_cost;
    }
    const double allowance =
        (phase == Phase::model ? whole_.model : whole_.posterior) / whole_.points_within(0);
    if (cost > std::max(allowance, kStepForZ * kChainsForZ * kFewestSteps)) return annealing_cost;
    (phase == Phase::model ? anneals_z_ : anneals_examples_) = false;
    enumerated_units_ = std::max(enumerated_units_, enumeration_->units(phase));
    return cost + kAmpleExamples * kClosedForm;
  }

  CurveBudget whole_;
  std::unique_ptr<Enumeration> enumeration_;
  /// What a trained model of this size usually needs to come within a nat.
  double ample_steps_;
  double example_chains_;
  bool anneals_z_;
  bool anneals_examples_;
  bool lacks_closed_form_;
  std::size_t enumerated_units_ = 0;
};

}  // namespace

EvaluatorCost Annealer::cost(const BoundModel& bound, const Examples& example) const {
  constexpr std::size_t kUsualSteps = 1000;
  const double steps = steps_.value_or(kUsualSteps);
  const double example_steps = example_steps_.value_or(kUsualSteps);
  return {.per_example = has_exact_posterior(bound, example)
                             ? kClosedForm
                             : 1 + example_steps * example_chains_.value_or(2),
          .shared = kStepForZ * steps * chains_.value_or(100) + kSearchStart * search_};
}

std::optional<CurveSize> Annealer::fit_curve(const BoundModel& bound, const Examples& example,
                                             const CurveBudget& budget) const {
  if (steps_) return std::nullopt;
  CurveSize size = AnnealedCurve(bound, example, budget).size();
  if (example_steps_) size.options["example_steps"] = size.options.at("steps");
  return size;
}

}  // namespace schatten
