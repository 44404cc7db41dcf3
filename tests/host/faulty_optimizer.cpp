// Plain descent until it goes wrong, in the way that its options say.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>

#include <schatten/core/plugin.hpp>

namespace schatten {
namespace {

class FaultyOptimizer final : public Optimizer {
 public:
  static Description describe() {
    return {"faulty_optimizer",
            "Fails on purpose",
            {Option::word("fault", "What it does",
                          {"none", "constructor", "throw", "throw_int", "shape", "crash", "exit"})
                 .required(),
             Option::text("while_exists", "Only go wrong while this file exists"),
             Option::text("wait_for", "Make no update until this file exists")}};
  }

  FaultyOptimizer(Options options, OptimizerContext context)
      : options_(std::move(options)), context_(std::move(context)) {
    if (fault() == "constructor") throw std::logic_error("broken from the start");
  }

  std::vector<Rule> rules() const override { return {context_.blocks.size(), {"plain", 0.1}}; }

  void step(Gradients& gradients, const Parameters& /*parameters*/, Parameters& step) override {
    while (options_.has("wait_for") && !std::filesystem::exists(options_.text("wait_for"))) usleep(10'000);
    const Parameters& gradient = gradients.next(context_.batch);
    for (std::size_t block = 0; block < step.size(); ++block) step[block] = -gradient[block];
    const std::string now = fault();
    if (now == "throw") throw std::runtime_error("lost my way");
    if (now == "throw_int") throw 1;
    if (now == "shape") step.back().resize(1, 1);
    if (now == "exit") std::_Exit(0);
    if (now != "crash") return;
    std::fputs("last words\n", stderr);
    std::raise(SIGSEGV);
  }

 private:
  std::string fault() const {
    const bool cured =
        options_.has("while_exists") && !std::filesystem::exists(options_.text("while_exists"));
    return cured ? "none" : options_.text("fault");
  }

  Options options_;
  OptimizerContext context_;
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::FaultyOptimizer)
