// What a model learned, as pictures for images and as words for documents: its first layer, and its far
// modes.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include <schatten/data/preprocessing.hpp>
#include <schatten/data/storage/npz.hpp>
#include <schatten/data/storage/png.hpp>
#include <schatten/host/models/unused_units.hpp>
#include <schatten/manifest/manifest.hpp>

#include "chart.hpp"
#include "sections.hpp"
#include "text.hpp"

namespace schatten::report {
namespace {

constexpr std::size_t kRivalsShown = 2;
constexpr std::size_t kFilters = 60;
constexpr std::size_t kFiltersAcross = 12;
constexpr std::size_t kTopics = 15;
constexpr std::size_t kWords = 10;

struct Features {
  Preprocessing preprocessing;
  /// A row for each hidden unit.
  Rows<double> weights;

  bool has_words() const { return preprocessing.units == Units::counts; }
};

std::optional<Features> load_features(const Run& run) {
  const std::filesystem::path path = run.folder / "model.npz";
  if (run.folder.empty() || !std::filesystem::exists(path)) return std::nullopt;
  const NpzFile file = read_npz(path);
  const std::string preprocessing = preprocessing_of(file.metadata);
  const auto first = file.arrays.find("W1");
  if (preprocessing.empty() || first == file.arrays.end() || first->second.shape.size() != 2)
    return std::nullopt;
  const std::vector<double> values = to_doubles(first->second);
  if (values.empty() || !std::ranges::all_of(values, [](double x) { return std::isfinite(x); }))
    return std::nullopt;
  Rows<double> weights(first->second.shape[1], first->second.shape[0]);
  for (std::size_t i = 0; i < values.size(); ++i) weights[i % weights.rows()][i / weights.rows()] = values[i];
  return Features{preprocessing_from_json(preprocessing), std::move(weights)};
}

std::vector<std::size_t> largest(std::span<const double> values, std::size_t count) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return values[i]; });
  order.resize(std::min(count, order.size()));
  return order;
}

/// Units evenly spaced in the order of their weights' norms: a fair sample, rather than the prettiest.
std::vector<std::size_t> sample_units(const Rows<double>& weights, std::size_t count) {
  std::vector<double> norms(weights.rows());
  for (std::size_t j = 0; j < norms.size(); ++j) {
    norms[j] = std::inner_product(weights[j].begin(), weights[j].end(), weights[j].begin(), 0.0);
  }
  const std::vector<std::size_t> order = largest(norms, norms.size());
  std::vector<std::size_t> units(std::min(count, order.size()));
  for (std::size_t i = 0; i < units.size(); ++i) units[i] = order[i * order.size() / units.size()];
  return units;
}

std::string sample_text(const Run& run, std::size_t shown, std::size_t units) {
  return fmt::format(
      "{}, seed {}: {}", method_label(run.optimizer, run.sampler), run.seed,
      shown == units
          ? "every unit, the strongest first"
          : fmt::format("{} of {} units, evenly spaced from the strongest to the weakest", shown, units));
}

/// The data's own image shape; else, for 64 columns or more, a square if they make one.
std::optional<GridLayout> layout_of(const Features& features) {
  const std::vector<std::size_t>& shape = features.preprocessing.image_shape;
  const std::size_t pixels = features.weights.columns();
  if (!features.preprocessing.categories.empty()) return std::nullopt;
  if (shape.size() == 2 && shape[0] * shape[1] == pixels) return GridLayout{shape[0], shape[1]};
  const std::size_t side = std::llround(std::sqrt(pixels));
  if (side >= 8 && side * side == pixels) return GridLayout{side, side};
  return std::nullopt;
}

void add_filters(Page& page, const std::string& name, const Run& run, const Features& features,
                 GridLayout layout) {
  const std::vector<std::size_t> units = sample_units(features.weights, kFilters);
  Rows<std::uint8_t> tiles(units.size(), features.weights.columns());
  for (std::size_t i = 0; i < units.size(); ++i) {
    const std::span<const double> weights = features.weights[units[i]];
    double peak = 1e-300;
    for (const double weight : weights) peak = std::max(peak, std::abs(weight));
    std::ranges::transform(weights, tiles[i].begin(),
                           [&](double w) { return std::lround(127.5 + 127 * w / peak); });
  }
  layout.across = kFiltersAcross;
  layout.border_grey = 255;
  const GreyImage image = image_grid(tiles, layout);
  page.figure(
      name,
      draw_png(method_label(run.optimizer, run.sampler) + ": filters", encode_png(image), image.columns(),
               image.rows()),
      fmt::format("{}. Columns of W1 {} {} × {} pixels, each scaled to its largest weight; grey is zero.",
                  sample_text(run, units.size(), features.weights.rows()),
                  features.preprocessing.image_shape.empty() ? "folded into" : "as", layout.tile_height,
                  layout.tile_width));
}

std::string top_words(std::span<const double> values, const std::vector<std::string>& vocabulary) {
  std::vector<std::string> words;
  for (const std::size_t word : largest(values, kWords)) {
    words.push_back(word < vocabulary.size() ? vocabulary[word] : fmt::to_string(word));
  }
  return fmt::to_string(fmt::join(words, " "));
}

