#include <schatten/host/evaluation.hpp>
#include <schatten/host/pairing.hpp>
#include <schatten/host/run/resumable_evaluation.hpp>
#include <schatten/library/checks.hpp>

namespace schatten {

void Host::check(const StoredModel& model, const std::vector<Choice>& evaluators) const {
  check_parameters(model.parameters, model.model->blocks());
  const auto bound = model.model->bind(model.parameters);
  const Pairing pairing(*registry_, *bound, model.record.choice.plugin, model.record.summary);
  for (const Choice& evaluator : evaluators) pairing.evaluator(evaluator);
}

std::vector<Score> Host::score(const StoredModel& model, const Examples& examples,
                               std::vector<Choice> evaluators, std::optional<std::uint64_t> seed) const {
  const BusyScope busy(listener());
  if (evaluators.empty()) evaluators.push_back(model.model->defaults().evaluator);
  check_examples(examples, model);
  check(model, evaluators);
  const auto bound = model.model->bind(model.parameters);
  const RunContext context{*registry_, listener(), settings_.stop};
  std::vector<Score> scores;
  for (const Choice& evaluator : evaluators) {
    const Scorer scorer(*registry_, {evaluator.plugin, evaluator, "data"}, examples,
                        model.has_metadata ? &model.record.summary : nullptr,
                        model.record.preprocessing.scales);
    ResumableEvaluation evaluation(seed.value_or(model.record.seed), evaluator.plugin, {}, context);
    std::ranges::move(scorer.score(*bound, evaluation), std::back_inserter(scores));
  }
  cross_check(scores);
  for (Score& score : scores) {
    add_model_warnings(score);
    if (is_finite(score.result)) continue;
    score.result.warnings.emplace_back(
        "the figure is NaN or infinite; the model's training has probably diverged");
  }
  return scores;
}

}  // namespace schatten
