#include <algorithm>
#include <cmath>

#include <schatten/host/training.hpp>
#include <schatten/host/training/schedule.hpp>
#include <schatten/toolkit/optimizer_parts.hpp>

namespace schatten {
namespace {

std::vector<Option> common_options() {
  std::vector<std::string> schedules;
  schedules.reserve(training::kSchedules.size());
  for (const training::Schedule& schedule : training::kSchedules) schedules.emplace_back(schedule.name);
  return {
      Option::real("rate", "The step on weight matrices, and on biases under the same rule").at_least(0),
      Option::real("rate_scale", "A multiple of each block's default step, in place of rate").at_least(0),
      Option::real("bias_rate", "The step on biases").at_least(0),
      Option::word("schedule", "How the steps shrink; by default as the optimizer prefers", schedules),
      Option::real("penalty", "Weight decay: W -= scheduled rate x penalty x W").at_least(0).by_default(1e-4),
      Option::flag("center", "Step as if each layer had its mean subtracted"),
      Momentum::option(0),
      decay_option("average",
                   "Weight of the past in a running average of the iterates, which becomes the model", 0),
  };
}

bool declares(const std::vector<Option>& options, const std::string& name) {
  return std::ranges::find(options, name, &Option::name) != options.end();
}

std::vector<Rule> checked_rules(const Named<Optimizer>& optimizer, const std::vector<Block>& blocks) {
  std::vector<Rule> rules = optimizer.instance->rules();
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (std::isfinite(rules.at(i).rate) && rules[i].rate >= 0) continue;
    throw Error(R"(optimizer "{}": its rate for the block "{}" is {})", optimizer.name, blocks[i].name,
                rules[i].rate);
  }
  return rules;
}

}  // namespace

std::vector<Option> optimizer_options(const std::vector<Option>& own) {
  std::vector<Option> all = own;
  for (Option& option : common_options()) {
    if (!declares(own, option.name)) all.push_back(std::move(option));
  }
  return all;
}

TrainingSettings training_settings(const Options& options, const std::vector<Option>& own) {
  const auto given = [&](const std::string& name) {
    return options.has(name) ? std::optional(options.real(name)) : std::nullopt;
  };
  if (options.has("rate") && options.has("rate_scale")) {
    throw InputError(R"("rate" and "rate_scale" both set the step on weight matrices; keep one of them)");
  }
  return {.rate = given("rate"),
          .rate_scale = given("rate_scale"),
          .bias_rate = given("bias_rate"),
          .schedule = options.has("schedule") ? options.text("schedule") : "",
          .penalty = given("penalty"),
          .center = options.flag("center"),
          .momentum = declares(own, "momentum") ? 0 : options.real("momentum"),
          .average = declares(own, "average") ? 0 : options.real("average"),
          .center_is_optional = declares(own, "center")};
}

OptimizerContext optimizer_context(const Model& model, const DataSummary& data, std::size_t batch) {
  return {.blocks = model.blocks(),
          .batch = std::min(batch, data.rows),
          .training_rows = data.rows,
          .model_schedule = model.defaults().schedule,
          .mean_length = data.mean_length(),
          .normalized = model.normalized()};
}

std::vector<BlockRule> block_rules(const Model& model, const Named<Optimizer>& optimizer,
                                   const TrainingSettings& settings) {
  if (settings.center && !settings.center_is_optional && model.offsets().empty()) {
    throw Unsupported(R"(the model gives no offsets, so it cannot be centred; set "center": false)");
  }
  const std::vector<Block> blocks = model.blocks();
  const std::vector<Rule> rules = checked_rules(optimizer, blocks);
  const auto moves_weights = [&](const std::string& rule) {
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      if (blocks[i].role == Block::Role::weights && rules[i].name == rule) return true;
    }
    return false;
  };
  std::vector<BlockRule> resolved;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    double rate = rules[i].rate * settings.rate_scale.value_or(1);
    if (moves_weights(rules[i].name)) rate = settings.rate.value_or(rate);
    if (blocks[i].role == Block::Role::bias) rate = settings.bias_rate.value_or(rate);
    resolved.push_back({blocks[i].name, rules[i].name, rate});
  }
  return resolved;
}

}  // namespace schatten
