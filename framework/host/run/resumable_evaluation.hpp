#pragma once

#include <filesystem>
#include <mutex>

#include <schatten/core/evaluator.hpp>
#include <schatten/host/run/context.hpp>
#include <schatten/system/console.hpp>

namespace schatten {

/// An evaluation that can be stopped, and keeps what it is told to remember in a checkpoint, unless that path
/// is empty.
class ResumableEvaluation final : public Evaluation {
 public:
  ResumableEvaluation(std::uint64_t seed, std::string label, std::filesystem::path checkpoint,
                      const RunContext& context);

  void progress(const std::string& stage, double fraction) override;
  std::vector<double> remember(const std::string& key,
                               const std::function<std::vector<double>()>& compute) override;
  void figure_so_far(double value) override { so_far_ = value; }
  void save();

 private:
  void restore();

  std::string label_;
  std::filesystem::path checkpoint_;
  const RunContext& context_;
  std::recursive_mutex mutex_;
  std::map<std::string, std::vector<double>> remembered_;
  Stopwatch since_checkpoint_;
  std::optional<double> so_far_;
};

}  // namespace schatten
