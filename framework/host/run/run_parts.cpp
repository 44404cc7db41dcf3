#include <schatten/host/run/run_parts.hpp>

#include <schatten/host/loader/devices.hpp>
#include <schatten/host/models/known_model.hpp>
#include <schatten/host/run/resumable_evaluation.hpp>
#include <schatten/host/scoring/baseline.hpp>
#include <schatten/host/scoring/model_warnings.hpp>
#include <schatten/host/scoring/scores.hpp>
#include <schatten/host/tasks/task_data.hpp>

namespace schatten {
namespace {

/// A scorer of the rows that have any weight, since the few of a spot check might otherwise have none.
class SpotScorer {
 public:
  SpotScorer(const RunParts& run, const EvaluationSpec& spec)
      : all_(*find_split(run.dataset, spec.split)->examples),
        counted_(without_weightless(all_)),
        scorer_(run.context.registry, spec, counted_ ? *counted_ : all_, &run.record.summary,
                run.record.preprocessing.unit_scales()) {}

  const Scorer& get() const { return scorer_; }

 private:
  static std::optional<Examples> without_weightless(const Examples& examples) {
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < examples.rows(); ++row) {
      if (examples.weight(row) > 0) rows.push_back(row);
    }
    return rows.size() < examples.rows() ? std::optional(examples.select(rows)) : std::nullopt;
  }

  const Examples& all_;
  std::optional<Examples> counted_;
  Scorer scorer_;
};

}  // namespace

ModelRecord record_for(const Setup& setup, const Dataset& dataset, std::uint64_t seed) {
  ModelRecord record{setup.model, dataset.preprocessing, dataset.source->summary(), seed,
                     0,           recipe_of(setup),      dataset.fingerprints};
  record.device = DeviceName(setup.device).plugin;
  return record;
}

Parameters RunParts::initial_parameters() const {
  if (!setup.init || setup.continues)
    return model.initial_parameters(Stream(record.seed, "initial parameters"));
  return parameters_from(read_model_file(setup.init->file).arrays, model.blocks(), setup.init->file);
}

Scorer RunParts::scorer(const EvaluationSpec& spec) const {
  const Split& split = *find_split(dataset, spec.split);
  return {context.registry,      spec, *split.examples, &record.summary, record.preprocessing.unit_scales(),
          split.repeats_training};
}

std::vector<Score> RunParts::score_quietly(const Scorer& scorer, const BoundModel& bound) const {
  Listener nobody;
  const RunContext quiet{context.registry, nobody, context.stop};
  ResumableEvaluation evaluation(record.seed, "curve", {}, quiet);
  return scorer.score(bound, evaluation);
}

bool RunParts::is_clearly_above_baseline(const EvaluationSpec& spec, const Parameters& parameters) const {
  constexpr double kErrors = 4;
  const SpotScorer spot(*this, spec);
  const Scorer& few = spot.get();
  const Score score = score_quietly(few, *model.bind(parameters)).front();
  if (!score.baseline) return false;
  std::vector<double> baselines;
  for (std::size_t row = 0; row < score.result.per_example.size(); ++row) {
    const Examples example = few.examples().slice(row, row + 1);
    baselines.push_back(baseline_of(example, &record.summary, record.preprocessing.unit_scales()).value);
  }
  return score.result.value >
         score.baseline->value + kErrors * paired_error(score.result.per_example, baselines);
}

Score RunParts::closer_check(EvaluationSpec spec, const Parameters& parameters) const {
  constexpr std::int64_t kFactor = 10;
  constexpr std::int64_t kMostRows = 1000;
  if (auto* rows = std::get_if<std::int64_t>(&spec.evaluator.options["examples"]))
    *rows = std::max(*rows, std::min(kFactor * *rows, kMostRows));
  return score_quietly(SpotScorer(*this, spec).get(), *model.bind(parameters)).front();
}

TrainingModes RunParts::modes_of(const Parameters& parameters) const {
  ResumableEvaluation evaluation(record.seed, "modes", {}, context);
  return modes_of_training(model, parameters, *dataset.train.examples, evaluation);
}

std::vector<Score> RunParts::evaluate(const EvaluationSpec& spec, const Parameters& parameters,
                                      Evaluation& evaluation) const {
  const auto bound = model.bind(parameters);
  evaluation.set_known(*bound, known_model(record, true, parameters, context.registry, evaluation.seed()));
  std::vector<Score> scores = scorer(spec).score(*bound, evaluation);
  KnownTraining training{setup, model.normalized(), hidden_units(model) > 0,
                         model.defaults().model_sampler.plugin};
  if (!setup.spot_checks.empty() && spec.split != SplitName::train &&
      std::ranges::any_of(scores, is_below_baseline))
    training.fits_own_rows = !is_below_baseline(closer_check(setup.spot_checks.front(), parameters));
  for (Score& score : scores) add_model_warnings(score, &training);
  return scores;
}

}  // namespace schatten
