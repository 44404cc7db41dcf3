#include <schatten/batch/curve_size.hpp>

#include <algorithm>

#include <schatten/core/capabilities.hpp>
#include <schatten/host/pairing.hpp>

namespace schatten {
namespace {

constexpr double kShareOfTraining = 0.4;
constexpr double kMostPoints = 20;
constexpr double kFewestPoints = 5;
constexpr double kMostExamples = 1000;
/// Below this many examples it is points that are given up.
constexpr double kAmpleExamples = 60;
constexpr double kFewestExamples = 25;
constexpr double kFewestSteps = 20;
constexpr double kChainsForZ = 25;

/// Costs, in sweeps: an example's gradient; scoring it in closed form, which is done in double; a step for Z,
/// with its weights and its share of the stratified run; and one start of the search for modes.
constexpr double kGradient = 2;
constexpr double kClosedForm = 5;
constexpr double kStepForZ = 2;
constexpr double kSearchStart = 50;

/// The sweeps of each phase that one point may take. They are kept apart, since their costs can differ
/// widely.
struct Allowance {
  double posterior;
  double model;

  Allowance operator/(double points) const { return {posterior / points, model / points}; }
};

/// Whether the hidden units can be summed out, so that the posterior takes one pass.
bool has_exact_posterior(const CurveRequest& request) {
  const auto paths = find<Annealing>(request.bound);
  return paths && paths->clamped()->log_sums(request.example);
}

Allowance whole_allowance(const CurveRequest& request) {
  const auto of = [&](const Choice& sampler) {
    return kShareOfTraining * request.examples_drawn * (kGradient + number_in(sampler, "sweeps", 1)) /
           request.splits;
  };
  const double model = of(request.samplers.back());
  if (has_exact_posterior(request)) return {model / 5, model * 4 / 5};
  return {of(request.samplers.front()), model};
}

double examples_within(const CurveRequest& request, double affordable) {
  const double most = number_in(request.evaluator, "examples", kMostExamples);
  return request.examples_are_fixed ? most : std::min(std::max(affordable, kFewestExamples), most);
}

double points_within(const CurveRequest& request, double affordable) {
  // fmax, since a run of no updates can afford 0 / 0 points.
  return request.points.value_or(std::min(std::fmax(std::floor(affordable), kFewestPoints), kMostPoints));
}

OptionValue count_of(double number) { return static_cast<std::int64_t>(number); }

/// For an evaluator that is used as it is. It goes by the options that plugins have in common.
CurveSize size_as_given(const CurveRequest& request) {
  constexpr double kAutomaticSteps = 1000;
  const Choice& evaluator = request.evaluator;
  const double sweeps = number_in(evaluator, "sweeps", 0) + number_in(evaluator, "samples", 0);
  const double steps =
      evaluator.options.contains("steps") ? number_in(evaluator, "steps", kAutomaticSteps) : 0;
  const double each = sweeps + steps == 0 ? 5 * kClosedForm
                      : has_exact_posterior(request)
                          ? kClosedForm
                          : 1 + (sweeps > 0 ? sweeps : steps * number_in(evaluator, "chains", 2));
  const double for_z = kStepForZ * steps * number_in(evaluator, "chains", 100) +
                       kSearchStart * number_in(evaluator, "search", 0);
  const Allowance whole = whole_allowance(request);
  const double points =
      points_within(request, std::min(whole.posterior / (each * examples_within(request, kAmpleExamples)),
                                      request.bound.model().normalized() ? HUGE_VAL : whole.model / for_z));
  return {static_cast<std::size_t>(points),
          {{"examples", count_of(examples_within(request, whole.posterior / points / each))}}};
}

/// Chooses the steps too, and which sums to enumerate.
class AnnealedCurve {
 public:
  explicit AnnealedCurve(const CurveRequest& request)
      : request_(request),
        whole_(whole_allowance(request)),
        enumeration_(require<Enumeration>(request.bound)) {
    const std::vector<Layer> layers = request.bound.model().layers();
    double hidden = 0;
    for (std::size_t layer = 1; layer < layers.size(); ++layer) hidden += layers[layer].size;
    ample_steps_ = std::clamp(8 * hidden, 100.0, 4000.0);
    // With few units, an example's error comes from chains that end in the wrong mode. More chains mend that,
    // and show it, sooner than more steps do.
    example_chains_ = std::clamp(std::round(800 / ample_steps_), 2.0, 8.0);
    anneals_z_ = !request.bound.model().normalized();
    anneals_examples_ = !has_exact_posterior(request);
  }

  CurveSize size() && {
    const double for_z =
        anneals_z_ ? settle(Phase::model, 2 * kStepForZ * kChainsForZ * std::max(ample_steps_, 400.0)) : 0;
    const double for_examples =
        anneals_examples_ ? settle(Phase::posterior, kAmpleExamples * example_chains_ * ample_steps_)
                          : kAmpleExamples * kClosedForm;
    const double points =
        points_within(request_, std::min(whole_.model / for_z, whole_.posterior / for_examples));
    const Allowance each = whole_ / points;

    // The search gets a fifth of what Z may take.
    const double starts = std::clamp(each.model / 5 / kSearchStart, 50.0, 600.0);
    double steps = 4 * ample_steps_;
    if (anneals_z_) steps = std::min(steps, each.model * 4 / 5 / (kStepForZ * kChainsForZ));
    // Examples are given up before steps, and steps grow only once the examples are more than ample.
    const double steps_of_all = each.posterior / example_chains_;
    if (anneals_examples_) {
      steps = std::min(steps, std::max(std::min(ample_steps_, steps_of_all / kFewestExamples),
                                       steps_of_all / (5 * kAmpleExamples)));
    }
    steps = std::max(steps, kFewestSteps);
    const double examples = anneals_examples_ ? steps_of_all / steps : each.posterior / kClosedForm;
    const double chains = std::clamp(each.model * 4 / 5 / (kStepForZ * steps), kChainsForZ, 4 * kChainsForZ);
    return {static_cast<std::size_t>(points),
            {{"examples", count_of(examples_within(request_, examples))},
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
      if (request_.may_enumerate) cost = enumeration_->cost(phase, 2 * kAmpleExamples);
    } catch (const Unsupported&) {
      return annealing_cost;
    }
    const double allowance =
        (phase == Phase::model ? whole_.model : whole_.posterior) / points_within(request_, 0);
    if (cost > std::max(allowance, kStepForZ * kChainsForZ * kFewestSteps)) return annealing_cost;
    (phase == Phase::model ? anneals_z_ : anneals_examples_) = false;
    enumerated_units_ = std::max(enumerated_units_, enumeration_->units(phase));
    return cost + kAmpleExamples * kClosedForm;
  }

  const CurveRequest& request_;
  Allowance whole_;
  std::unique_ptr<Enumeration> enumeration_;
  /// What a trained model of this size usually needs to come within a nat.
  double ample_steps_;
  double example_chains_;
  bool anneals_z_;
  bool anneals_examples_;
  std::size_t enumerated_units_ = 0;
};

}  // namespace

CurveSize curve_size(const CurveRequest& request) {
  const bool chooses_steps = request.annealing_is_free && request.evaluator.options.contains("enumerate") &&
                             number_in(request.evaluator, "steps", 0) == 0;
  return chooses_steps ? AnnealedCurve(request).size() : size_as_given(request);
}

}  // namespace schatten
