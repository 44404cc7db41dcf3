#include <algorithm>
#include <cmath>

#include <schatten/core/draws.hpp>
#include <schatten/host/console.hpp>
#include <schatten/host/machine.hpp>

#include "commands.hpp"
#include "model_use.hpp"

namespace schatten::cli {
namespace {

constexpr std::size_t kDefaultSweeps = 200;

/// The model's enumeration, if summing over each example's hidden states is cheap and gives every layer.
std::unique_ptr<Enumeration> cheap_enumeration(const BoundModel& bound, const Examples& examples) {
  constexpr std::size_t kMostUnits = 10;
  auto enumeration = find<Enumeration>(bound);
  if (!enumeration || enumeration->units(Phase::posterior) > kMostUnits) return nullptr;
  const States states = enumeration->states(examples.slice(0, 1), Phase::posterior);
  return std::ranges::any_of(states.layers, &LayerStates::is<Unset>) ? nullptr : std::move(enumeration);
}

/// In the form of posterior_means().
States exact_means(const Enumeration& enumeration, const Examples& examples) {
  return in_blocks(examples.rows(), Stream(0, "unused"), [&](const RowBlock& block) {
    States means;
    for (std::size_t example = block.begin; example < block.end; ++example) {
      const States states = enumeration.states(examples.slice(example, example + 1), Phase::posterior);
      States own{{states[0].slice(0, 1)}};
      for (std::size_t layer = 1; layer < states.layers.size(); ++layer) {
        std::vector<double> sum(states[layer].columns());
        for (std::size_t row = 0; row < states.rows(); ++row)
          states[layer].add_row_to(row, states.weight(row), sum);
        own.layers.emplace_back(Means(sum.size(), std::vector<float>(sum.begin(), sum.end())));
      }
      means.append(own);
    }
    return means;
  });
}

/// A unit that is on for every example, or off for every one, tells them apart no better than a constant.
void warn_of_idle_units(std::span<const float> codes, std::size_t width, std::size_t examples) {
  constexpr std::size_t kFewestExamples = 20;
  constexpr float kMargin = 0.01F;
  if (examples < kFewestExamples) return;
  std::vector<float> lowest(width, 1);
  std::vector<float> highest(width, 0);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    lowest[i % width] = std::fmin(lowest[i % width], codes[i]);
    highest[i % width] = std::fmax(highest[i % width], codes[i]);
  }
  const auto saturated = std::ranges::count_if(lowest, [](float mean) { return mean > 1 - kMargin; });
  const auto dead = std::ranges::count_if(highest, [](float mean) { return mean < kMargin; });
  if (saturated + dead == 0) return;
  warn(fmt::format(
      "of {}, {} saturated (on for every example) and {} dead (off for every one), so those columns say "
      "nothing. "
      "If they are many, train with a lower rate or with \"center\": true",
      count_text(width, "hidden unit"), saturated == 1 ? "1 is" : fmt::format("{} are", saturated), dead));
}

int run(const Arguments& arguments) {
  if (!arguments.has("data")) throw InputError("--data is missing; expected the file of examples to encode");
  const ModelUse use(arguments, {".npy", ".csv"});
  const std::vector<Layer> layers = use.stored.model->layers();
  if (layers.size() < 2) throw InputError("this model has no hidden units");
  const auto only = arguments.count("layer", 1, layers.size() - 1);
  const std::size_t first = only.value_or(1);
  const std::size_t last = only.value_or(layers.size() - 1);
  std::size_t width = 0;
  for (std::size_t layer = first; layer <= last; ++layer) width += layers[layer].size;
  const Split& split = *use.data;
  check_fits_in_memory(8.0 * split.input_row_count * width, "these means",
                       "encode fewer rows, or one --layer");

  const auto bound = use.stored.model->bind(use.stored.parameters);
  const std::size_t sweeps = arguments.count("sweeps").value_or(kDefaultSweeps);
  const std::uint64_t seed = arguments.count("seed", 0).value_or(1);
  const auto enumeration = cheap_enumeration(*bound, *split.examples);
  std::vector<float> codes(split.input_row_count * width, NAN);
  constexpr std::size_t kRowsAtOnce = 1000;
  ProgressLine progress;
  for (std::size_t begin = 0; begin < split.examples->rows(); begin += kRowsAtOnce) {
    if (progress.due())
      progress.show(fmt::format("encoded {} of {} examples", begin, split.examples->rows()));
    const Examples examples =
        split.examples->slice(begin, std::min(begin + kRowsAtOnce, split.examples->rows()));
    const States means = enumeration
                             ? exact_means(*enumeration, examples)
                             : posterior_means(*bound, examples, sweeps, Stream(seed, "encoding", begin));
    for (std::size_t row = 0; row < examples.rows(); ++row) {
      auto place = codes.begin() + split.input_rows[begin + row] * width;
      for (std::size_t layer = first; layer <= last; ++layer) {
        place = std::ranges::copy(means[layer].as<Means>()[row], place).out;
      }
    }
  }
  warn_of_idle_units(codes, width, split.examples->rows());
  write_matrix(use.out, {{split.input_row_count, width}, std::move(codes)});
  note(fmt::format("wrote {} x {} posterior means{} ({})", split.input_row_count, width,
                   use.out.empty() ? "" : " to " + use.out.string(),
                   enumeration ? "exact" : fmt::format("estimated from {} Gibbs sweeps", sweeps)));
  return 0;
}

}  // namespace

Command encode_command() {
  return {
      .name = "encode",
      .usage = "MODEL.npz --data FILE",
      .summary = "Give the posterior means of the hidden units for each example",
      .details =
          "There is one row for each row of the file (NaN for an empty document), with the hidden layers "
          "side\n"
          "by side. The means are exact where that is cheap, and otherwise averages over a Gibbs chain. The\n"
          "data is prepared as the model's training data was.\n\n"
          "  schatten encode model.npz --data test.npy --out features.npy",
      .fewest_operands = 1,
      .most_operands = 1,
      .flags = with_model_flags(
          {{"data", "FILE", "The examples to encode"},
           {"out", "FILE", "An .npy or .csv file (default: CSV on standard output)"},
           {"layer", "N", "Only this hidden layer, from 1"},
           {"sweeps", "N",
            fmt::format("Gibbs sweeps; the second half is averaged (default: {})", kDefaultSweeps)},
           {"seed", "N", "Of the chains (default: 1)"}}),
      .run = run};
}

}  // namespace schatten::cli
