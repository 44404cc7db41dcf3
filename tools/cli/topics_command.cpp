#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include <schatten/data/storage/files.hpp>
#include <schatten/host/json.hpp>
#include <schatten/host/models/unused_units.hpp>
#include <schatten/system/console.hpp>

#include "commands.hpp"
#include "model_use.hpp"

namespace schatten::cli {
namespace {

struct Topic {
  std::vector<std::size_t> columns;
  std::vector<std::string> words;
  std::vector<double> weights;
  /// NaN without a reference corpus.
  double coherence = NAN;
  bool is_unused = false;
};

const arma::mat& visible_weights(const StoredModel& stored) {
  const std::vector<Block> blocks = stored.model->blocks();
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const bool fits = blocks[i].rows == stored.record.preprocessing.visible_units();
    if (fits && blocks[i].role == Block::Role::weights) return stored.parameters[i];
  }
  throw InputError("this model has no weights between words and hidden units");
}

Topic top_words(const arma::vec& weights, std::size_t count, double sign,
                const std::vector<std::string>& vocabulary) {
  Topic topic{.columns = std::vector<std::size_t>(weights.size())};
  std::iota(topic.columns.begin(), topic.columns.end(), 0);
  std::ranges::stable_sort(topic.columns, std::greater(),
                           [&](std::size_t column) { return sign * weights[column]; });
  topic.columns.resize(std::min(count, topic.columns.size()));
  topic.columns.shrink_to_fit();
  for (const std::size_t column : topic.columns) {
    topic.words.push_back(vocabulary.empty() ? std::to_string(column) : vocabulary[column]);
    topic.weights.push_back(weights[column]);
  }
  return topic;
}

/// Normalised pointwise mutual information, from the documents in which words occur:
/// log(p(a, b) / (p(a) p(b))) / -log p(a, b). It is -1 for words that never meet, and 1 for words that never
/// part.
class Coherence {
 public:
  Coherence(const Examples& corpus, const std::vector<Topic>& topics)
      : total_(corpus.rows()), documents_(corpus.columns()) {
    std::vector<bool> is_wanted(corpus.columns());
    for (const Topic& topic : topics) {
      for (const std::size_t column : topic.columns) is_wanted[column] = true;
    }
    for (std::uint32_t row = 0; row < corpus.rows(); ++row) {
      corpus.for_each_nonzero(row, [&](std::size_t word, double /*count*/) {
        if (is_wanted[word]) documents_[word].push_back(row);
      });
    }
  }

  /// The mean over all pairs.
  double of(const std::vector<std::size_t>& words) const {
    double sum = 0;
    for (std::size_t i = 0; i < words.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) sum += of_pair(documents_[words[i]], documents_[words[j]]);
    }
    return 2 * sum / words.size() / (words.size() - 1);
  }

 private:
  using Documents = std::vector<std::uint32_t>;

  double of_pair(const Documents& a, const Documents& b) const {
    Documents shared;
    std::ranges::set_intersection(a, b, std::back_inserter(shared));
    const double joint = shared.size() / total_;
    if (joint == 0 || joint == 1) return joint == 0 ? -1 : 1;
    return std::log(joint * total_ / a.size() * total_ / b.size()) / -std::log(joint);
  }

  double total_;
  std::vector<Documents> documents_;
};

double mean_coherence(const std::vector<Topic>& topics) {
  double sum = 0;
  for (const Topic& topic : topics) sum += topic.is_unused ? 0 : topic.coherence;
  return sum / std::ranges::count(topics, false, &Topic::is_unused);
}

std::string as_json(const std::vector<Topic>& topics) {
  Json list = Json::array();
  for (const Topic& topic : topics) {
    list.push_back({{"unit", list.size()},
                    {"words", topic.words},
                    {"columns", topic.columns},
                    {"weights", topic.weights},
                    {"npmi", topic.coherence},
                    {"unused", topic.is_unused}});
  }
  return json_text({{"format", kFormat}, {"npmi", mean_coherence(topics)}, {"topics", list}}, 1) + '\n';
}

std::string as_csv(const std::vector<Topic>& topics) {
  std::string text = "unit,npmi,rank,word,weight\n";
  for (std::size_t unit = 0; unit < topics.size(); ++unit) {
    const Topic& topic = topics[unit];
    for (std::size_t rank = 0; rank < topic.words.size() && !topic.is_unused; ++rank) {
      text += fmt::format("{},{},{},{},{}\n", unit,
                          std::isnan(topic.coherence) ? "" : fmt::to_string(topic.coherence), rank + 1,
                          csv_cell(topic.words[rank]), topic.weights[rank]);
    }
  }
  return text;
}

std::string as_table(const std::vector<Topic>& topics) {
  const auto figure = [](double value) { return std::isnan(value) ? "" : fmt::format("{:.3f}", value); };
  std::vector<std::vector<std::string>> rows{{"unit", "NPMI", "words"}};
  for (const Topic& topic : topics) {
    const std::string unit = std::to_string(rows.size() - 1);
    if (topic.is_unused) {
      rows.push_back({unit, "", "(unused)"});
    } else {
      rows.push_back({unit, figure(topic.coherence), fmt::to_string(fmt::join(topic.words, " "))});
    }
  }
  if (!std::isnan(mean_coherence(topics))) rows.push_back({"mean", figure(mean_coherence(topics)), ""});
  return table_text(rows, "rrl");
}

int run(const Arguments& arguments) {
  const ModelUse use(arguments, {".csv"});
  const arma::mat& weights = visible_weights(use.stored);
  const std::size_t count = arguments.count("words", 2, 1000).value_or(10);
  const std::vector<std::string>& vocabulary = use.preprocessing.vocabulary;
  if (vocabulary.empty())
    note("note: the model has no vocabulary, so these are columns from 0; add --set data.vocabulary=FILE");
  std::vector<Topic> topics;
  topics.reserve(weights.n_cols);
  const arma::urowvec is_unused = unused_units(weights);
  for (std::size_t unit = 0; unit < weights.n_cols; ++unit) {
    topics.push_back(top_words(weights.col(unit), count, arguments.has("lowest") ? -1 : 1, vocabulary));
    topics.back().is_unused = is_unused[unit] != 0;
  }
  if (use.data) {
    const Coherence coherence(*use.data->examples, topics);
    for (Topic& topic : topics) topic.coherence = coherence.of(topic.columns);
  } else {
    note("note: for NPMI coherence, name a reference corpus with --data");
  }
  if (!use.out.empty()) write_atomically(use.out, as_csv(topics));
  fmt::print("{}", arguments.has("json") ? as_json(topics) : as_table(topics));
  return 0;
}

}  // namespace

Command topics_command() {
  return {.name = "topics",
          .usage = "MODEL.npz",
          .summary = "List each hidden unit's top words, with their coherence",
          .details =
              "A unit's top words are those with the largest weights to it. Coherence is the mean NPMI over "
              "their\n"
              "pairs, from the documents of --data in which they occur: from -1 (never together) to 1.\n\n"
              "  schatten topics model.npz --data 20news/train.feat",
          .fewest_operands = 1,
          .most_operands = 1,
          .flags = with_model_flags({{"data", "FILE", "The reference corpus for coherence"},
                                     {"words", "N", "Words per unit (default: 10)"},
                                     {"lowest", "", "List the words that a unit favours when it is off"},
                                     {"out", "FILE.csv", "Also write a row for each unit and word"},
                                     {"json", "", "Print JSON"}}),
          .run = run};
}

}  // namespace schatten::cli
