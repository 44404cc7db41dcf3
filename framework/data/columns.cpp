// What each column means, settled once for all the files of a data set.
#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include <schatten/data/readers/corpora/words.hpp>
#include <schatten/data/readers/limits.hpp>
#include <schatten/data/readers/sparse_builder.hpp>
#include <schatten/data/readers/tokens.hpp>
#include <schatten/data/sources.hpp>
#include <schatten/system/text.hpp>

namespace schatten::readers {
namespace {

using Width = Matrix::Width;
using Words = std::vector<std::string>;

std::string encoding_of(const Options& options) {
  return options.has("encoding") ? options.text("encoding") : "";
}

std::set<std::string> stop_words(const Options& options, const std::filesystem::path& base) {
  const std::string& named = options.text("stop_words");
  if (named == "none") return {};
  Remarks remarks;
  std::set<std::string> words;
  for (const std::string& line :
       named == "english" ? english_stop_words()
                          : read_word_list(find_data(named, base), encoding_of(options), "lines", remarks)) {
    std::string_view rest = line;
    for (std::string_view word; !is_comment(line) && !(word = take_word(rest)).empty();)
      words.insert(folded(word));
  }
  remarks.require_settled();
  return words;
}

/// The most frequent words, and among equals the first in the order of their bytes.
Words choose_vocabulary(const Source& source, const std::vector<std::size_t>& rows, const Options& options,
                        const std::filesystem::path& base, Remarks& remarks) {
  const Matrix& text = source.matrix;
  std::vector<std::int64_t> totals(text.columns());
  std::vector<std::int64_t> documents(text.columns());
  for (const std::size_t row : rows) {
    for (const auto [word, count] : (*text.sparse())[row]) {
      totals[word] += count;
      ++documents[word];
    }
  }
  const std::set<std::string> stopped = stop_words(options, base);
  const std::int64_t least_documents = options.integer("min_documents");
  std::vector<std::pair<std::int64_t, std::string_view>> ranked;
  for (std::size_t column = 0; column < totals.size(); ++column) {
    const std::string& word = text.names[column];
    if (documents[column] >= least_documents && is_meaningful(word) && !stopped.contains(folded(word))) {
      ranked.emplace_back(-totals[column], word);
    }
  }
  if (ranked.empty()) {
    throw InputError("{}: no word is left for a vocabulary; see data.stop_words and data.min_documents",
                     source.name);
  }
  std::ranges::sort(ranked);
  Words words(std::min<std::size_t>(ranked.size(), options.integer("vocabulary_size")));
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = ranked[i].second;
  remarks.note("{}: the vocabulary has {} of the {} that qualify (data.vocabulary_size, data.stop_words)",
               source.name, words.size(), counted(ranked.size(), "word"));
  return words;
}

enum class Origin { this_text, elsewhere, stored_model };

void count_in_vocabulary(Source& source, const Words& vocabulary, Origin origin, Remarks& remarks) {
  if (vocabulary.empty()) {
    throw InputError(
        "{}: this is raw text, and the training data has no vocabulary; name one with data.vocabulary",
        source.name);
  }
  std::unordered_map<std::string, std::size_t> columns;
  for (std::size_t column = 0; column < vocabulary.size(); ++column) {
    columns.try_emplace(folded(vocabulary[column]), column);
  }
  // The first release cut words at the marks of some scripts, and its models hold the pieces.
  const bool holds_pieces =
      origin == Origin::stored_model && std::ranges::all_of(vocabulary, [](const std::string& word) {
        return cut_at_marks(word) == std::vector{word};
      });
  Matrix& text = source.matrix;
  std::vector<std::vector<std::size_t>> columns_of(text.columns());
  for (std::size_t own = 0; own < columns_of.size(); ++own) {
    const std::string& word = text.names[own];
    for (const std::string& piece : holds_pieces ? cut_at_marks(word) : std::vector{word}) {
      if (const auto found = columns.find(folded(piece)); found != columns.end())
        columns_of[own].push_back(found->second);
    }
  }
  SparseBuilder builder;
  std::size_t kept = 0;
  std::size_t total = 0;
  for (std::size_t row = 0; row < text.rows(); ++row) {
    for (const auto [word, count] : (*text.sparse())[row]) {
      total += count;
      kept += columns_of[word].empty() ? 0 : count;
      for (const std::size_t column : columns_of[word]) builder.add(row, column, count);
    }
  }
  if (10 * kept < total && origin != Origin::this_text) {
    remarks.warn(
        "{}: only {} of its {} are in the vocabulary, which starts with {}; check data.vocabulary and "
        "data.encoding",
        source.name, kept, counted(total, "word"), shown(vocabulary[0]));
  } else {
    remarks.note("{}: {} of its {} are in the vocabulary", source.name, kept, counted(total, "word"));
  }
  Matrix counts = std::move(builder).finish(text.rows(), vocabulary.size());
  counts.format = text.format;
  counts.lines = std::move(text.lines);
  text = std::move(counts);
}

/// svmlight counts from 1, but many programs write it from 0.
void settle_index_base(std::vector<Source>& sources, std::size_t known_width, Preprocessing& record,
                       Remarks& remarks) {
  const auto is_open = [](const Source& one) { return one.matrix.format == "svmlight" && !one.matrix.spins; };
  const auto first = std::ranges::find_if(sources, is_open);
  if (first == sources.end()) return;
  const auto settled =
      std::ranges::find_if(sources, [&](const Source& one) { return is_open(one) && one.matrix.index_base; });
  int base = 1;
  if (const auto trained = record.options.find("index_base"); trained != record.options.end()) {
    base = static_cast<int>(std::get<std::int64_t>(trained->second));
    if (base == 1 && first->matrix.index_base == 0 && !first->options.has("index_base")) {
      const auto zero = first->matrix.find([](const Cell& cell) { return cell.column == 0; });
      throw InputError("{}: {}: the model's ids start at 1; if this file's start at 0, set data.index_base=0",
                       first->name, zero ? first->matrix.place(*zero) : "id 0");
    }
  } else if (settled != sources.end()) {
    base = *settled->matrix.index_base;
    if (base == 0 && !settled->options.has("index_base")) {
      remarks.note("{}: its ids count from 0, and so do those of every split (data.index_base)",
                   settled->name);
    }
  } else if (std::ranges::none_of(sources, [&](const Source& one) {
               return is_open(one) && one.matrix.columns() > known_width && known_width > 0;
             })) {
    // The last column is then never used, and the first may not be either.
    known_width == 0
        ? remarks.note("{}: no id is 0, so ids count from 1; if they do not, set data.index_base=0",
                       first->name)
        : remarks.doubt(
              "{}: it has neither the id 0 nor the id {}; set data.index_base=1 or data.index_base=0",
              first->name, known_width);
  }
  for (Source& source : sources) {
    if (is_open(source) && !source.matrix.index_base) source.matrix.set_index_base(base);
  }
  record.options["index_base"] = std::int64_t{*first->matrix.index_base};
}

/// `owner` says what has that width, and `fix` how to change it.
void fit_width(Source& source, std::size_t width, const std::string& owner, const std::string& fix,
               Remarks& remarks) {
  Matrix& matrix = source.matrix;
  if (matrix.columns() == width) return;
  if (matrix.width == Width::fixed) {
    const bool fits_transposed = matrix.shape.size() == 2 && matrix.rows() == width && matrix.words.empty();
    throw InputError("{}: it has {} and {} has {}; {}", source.name, counted(matrix.columns(), "column"),
                     owner, width,
                     matrix.is_alignment ? "align its sequences to the same sites"
                     : fits_transposed   ? "if it has one example per column, set data.transpose=true"
                     : matrix.columns() == width + 1 ? "if one is a label, name it with data.label_column"
                                                     : "check that these belong together");
  }
  const auto is_outside = [&](const Cell& cell) { return cell.column >= width; };
  std::optional<Cell> outside = matrix.columns() > width ? matrix.find(is_outside) : std::nullopt;
  if (outside && outside->line == 0 && matrix.widest) outside = matrix.widest;
  if (outside) {
    const int base = matrix.index_base.value_or(0);
    throw InputError("{}: {}: this word is outside {}, which has the ids {} to {}; {}{}", source.name,
                     matrix.place(*outside), owner, base, width + base - 1, fix,
                     base == 0 && outside->column == width ? ", or check data.index_base" : "");
  }
  if (matrix.width == Width::declared) {
    remarks.note("{}: its header gives {} columns, and it was read with the {} of {}", source.name,
                 matrix.columns(), width, owner);
  }
  matrix.shape[1] = width;
}

/// Of a table whose header is the training data's, less some names.
void refuse_lacking_column(const Source& source, const Words& expected) {
  const Matrix& matrix = source.matrix;
  if (matrix.width != Width::fixed || matrix.names.empty() || matrix.columns() >= expected.size()) return;
  const std::set<std::string> own(matrix.names.begin(), matrix.names.end());
  const auto lacking = std::ranges::find_if(expected, [&](const auto& name) { return !own.contains(name); });
  if (lacking == expected.end() || !std::ranges::includes(std::set(expected.begin(), expected.end()), own))
    return;
  throw InputError("{}: it has no column {}, which the training data has; {}", source.name, shown(*lacking),
                   kLackingAdvice);
}

void compare_names(Source& source, const Words& expected, Remarks& remarks) {
  const Words& names = source.matrix.names;
  const bool goes_by_place = is_set_to(source.options, "match_by", "place");
  if (names.size() != expected.size() || names == expected || goes_by_place) return;
  // Case counts only where it tells two names apart. Columns of one name keep their order.
  std::set<std::string> distinct;
  for (const std::string& name : names) distinct.insert(folded(name));
  const auto key = [&](const std::string& name) {
    return distinct.size() == names.size() ? folded(name) : name;
  };
  std::multimap<std::string, std::size_t> places;
  for (const std::string& name : names) places.emplace(key(name), places.size());
  std::vector<std::size_t> order;
  for (const std::string& name : expected) {
    const auto place = places.lower_bound(key(name));
    if (place == places.end() || place->first != key(name)) {
      return remarks.doubt(
          "{}: it has no column {}, which the training data has; rename its columns, or to match them by "
          "place, set data.match_by=place",
          source.name, shown(name));
    }
    order.push_back(places.extract(place).mapped());
  }
  if (std::ranges::is_sorted(order)) return;
  source.matrix.reorder_columns(order);
  remarks.note("{}: its columns are in another order, and were matched by name", source.name);
}

/// A header that was taken for a word moves every other word by one.
void doubt_spare_word(const std::vector<Source>& sources, const Words& words, const std::string& file,
                      Remarks& remarks) {
  std::size_t needed = 0;
  for (const Source& source : sources) needed = std::max(needed, source.matrix.columns());
  if (needed + 1 != words.size()) return;
  remarks.doubt(
      "{}: it has one word more than the data uses; if the first, {}, is a header, remove it, and if it is a "
      "word, set data.vocabulary_order=lines",
      file, shown(words[0]));
}

void fit_vocabulary(Preprocessing& record, const std::string& file, Remarks& remarks) {
  Words& words = record.vocabulary;
  if (words.size() < record.columns) {
    throw InputError("{}: it has {} and the data has {} columns; check that these belong together", file,
                     counted(words.size(), "word"), record.columns);
  }
  if (words.size() > record.columns) {
    remarks.warn("{}: it has {} words and the data has {} columns; those from {} on are not used", file,
                 words.size(), record.columns, shown(words[record.columns]));
    words.resize(record.columns);
  }
}

void settle_image_shape(const Matrix& first, const Options& options, Preprocessing& record) {
  if (record.image_shape.empty()) record.image_shape = first.image_shape();
  if (!options.has("image_shape")) return;
  const std::vector<std::int64_t>& sizes = options.integers("image_shape");
  record.image_shape.assign(sizes.begin(), sizes.end());
  if (sizes.size() != 2 || element_count(record.image_shape) != record.columns) {
    throw InputError("data.image_shape is {}; expected [height, width] with a product of {}",
                     to_text(options.values().at("image_shape")), record.columns);
  }
}

}  // namespace

void align_columns(std::vector<Source>& sources, const std::vector<std::size_t>& training_rows,
                   const Options& options, const std::filesystem::path& base, Preprocessing& record,
                   Remarks& remarks) {
  const Matrix& first = sources[0].matrix;
  const bool is_trained = record.columns > 0;
  Words header = is_trained ? record.vocabulary : first.width == Width::own_words ? Words() : first.names;
  const std::string word_file =
      options.has("vocabulary") ? find_data(options.text("vocabulary"), base).string() : "";
  if (!word_file.empty()) {
    record.vocabulary = stated_vocabulary(options, base, remarks);
  } else if (!is_trained && first.width == Width::own_words) {
    record.vocabulary = choose_vocabulary(sources[0], training_rows, options, base, remarks);
  } else if (!is_trained) {
    record.vocabulary = first.names;
  }
  for (Source& source : sources) {
    Origin origin = Origin::elsewhere;
    if (word_file.empty() && (is_trained || &source.matrix == &first))
      origin = is_trained ? Origin::stored_model : Origin::this_text;
    if (source.matrix.width == Width::own_words)
      count_in_vocabulary(source, record.vocabulary, origin, remarks);
  }
  // A vocabulary renames the columns, unless it has the header's own words.
  if (word_file.empty() ||
      (!is_trained && std::multiset(header.begin(), header.end()) ==
                          std::multiset(record.vocabulary.begin(), record.vocabulary.end())))
    header = record.vocabulary;

  std::string owner = "the training data";
  std::string fix = "make room for it with data.columns or data.vocabulary";
  if (is_trained) {
    owner = "the model";
    fix = "remove it, or train with a larger data.columns";
  } else if (options.has("columns")) {
    record.columns = options.integer("columns");
    owner = "data.columns";
    fix = "raise that";
  } else if (!word_file.empty() &&
             (first.width == Width::largest_id ||
              (first.width == Width::declared && first.columns() > record.vocabulary.size()))) {
    record.columns = record.vocabulary.size();
    owner = "the vocabulary " + word_file;
    fix = "check that these belong together";
  }
  settle_index_base(sources, record.columns, record, remarks);
  if (!is_trained && !word_file.empty() && !options.has("vocabulary_order"))
    doubt_spare_word(sources, record.vocabulary, word_file, remarks);
  if (record.columns == 0) record.columns = first.columns();
  if (record.columns == 0) throw InputError("{}: it holds no words", sources[0].name);
  for (Source& source : sources) {
    refuse_lacking_column(source, header);
    fit_width(source, record.columns, owner, fix, remarks);
    compare_names(source, header, remarks);
  }
  if (!word_file.empty()) {
    fit_vocabulary(record, word_file, remarks);
  } else if (record.vocabulary.size() != record.columns) {
    record.vocabulary.clear();
  }
  settle_image_shape(first, options, record);
}

}  // namespace schatten::readers
