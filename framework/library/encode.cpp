#include <schatten/core/draws.hpp>
#include <schatten/host/machine.hpp>
#include <schatten/library/checks.hpp>
#include <schatten/system/console.hpp>

namespace schatten {
namespace {

/// The model's enumeration, if summing over each example's hidden states is cheap and gives every layer.
std::unique_ptr<Enumeration> cheap_enumeration(const BoundModel& bound, const Examples& examples) {
  constexpr std::size_t kMostUnits = 10;
  auto enumeration = find<Enumeration>(bound);
  if (!enumeration || enumeration->units(Phase::posterior) > kMostUnits) return nullptr;
  if (examples.has_unobserved() && hidden_units(bound.model()) > kMostUnits) return nullptr;
  const States states = enumeration->states(examples.slice(0, 1), Phase::posterior);
  return std::ranges::any_of(states.layers, &LayerStates::is<Unset>) ? nullptr : std::move(enumeration);
}

/// In the form of posterior_means().
States exact_means(const Enumeration& enumeration, const Examples& examples) {
  return in_blocks(examples.rows(), Stream(0, "unused"), [&](const RowBlock& block) {
    States means;
    for (std::size_t example = block.begin; example < block.end; ++example) {
      const States states = enumeration.states(examples.slice(example, example + 1), Phase::posterior);
      States own{{Unset{{0}}}};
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
void warn_of_idle_units(const Means& means, Listener& listener) {
  constexpr std::size_t kFewestExamples = 20;
  constexpr float kMargin = 0.01F;
  if (means.rows() < kFewestExamples) return;
  const std::span<const float> codes = means.values();
  const std::size_t width = means.columns();
  std::vector<float> lowest(width, 1);
  std::vector<float> highest(width, 0);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    lowest[i % width] = std::fmin(lowest[i % width], codes[i]);
    highest[i % width] = std::fmax(highest[i % width], codes[i]);
  }
  const auto saturated = std::ranges::count_if(lowest, [](float mean) { return mean > 1 - kMargin; });
  const auto dead = std::ranges::count_if(highest, [](float mean) { return mean < kMargin; });
  if (saturated + dead == 0) return;
  listener.warn(fmt::format(
      "of {}, {} saturated (on for every example) and {} dead (off for every one), so those columns say "
      "nothing. "
      "If they are many, train with a lower rate or with \"center\": true",
      counted(width, "hidden unit"), saturated == 1 ? "1 is" : fmt::format("{} are", saturated), dead));
}

}  // namespace

Codes Host::encode(const StoredModel& model, const Examples& examples, const EncodeRequest& request) const {
  const BusyScope busy(listener());
  check_examples(examples, model);
  check_parameters(model.parameters, model.model->blocks());
  const std::vector<Layer> layers = model.model->layers();
  if (layers.size() < 2) throw InputError("this model has no hidden units");
  const std::size_t first = request.layer.value_or(1);
  const std::size_t last = request.layer.value_or(layers.size() - 1);
  if (first == 0 || last >= layers.size()) {
    throw InputError("there is no layer {}; the hidden layers are 1 to {}", first, layers.size() - 1);
  }
  std::size_t width = 0;
  for (std::size_t layer = first; layer <= last; ++layer) width += layers[layer].size;
  check_fits_in_memory(8.0 * examples.rows() * width, "these means", "encode fewer rows, or one --layer");

  const auto bound = model.model->bind(model.parameters);
  const auto enumeration = cheap_enumeration(*bound, examples);
  Codes codes{Means(examples.rows(), width), enumeration != nullptr};
  constexpr std::size_t kRowsAtOnce = 1000;
  for (std::size_t begin = 0; begin < examples.rows(); begin += kRowsAtOnce) {
    throw_if_stopped(settings_.stop);
    listener().progress("encoding", static_cast<double>(begin) / examples.rows(), 0);
    const Examples some = examples.slice(begin, std::min(begin + kRowsAtOnce, examples.rows()));
    const States means =
        enumeration ? exact_means(*enumeration, some)
                    : posterior_means(*bound, some, request.sweeps, Stream(request.seed, "encoding", begin));
    for (std::size_t row = 0; row < some.rows(); ++row) {
      auto place = codes.means[begin + row].begin();
      for (std::size_t layer = first; layer <= last; ++layer) {
        place = std::ranges::copy(means[layer].as<Means>()[row], place).out;
      }
    }
  }
  warn_of_idle_units(codes.means, listener());
  return codes;
}

}  // namespace schatten
