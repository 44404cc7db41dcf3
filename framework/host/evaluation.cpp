#include <schatten/host/evaluation.hpp>

#include <algorithm>
#include <numeric>

#include <schatten/host/registry.hpp>

namespace schatten {

std::vector<std::size_t> evaluation_rows(const Choice& evaluator, std::size_t rows) {
  const auto option = evaluator.options.find("examples");
  const auto* wanted =
      option == evaluator.options.end() ? nullptr : std::get_if<std::int64_t>(&option->second);
  std::vector<std::size_t> chosen(rows);
  std::iota(chosen.begin(), chosen.end(), 0);
  if (wanted == nullptr || static_cast<std::size_t>(*wanted) >= rows) return chosen;
  chosen = random_subset(rows, *wanted, Stream(0, "evaluation subset"));
  std::ranges::sort(chosen);
  return chosen;
}

Scorer::Scorer(const Registry& registry, const Choice& evaluator, const Examples& examples)
    : evaluator_(registry.make_evaluator(evaluator)),
      all_(examples),
      rows_(evaluation_rows(registry.with_defaults(PluginKind::evaluator, evaluator), examples.rows())) {
  if (rows_.size() < examples.rows()) subset_ = examples.select(rows_);
}

std::vector<Result> Scorer::score(const BoundModel& bound, Evaluation& evaluation) const {
  return evaluator_->evaluate(bound, subset_.rows() == 0 ? all_ : subset_, evaluation);
}

}  // namespace schatten
