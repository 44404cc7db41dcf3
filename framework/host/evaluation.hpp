#pragma once

#include <memory>
#include <vector>

#include <schatten/core/evaluator.hpp>
#include <schatten/core/options.hpp>

namespace schatten {

class Registry;

/// The rows that an evaluator's option "examples" selects, ascending. They are the same for every run, and a
/// smaller subset lies within a larger one.
std::vector<std::size_t> evaluation_rows(const Choice& evaluator, std::size_t rows);

/// An evaluator with its subset of the examples. The examples must outlive it.
class Scorer {
 public:
  Scorer(const Registry& registry, const Choice& evaluator, const Examples& examples);

  const std::vector<std::size_t>& rows() const { return rows_; }
  std::vector<Result> score(const BoundModel& bound, Evaluation& evaluation) const;

 private:
  std::unique_ptr<Evaluator> evaluator_;
  const Examples& all_;
  std::vector<std::size_t> rows_;
  /// Empty if every example is scored.
  Examples subset_;
};

}  // namespace schatten