void add_top_words(Page& page, const std::string& name, const Run& run, const Features& features) {
  const std::vector<std::string>& vocabulary = features.preprocessing.vocabulary;
  const std::vector<std::size_t> units = sample_units(features.weights, kTopics);
  Table table{fmt::format("{}. The words with the largest weights{}.",
                          sample_text(run, units.size(), features.weights.rows()),
                          vocabulary.empty() ? ", by column from 0, since the data names no vocabulary" : ""),
              {{"Unit", true, {"unit"}}, {"Top words"}}};
  const Rows<double>& weights = features.weights;
  const arma::urowvec is_unused = unused_units({weights.values().data(), weights.columns(), weights.rows()});
  for (const std::size_t unit : units) {
    table.rows.push_back({{fmt::to_string(unit), {static_cast<double>(unit)}},
                          {is_unused[unit] != 0 ? "(unused)" : top_words(weights[unit], vocabulary)}});
  }
  page.table(name, table);
}

void add_modes(Page& page, const std::string& name, const Run& run, const Score& score,
               const Features& features) {
  constexpr std::size_t kModes = 8;
  const NamedArrays arrays = read_npz(run.folder / score.arrays).arrays;
  const std::vector<double>& shares = values_of<double>(arrays, "mode_shares");
  const std::vector<std::uint8_t>& far = values_of<std::uint8_t>(arrays, "mode_is_far");
  const Rows<double> all(features.weights.columns(),
                         arrays.contains("modes") ? to_doubles(arrays.at("modes")) : std::vector<double>{});
  std::vector<std::size_t> shown;
  std::vector<std::string> percents;
  for (std::size_t mode = 0;
       mode < std::min({all.rows(), shares.size(), far.size()}) && shown.size() < kModes; ++mode) {
    if (far[mode] == 0 || shares[mode] < 1e-3) continue;
    shown.push_back(mode);
    percents.push_back(rounded(100 * shares[mode]) + "%");
  }
  if (shown.empty()) return;
  const Rows<double> modes = all.select(shown);
  const std::string title = fmt::format("{}, {}: {:.0f}% of the model's probability lies far from the data.",
                                        method_label(run.optimizer, run.sampler),
                                        run.is_trial ? "a tuning trial" : fmt::format("seed {}", run.seed),
                                        100 * score.far_mass.value_or(0));
  if (features.has_words()) {
    Table table{title + " These are the commonest words of its heaviest modes.",
                {{"Share of Z", true}, {"Words"}}};
    for (std::size_t i = 0; i < modes.rows(); ++i) {
      table.rows.push_back({{percents[i]}, {top_words(modes[i], features.preprocessing.vocabulary)}});
    }
    return page.table(name, table);
  }
  const Rows<std::uint8_t> tiles = grey_levels(modes);
  // Data that is no image is drawn as a bar code for each mode.
  const std::optional<GridLayout> square = layout_of(features);
  GridLayout layout =
      square.value_or(GridLayout{.tile_height = 1, .tile_width = tiles.columns(), .across = 1});
  if (square) layout.across = kModes;
  const GreyImage image = image_grid(tiles, layout);
  page.figure(
      name,
      draw_png(method_label(run.optimizer, run.sampler) + ": far modes", encode_png(image), image.columns(),
               std::max(image.rows(), image.columns() / 12)),
      fmt::format("{} These are its heaviest modes, with the largest value as white. Their shares of Z: {}.",
                  title, fmt::join(percents, ", ")));
}

}  // namespace

void add_far_modes(Page& page, const Comparison& comparison) {
  constexpr std::size_t kMostShown = 4;
  std::size_t shown = 0;
  for (const auto runs : {&Rival::runs, &Rival::trials}) {
    for (const Rival* rival : comparison.in_order()) {
      for (const Run* run : rival->*runs) {
        const auto score = std::ranges::find_if(run->scores, [](const Score& s) { return s.far_mass > 0.5; });
        if (score == run->scores.end() || shown == kMostShown) continue;
        if (shown++ == 0) page.heading(3, "Modes far from the data");
        try {
          const std::optional<Features> features = load_features(*run);
          if (features)
            add_modes(page, fmt::format("{}-modes-{}", comparison.name, shown), *run, *score, *features);
        } catch (const Error& error) {
          page.paragraph(fmt::format("The modes of {} cannot be shown: {}", run->id, error.what()), "notice");
        }
        break;
      }
    }
  }
}

void add_features(Page& page, const Comparison& comparison) {
  std::size_t shown = 0;
  for (const Rival* rival : comparison.in_order()) {
    if (shown == kRivalsShown) return;
    if (rival->finished().empty()) continue;
    const Run& run = *rival->finished()[0];
    std::optional<Features> features;
    try {
      features = load_features(run);
    } catch (const InputError& error) {
      page.paragraph(fmt::format("The weights of {} cannot be shown: {}", run.id, error.what()), "notice");
    }
    if (!features) continue;
    const bool has_words = features->has_words();
    const std::optional<GridLayout> layout = layout_of(*features);
    if (!has_words && !layout) return;
    if (shown++ == 0) page.heading(3, has_words ? "Top words" : "Learned filters");
    if (has_words) {
      add_top_words(page, fmt::format("{}-words-{}", comparison.name, shown), run, *features);
    } else {
      add_filters(page, fmt::format("{}-filters-{}", comparison.name, shown), run, *features, *layout);
    }
  }
}

}  // namespace schatten::report
