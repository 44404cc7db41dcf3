// Words, letters or codes as one-hot bits.

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include <schatten/data/categories.hpp>
#include <schatten/data/conversion.hpp>
#include <schatten/data/readers/limits.hpp>
#include <schatten/data/readers/tokens.hpp>

namespace schatten::readers {
namespace {

bool allows_missing(const Options& options) {
  return options.has("missing") && options.text("missing") == "unobserved";
}

/// Numbers by their value, and then words.
bool comes_before(const std::string& a, const std::string& b) {
  return std::pair(parse_number(a).value_or(HUGE_VAL), a) < std::pair(parse_number(b).value_or(HUGE_VAL), b);
}

/// How often each value occurs in each column.
std::vector<std::map<double, std::size_t>> tally(const Source& source) {
  const Matrix& matrix = source.matrix;
  std::vector<std::map<double, std::size_t>> counts(matrix.columns());
  std::vector<double> values(matrix.columns());
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    matrix.copy_row(row, values);
    for (std::size_t column = 0; column < values.size(); ++column) {
      if (!std::isnan(values[column])) ++counts[column][values[column]];
      if (counts[column].size() <= kMostCategories) continue;
      throw InputError(
          "{}: {}: the column has more than the limit of {} categories; if it is a measurement, set "
          "data.units=real",
          source.name, matrix.place(matrix.cell(row, column, 0)), kMostCategories);
    }
  }
  return counts;
}

Words seen_in(const Source& source, std::size_t column, const std::map<double, std::size_t>& counts,
              Remarks& remarks) {
  const Matrix& matrix = source.matrix;
  if (matrix.declares_words && matrix.has_words(column)) return matrix.words[column];
  Words seen;
  for (const auto& entry : counts) seen.push_back(matrix.text_of({0, column, entry.first}));
  std::ranges::sort(seen, comes_before);
  const std::string place = matrix.place(matrix.cell(0, column, 0));
  const std::size_t number = matrix.file_columns.empty() ? column : matrix.file_columns[column];
  if (seen.empty()) {
    throw InputError(
        "{}: {}: the column is missing in every row; give data.categories, or leave it out with "
        "data.label_column={}",
        source.name, place, number);
  }
  if (seen.size() > 20 && 2 * seen.size() > matrix.rows()) {
    remarks.warn(
        "{}: {}: the column has {} categories in {} rows; if it names or measures them, leave it out with "
        "data.label_column={}",
        source.name, place, seen.size(), matrix.rows(), number);
  }
  std::map<std::string, std::string> spellings;
  for (const std::string& word : seen) {
    const auto [other, is_new] = spellings.try_emplace(folded(word), word);
    if (is_new) continue;
    remarks.warn("{}: {}: {} and {} are two categories; if they mean the same, spell them alike", source.name,
                 place, shown(other->second), shown(word));
    break;
  }
  return seen;
}

class OneHot final : public Conversion {
 public:
  OneHot(Source& source, const Preprocessing& record, const Options& options, Remarks& remarks)
      : Conversion(source),
        record_(record),
        allows_missing_(allows_missing(options)),
        remarks_(remarks),
        known_(record.columns) {}

  Examples examples(Split& split, bool /*is_last_use*/) override {
    const Matrix& matrix = source_.matrix;
    const std::size_t width = record_.visible_units();
    naming(source_.name,
           [&] { require_memory((allows_missing_ ? 2.0 : 1.0) * width * split.input_rows.size()); });
    Bits bits(split.input_rows.size(), width);
    Bits marks(allows_missing_ ? bits.rows() : 0, width);
    std::vector<double> values(matrix.columns());
    for (std::size_t i = 0; i < bits.rows(); ++i) {
      matrix.copy_row(split.input_rows[i], values);
      for (std::size_t column = 0, start = 0; column < values.size();
           start += record_.categories[column++].size()) {
        const int category = category_of(matrix.cell(split.input_rows[i], column, values[column]));
        if (category == kUnobserved) {
          std::fill_n(marks[i].begin() + start, record_.categories[column].size(), 1);
        } else {
          bits[i][start + category] = 1;
        }
      }
    }
    Examples examples(std::move(bits), record_.units);
    examples.set_unobserved(std::move(marks));
    return examples;
  }

 private:
  static constexpr int kUnobserved = -1;

  int category_of(const Cell& cell) {
    if (std::isnan(cell.value)) return kUnobserved;
    const auto [known, is_new] = known_[cell.column].try_emplace(cell.value);
    if (is_new) known->second = look_up(cell);
    return known->second;
  }

  int look_up(const Cell& cell) {
    const Matrix& matrix = source_.matrix;
    const Words& categories = record_.categories[cell.column];
    const std::string written = matrix.text_of(cell);
    auto found = std::ranges::find(categories, written);
    if (found == categories.end() && matrix.is_alignment()) found = find_name(categories, written);
    const auto other =
        found == categories.end() && record_.is_alignment ? stand_in(written, categories) : std::nullopt;
    if (other == "" && allows_missing_) return kUnobserved;
    if (other) found = std::ranges::find(categories, other->empty() ? kGap : *other);
    if (found == categories.end()) {
      constexpr std::size_t kMostShown = 25;
      throw InputError(
          "{}: {}: {} is not among the categories {}{}; correct it, or train with data.categories that has "
          "it{}",
          source_.name, matrix.place(cell), shown(written),
          printable(fmt::to_string(
              fmt::join(std::span(categories).first(std::min(categories.size(), kMostShown)), " "))),
          categories.size() > kMostShown ? " ..." : "",
          other == "" ? ", or set data.missing=unobserved" : "");
    }
    if (other == "" && warned_of_.insert(written).second) {
      remarks_.warn(
          "{}: {}: {} names no one letter, and is read as a gap here and elsewhere; data.missing=unobserved "
          "sums it out instead",
          source_.name, matrix.place(cell), shown(written));
    }
    return static_cast<int>(found - categories.begin());
  }

  const Preprocessing& record_;
  bool allows_missing_;
  Remarks& remarks_;
  /// For each column, the category of each value met so far.
  std::vector<std::map<double, int>> known_;
  std::set<std::string> warned_of_;
};

}  // namespace

/// From every row of the training file, so that a held-out fraction of it has no category of its own.
void fit_categories(const Source& source, std::span<const std::size_t> /*rows*/, const Options& options,
                    Preprocessing& record, Remarks& remarks) {
  const Matrix& matrix = source.matrix;
  record.is_alignment = matrix.is_alignment();
  if (options.has("categories")) {
    record.categories = stated_categories(options, matrix.columns());
  } else if (const auto counts = tally(source); matrix.is_alignment()) {
    std::map<std::string, std::size_t> letters;
    for (const auto& column : counts) {
      for (const auto& [value, count] : column) letters[matrix.text_of({0, 0, value})] += count;
    }
    record.categories.assign(matrix.columns(), likeliest_alphabet(letters, !allows_missing(options)));
    remarks.note("{}: read with the alphabet {} (data.categories)", source.name,
                 fmt::join(record.categories[0], ""));
  } else {
    for (std::size_t column = 0; column < counts.size(); ++column)
      record.categories.push_back(seen_in(source, column, counts[column], remarks));
  }
  record.units = units_of_categories(record.categories);
}

std::unique_ptr<Conversion> to_categories(Source& source, const Preprocessing& record, const Options& options,
                                          Remarks& remarks) {
  return std::make_unique<OneHot>(source, record, options, remarks);
}

}  // namespace schatten::readers
