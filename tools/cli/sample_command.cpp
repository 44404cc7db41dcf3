#include <algorithm>
#include <cmath>

#include <schatten/core/draws.hpp>
#include <schatten/data/files.hpp>
#include <schatten/data/png.hpp>
#include <schatten/data/readers/unicode.hpp>
#include <schatten/host/console.hpp>
#include <schatten/host/machine.hpp>

#include "commands.hpp"
#include "mixing.hpp"
#include "model_use.hpp"

namespace schatten::cli {
namespace {

/// However few samples are wanted, this many chains run, so that their mixing can be judged.
constexpr std::size_t kJudgedChains = 200;

class SampleDrawer {
 public:
  SampleDrawer(const Arguments& arguments, const ModelUse& use)
      : arguments_(arguments),
        use_(use),
        bound_(use.stored.model->bind(use.stored.parameters)),
        seed_(arguments.count("seed", 0).value_or(1)),
        sweeps_(arguments.count("sweeps", 2).value_or(1000)) {}

  Examples draw(std::size_t count) const {
    const std::size_t chains = std::max(count, kJudgedChains);
    const std::optional<Examples> starts = use_.data ? std::optional(rows_of_data(chains)) : std::nullopt;
    const std::vector<std::uint64_t> lengths = document_lengths(starts, chains);
    if (starts && !use_.stored.model->normalized()) return from_data(*starts, lengths).slice(0, count);
    if (!find<ExactDraws>(*bound_)) return from_random_states(lengths).slice(0, count);
    note(fmt::format("note: these are exact, independent draws{}",
                     starts ? "; this model needs no chains" : ""));
    return fresh_draws(std::span(lengths).first(count), sweeps_)[0];
  }

 private:
  const DataSummary& summary() const { return use_.stored.record.summary; }

  /// In random order, and again if there are too few.
  Examples rows_of_data(std::size_t count) const {
    const std::size_t rows = use_.data->examples->rows();
    std::vector<std::size_t> chosen =
        random_subset(rows, std::min(rows, count), Stream(seed_, "sample starts"));
    while (chosen.size() < count) chosen.push_back(chosen[chosen.size() - rows]);
    return use_.data->examples->select(chosen);
  }

  std::vector<std::uint64_t> document_lengths(const std::optional<Examples>& starts,
                                              std::size_t count) const {
    const auto stated = arguments_.count("length", 1, 10'000'000);
    const bool is_counts = use_.preprocessing.units == Units::counts;
    if (stated && !is_counts)
      throw InputError("--length is for models of word counts, and this one is binary");
    if (stated && starts)
      throw InputError("--length and --data both give the documents' lengths; leave one out");
    std::vector<std::uint64_t> lengths(count, stated.value_or(1));
    if (stated || !is_counts) return lengths;
    if (!starts && !use_.stored.has_metadata) {
      throw InputError("these weights do not say how long a document is; give --length or --data");
    }
    Stream stream(seed_, "sample lengths");
    for (std::size_t row = 0; row < count; ++row) {
      lengths[row] =
          starts ? starts->total(row) : summary().lengths.at(stream.below(summary().lengths.size()));
    }
    return lengths;
  }

  States fresh_draws(std::span<const std::uint64_t> lengths, std::size_t sweeps) const {
    return draw_from_model(*bound_, summary(), lengths, sweeps, Stream(seed_, "samples")).states;
  }

  States run_chains(const States& start, std::size_t sweeps, std::string_view purpose) const {
    return advance(*require<GibbsChains>(*bound_)->free(summary()), start, sweeps, Stream(seed_, purpose));
  }

  States under_unset_layers(Examples visible) const {
    return States::clamped(std::move(visible), use_.stored.model->layers().size());
  }

  Examples from_data(const Examples& starts, std::span<const std::uint64_t> lengths) const {
    Examples ends = run_chains(under_unset_layers(starts), sweeps_, "sample chains")[0];
    judge(starts, ends, fresh_draws(lengths.first(kJudgedChains), sweeps_)[0]);
    return ends;
  }

  /// The second opinion comes from chains that start at full strength, without annealing.
  Examples from_random_states(std::span<const std::uint64_t> lengths) const {
    const States halfway = fresh_draws(lengths, sweeps_ / 2);
    Examples ends = run_chains(halfway, sweeps_ - sweeps_ / 2, "sample chains")[0];
    const States unset = under_unset_layers(Unset{{lengths.begin(), lengths.begin() + kJudgedChains}});
    judge(halfway[0], ends, run_chains(unset, sweeps_, "second opinion")[0]);
    return ends;
  }

  void judge(const Examples& earlier, const Examples& ends, const Examples& others) const {
    if (const auto sign =
            sign_of_poor_mixing(earlier.slice(0, kJudgedChains), ends.slice(0, kJudgedChains), others)) {
      warn(fmt::format(
          "the chains have not mixed in {} sweeps: {}. The samples show where the chains start as much "
          "as what the model holds; raise --sweeps",
          sweeps_, *sign));
    }
  }

