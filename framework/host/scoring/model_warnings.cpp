#include <schatten/host/scoring/model_warnings.hpp>

#include <fmt/ranges.h>

#include <schatten/host/scoring/scores.hpp>

namespace schatten {
namespace {

/// Empty if it does not apply.
std::string far_mass_finding(const Score& score) {
  if (!(score.far_mass > 0.5)) return "";
  return fmt::format(
      "{:.0f}% of the model's probability lies in modes far from the data, so its true samples look like no "
      "example. This figure allows for them",
      100 * *score.far_mass);
}

std::string baseline_finding(const Score& score) {
  if (!is_below_baseline(score)) return "";
  return fmt::format("it scores below the baseline: {} nats, against {} for {}",
                     figure_text(score.result.value, 0), baseline_text(*score.baseline),
                     baseline_name(*score.baseline));
}

bool is_off(const KnownTraining& training, const std::string& option) {
  const OptionValues& options = training.setup.optimizer.options;
  return options.contains(option) && options.at(option) == OptionValue("none");
}

const char* smaller_model(const KnownTraining& training) {
  return training.has_hidden_units ? "fewer hidden units" : "a model with fewer weights";
}

/// For a model whose chains have lost track of it.
std::string remedies_for_chains(const KnownTraining& training) {
  std::vector<std::string> remedies;
  if (is_off(training, "max_change")) remedies.emplace_back(R"("max_change": "auto")");
  const Setup& setup = training.setup;
  if (!setup.samplers.empty() && setup.samplers.back().plugin != training.default_sampler)
    remedies.emplace_back("the model's default sampler");
  remedies.emplace_back("a lower rate");
  return fmt::format("{} or {}", fmt::join(remedies, ", "), smaller_model(training));
}

std::string remedies_for_overfitting(const KnownTraining& training) {
  std::vector<std::string> remedies;
  if (is_off(training, "prior")) remedies.emplace_back(R"("prior": "learned" or a larger "penalty")");
  if (!training.setup.train.keeps_best()) remedies.emplace_back(R"(validation data with train.keep "best")");
  remedies.emplace_back(smaller_model(training));
  return fmt::to_string(fmt::join(remedies, ", or "));
}

std::string baseline_diagnosis(const Score& score, const KnownTraining* training) {
  const bool knows = training != nullptr && (training->fits_own_rows || score.split == "train");
  if (!knows) {
    return "It overfits, or this data is unlike its training data, or its training failed; in the last case "
           "it is "
           "below the baseline on its training data too";
  }
  if (training->fits_own_rows.value_or(false)) {
    return "It is above the baseline on its training data, so it overfits, or this data is unlike that; "
           "try " +
           remedies_for_overfitting(*training);
  }
  return fmt::format(
      "It does not fit its training data{}, so its training failed or is too short; try more updates, {}",
      score.split == "train" ? "" : " either",
      training->normalized ? "or another rate" : remedies_for_chains(*training));
}

}  // namespace

void add_model_warnings(Score& score, const KnownTraining* training) {
  std::vector<Warning>& warnings = score.result.warnings;
  if (const std::string finding = far_mass_finding(score); !finding.empty())
    warnings.emplace_back(WarningCode::far_modes, training == nullptr
                                                      ? finding
                                                      : finding + ". Try " + remedies_for_chains(*training));
  if (const std::string finding = baseline_finding(score); !finding.empty()) {
    warnings.emplace_back(
        WarningCode::below_baseline,
        fmt::format("{}. {}{}", finding, baseline_diagnosis(score, training),
                    score.result.kind == ResultKind::lower_bound ? ". Or this lower bound is loose" : ""));
  }
}

}  // namespace schatten
