#include "samples.hpp"

#include <schatten/data/cells.hpp>
#include <schatten/data/storage/files.hpp>
#include <schatten/data/storage/png.hpp>
#include <schatten/host/loader/registry.hpp>
#include <schatten/host/run/store.hpp>
#include <schatten/host/tasks/task_data.hpp>
#include <schatten/host/tasks/task_json.hpp>
#include <schatten/host/version.hpp>

#include "chart.hpp"
#include "sample_figures.hpp"
#include "sampled.hpp"

namespace schatten::report {
namespace {

constexpr std::size_t kPicturesAcross = 8;
constexpr std::size_t kLogos = 4;
/// Sites this near are coupled by the chain itself.
constexpr std::size_t kLeastSeparation = 5;

class Warnings final : public Listener {
 public:
  void warn(const std::string& message) override { messages.push_back(message); }
  std::vector<std::string> messages;
};

/// As many as take a few seconds.
std::size_t sweeps_for(const Model& model) {
  double weights = 0;
  for (const Block& block : model.blocks()) weights += 1.0 * block.rows * block.columns;
  return static_cast<std::size_t>(std::clamp(2e8 / weights, 50.0, 500.0));
}

Sampled draw(const Host& host, const StoredModel& model, const Examples& data) {
  const Preprocessing& record = model.record.preprocessing;
  const SampleRequest request{.count = kSamples, .sweeps = sweeps_for(*model.model), .effort = Effort::quick};
  Sampled sampled{host.diagnose(model, data, request, /*is_brief=*/true)};
  const Examples samples = std::exchange(sampled.diagnosis.samples, {});
  if (record.image_shape.size() == 2 && record.categories.empty())
    sampled.pictures = cells_of(samples.slice(0, kPictures), record);
  if (!record.is_alignment) return sampled;
  sampled.contacts = host.couplings(model, data);
  std::erase_if(sampled.contacts,
                [](const Coupling& pair) { return pair.second - pair.first < kLeastSeparation; });
  sampled.contacts.resize(std::min(sampled.contacts.size(), record.columns));
  return sampled;
}

std::optional<Figure> pictures_of(const Rows<double>& cells, const Preprocessing& record) {
  if (record.image_shape.size() != 2 || cells.rows() == 0 || cells.columns() != record.columns)
    return std::nullopt;
  const GreyImage image = image_grid(
      grey_levels(cells),
      {.tile_height = record.image_shape[0], .tile_width = record.image_shape[1], .across = kPicturesAcross});
  return Figure{"-samples", draw_png("Samples", encode_png(image), image.columns(), image.rows()),
                fmt::format("The first {} samples, as they were drawn.", kPictures)};
}

/// The principal components come last.
std::vector<Figure> figures_of(const Diagnosis& found) {
  std::vector<Figure> figures;
  const auto add = [&](const char* suffix, const Scatter& scatter, const std::string& caption) {
    figures.push_back({suffix, draw_scatter(scatter), caption});
  };
  add("-means", {"Means", "Mean in the data", "Mean in the samples", {{"", &found.means}}},
      fmt::format("The mean of each visible unit. Pearson's r is {}, and fresh data would give about {}.",
                  fixed(found.pearson_means, 3), fixed(found.best_pearson_means, 3)));
  add("-correlations",
      {"Correlations", "Covariance in the data", "Covariance in the samples", {{"", &found.correlations}}},
      fmt::format("The covariances of units in different columns; of many, the largest and a random part. "
                  "Pearson's r over all is {}, and fresh data would give about {}.",
                  fixed(found.pearson_correlations, 3), fixed(found.best_pearson_correlations, 3)));
  add("-components",
      {"Principal components",
       "First component of the data",
       "Second component",
       {{"data", &found.data_components}, {"samples", &found.sample_components}}},
      fmt::format("Rows on the data's first two principal components. {}% have a nearest neighbour of their "
                  "own kind; 50% is ideal, and less means copying.",
                  fixed(100 * found.aats(), 0)));
  return figures;
}

std::vector<Figure> alignment_figures(const StoredModel& model, const std::vector<Coupling>& pairs) {
  const Preprocessing& record = model.record.preprocessing;
  std::vector<Figure> figures{
      {"-contacts", draw_contacts(pairs, record),
       fmt::format("The {} most strongly coupled pairs of sites that are at least {} apart. schatten "
                   "couplings lists them all.",
                   pairs.size(), kLeastSeparation)}};
  if (hidden_units(*model.model) == 0) return figures;
  const arma::mat weights = coupling_weights(model);
  const arma::uvec order = arma::stable_sort_index(arma::sum(arma::square(weights)), "descend");
  for (std::size_t rank = 0; rank < std::min<std::size_t>(kLogos, order.n_elem); ++rank) {
    figures.push_back(
        {fmt::format("-logo-{}", rank + 1),
         {unit_logo(model, order[rank])},
         rank > 0 ? ""
                  : "The strongest hidden units. Letters above the line turn a unit on, and those below turn "
                    "it off; each site's weights sum to zero. schatten logo draws any unit.",
         true});
  }
  return figures;
}

/// Another's plugin could take the whole report down with it. Documents have their top words.
bool is_drawn(const Registry& registry, const std::string& name) {
  const auto plugin = std::ranges::find(registry.plugins(), name, &LoadedPlugin::name);
  return plugin != registry.plugins().end() && plugin->built_in() && plugin->takes(Units::binary);
}

/// `kept` is where the samples of an earlier report may be.
SampleFigures samples_of(const Run& run, const std::string& rival, const std::filesystem::path& kept) {
  const TaskFolder folder(run.folder);
  const std::optional<Json> record = run.folder.empty() ? std::nullopt : read_record(folder.record());
  if (!record || !record->contains("data") || !std::filesystem::exists(folder.model())) return {};
  Warnings warnings;
  const Host host({.listener = &warnings, .threads = std::nullopt});
  warnings.messages.clear();
  if (!is_drawn(host.registry(), record->at("model").value("plugin", ""))) return {};
  const StoredModel model = host.open(folder.model());
  const std::string key =
      fmt::format("{} {} {}", checksum_of_file(folder.model()), version(), kScoringVersion);
  std::optional<Sampled> sampled = recall_sampled(kept, key);
  std::string not_kept;
  if (!sampled) {
    const Dataset dataset =
        load_planned(record->at("data").get<DataSpec>(), run.folder.parent_path().parent_path());
    sampled = draw(host, model, *dataset.train.examples);
    sampled->warnings = warnings.messages;
    try {
      keep_sampled(kept, key, *sampled);
    } catch (const std::exception& error) {
      not_kept = fmt::format("These samples could not be kept, and will be drawn again: {}.", error.what());
    }
  }

  SampleFigures figures{
      .portrait = pictures_of(sampled->pictures, model.record.preprocessing),
      .notes = {fmt::format(
          "{}, seed {}: {} fresh samples, against the training data. schatten diagnose draws "
          "more, and for longer.",
          rival, run.seed, kSamples)},
      .against_data = figures_of(sampled->diagnosis)};
  if (!figures.portrait) {
    figures.portrait = std::move(figures.against_data.back());
    figures.against_data.pop_back();
  }
  for (const std::string& message : sampled->warnings)
    figures.notes.push_back("In these samples, " + message + ".");
  if (!not_kept.empty()) figures.notes.push_back(not_kept);
  if (!sampled->warnings.empty()) figures.portrait->caption += " They come with a warning: see below.";
  if (model.record.preprocessing.is_alignment)
    figures.of_alignment = alignment_figures(model, sampled->contacts);
  return figures;
}

void add_all(Page& page, const Comparison& comparison, const std::vector<Figure>& figures) {
  for (const auto& [suffix, drawing, caption, wide] : figures)
    page.figure(comparison.name + suffix, drawing, caption, wide);
}

}  // namespace

SampleFigures draw_samples(const Comparison& comparison, const std::filesystem::path& kept) {
  const std::vector<const Rival*> order = comparison.in_order();
  if (order.empty() || order[0]->finished().empty()) return {};
  const Run& run = *order[0]->finished()[0];
  try {
    return samples_of(run, order[0]->label, kept);
  } catch (const std::exception& error) {
    return {.notes = {fmt::format("The samples of {} are not shown: {}", run.id, error.what())}};
  }
}

void add_portrait(Page& page, const Comparison& comparison, const SampleFigures& figures) {
  if (!figures.portrait) return;
  const std::string rival = comparison.rivals.size() > 1 ? ", with " + comparison.in_order()[0]->label : "";
  page.figure(comparison.name + figures.portrait->suffix, figures.portrait->drawing,
              fmt::format("{}{}. {}", comparison.title, rival, figures.portrait->caption));
}

void add_samples(Page& page, const Comparison& comparison, const SampleFigures& figures) {
  if (!figures.against_data.empty()) page.heading(3, "Samples against the data");
  for (const std::string& note : figures.notes) page.paragraph(note, "quiet");
  add_all(page, comparison, figures.against_data);
  if (!figures.of_alignment.empty()) page.heading(3, "Contacts and motifs");
  add_all(page, comparison, figures.of_alignment);
}

}  // namespace schatten::report
