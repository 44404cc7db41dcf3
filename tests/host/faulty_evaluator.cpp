// Gives every example the score -1, and goes wrong in the way that its options say.

#include <unistd.h>

#include <cmath>
#include <cstdio>

#include <schatten/core/plugin.hpp>

namespace schatten {
namespace {

class FaultyEvaluator final : public Evaluator {
 public:
  static Description describe() {
    return {"faulty_evaluator",
            "Fails on purpose",
            {Option::word("fault", "What it does", {"throw", "shape", "nan", "warn", "slow"}).required()}};
  }

  explicit FaultyEvaluator(const Options& options) : fault_(options.text("fault")) {}

  void check(const BoundModel& /*bound*/) const override {}

  std::vector<Result> evaluate(const BoundModel& /*bound*/, const Examples& examples,
                               Evaluation& evaluation) const override {
    if (fault_ == "throw") throw std::runtime_error("cannot count");
    const double score = fault_ == "slow" ? slow_score(evaluation) : (fault_ == "nan" ? NAN : -1);
    Result result = mean_result("log_likelihood", ResultKind::estimate,
                                std::vector(examples.rows() + (fault_ == "shape" ? 1 : 0), score));
    if (fault_ == "warn") result.warnings.emplace_back("the weights have collapsed");
    return {result};
  }

 private:
  /// Minus the sum of 0 .. 19, a piece at a time. It logs each piece that it computes.
  static double slow_score(Evaluation& evaluation) {
    double sum = 0;
    for (int piece = 0; piece < 20; ++piece) {
      const auto compute = [&] {
        std::fprintf(stderr, "piece %d\n", piece);
        usleep(50'000);
        return std::vector<double>{-1.0 * piece};
      };
      sum += evaluation.remember(std::to_string(piece), compute).front();
    }
    return sum;
  }

  std::string fault_;
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::FaultyEvaluator)