  const Arguments& arguments_;
  const ModelUse& use_;
  std::unique_ptr<BoundModel> bound_;
  std::uint64_t seed_;
  std::size_t sweeps_;
};

GridLayout grid_layout(const Preprocessing& columns) {
  if (columns.units == Units::counts)
    throw InputError("documents cannot be drawn as a PNG; use --out FILE.npy or FILE.csv");
  std::vector<std::size_t> shape = columns.image_shape;
  if (shape.empty()) {
    const auto side = static_cast<std::size_t>(std::lround(std::sqrt(columns.columns)));
    if (side * side != columns.columns) {
      throw InputError(
          "the model does not say how its {} units form a picture; add --set "
          "data.image_shape=[HEIGHT,WIDTH], or use --out FILE.npy",
          columns.columns);
    }
    note(fmt::format("note: drawing pictures of {0} x {0}; data.image_shape gives another shape", side));
    shape = {side, side};
  }
  constexpr std::size_t kLegibleSide = 56;
  return {.tile_height = shape[0],
          .tile_width = shape[1],
          .zoom = std::max<std::size_t>(kLegibleSide / std::ranges::max(shape), 1)};
}

Array to_matrix(const Examples& samples, bool spins) {
  const std::vector<std::size_t> shape{samples.rows(), samples.columns()};
  if (samples.is<Bits>() && !spins) {
    const auto bits = samples.as<Bits>().values();
    return {shape, std::vector<std::uint8_t>(bits.begin(), bits.end())};
  }
  std::vector<std::int64_t> values;
  for (std::size_t row = 0; row < samples.rows(); ++row) {
    std::vector<double> dense(samples.columns(), spins ? -1 : 0);
    samples.add_row_to(row, spins ? 2 : 1, dense);
    values.insert(values.end(), dense.begin(), dense.end());
  }
  return {shape, std::move(values)};
}

/// One document a line, its most frequent words first.
void print_documents(const Counts& documents, const std::vector<std::string>& vocabulary) {
  for (std::size_t row = 0; row < documents.rows(); ++row) {
    std::vector<WordCount> words(documents[row].begin(), documents[row].end());
    std::ranges::stable_sort(words, std::greater(), &WordCount::count);
    std::string line;
    for (const auto [word, count] : words)
      line += fmt::format("{}{}:{}", line.empty() ? "" : " ", vocabulary[word], count);
    fmt::print("{}\n", readers::printable(line));
  }
}

int run(const Arguments& arguments) {
  const ModelUse use(arguments, {".png", ".npy", ".csv"});
  const std::size_t count = arguments.count("count").value_or(100);
  double units = 0;
  for (const Layer& layer : use.stored.model->layers()) units += layer.size;
  check_fits_in_memory(24 * units * count, "these samples", "lower --count");
  const bool is_picture = use.out.extension() == ".png";
  const GridLayout layout = is_picture ? grid_layout(use.preprocessing) : GridLayout{};

  const Examples samples = SampleDrawer(arguments, use).draw(count);
  if (is_picture) {
    Bits tiles = samples.as<Bits>();
    for (std::uint8_t& pixel : tiles.values()) pixel *= 255;
    write_atomically(use.out, encode_png(image_grid(tiles, layout)));
  } else if (use.out.empty() && samples.is<Counts>() && !use.preprocessing.vocabulary.empty()) {
    print_documents(samples.as<Counts>(), use.preprocessing.vocabulary);
  } else {
    write_matrix(use.out, to_matrix(samples, use.preprocessing.spins));
  }
  if (!use.out.empty()) note(fmt::format("wrote {} to {}", count_text(count, "sample"), use.out.string()));
  return 0;
}

}  // namespace

Command sample_command() {
  return {
      .name = "sample",
      .usage = "MODEL.npz",
      .summary = "Draw examples from a saved model",
      .details =
          "Draws are exact where the model allows it. Otherwise they are the ends of Gibbs chains, which "
          "start\n"
          "at random or from --data, and a warning says if those have not mixed. Without --out, they are\n"
          "printed: as CSV, or as words if the model has a vocabulary.\n\n"
          "  schatten sample model.npz --out samples.png\n"
          "  schatten sample model.npz --count 1000 --data test.npy --sweeps 5000 --out samples.npy",
      .fewest_operands = 1,
      .most_operands = 1,
      .flags = with_model_flags({{"out", "FILE", "A grid of pictures (.png), or a row for each (.npy, .csv)"},
                                 {"count", "N", "How many (default: 100)"},
                                 {"data", "FILE", "Start the chains from random rows of this file"},
                                 {"sweeps", "N", "The length of each chain (default: 1000)"},
                                 {"length", "N", "Words per document (default: as in the training data)"},
                                 {"seed", "N", "Of the draws (default: 1)"}}),
      .run = run};
}

}  // namespace schatten::cli
