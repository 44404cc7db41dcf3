// Which categories each column has, as its files show them.

#include <fmt/ranges.h>

#include <cmath>

#include <schatten/data/categories.hpp>
#include <schatten/data/conversion.hpp>
#include <schatten/data/conversions/by_value.hpp>
#include <schatten/data/readers/limits.hpp>
#include <schatten/data/readers/sequences/sites.hpp>
#include <schatten/data/readers/tokens.hpp>

namespace schatten::readers {
namespace {

using Counts = std::map<double, std::size_t>;

/// Numbers by their value, and then words.
bool comes_before(const std::string& a, const std::string& b) {
  return std::pair(parse_number(a).value_or(HUGE_VAL), a) < std::pair(parse_number(b).value_or(HUGE_VAL), b);
}

/// How often each value occurs in each column that is `wanted`, or in all.
std::vector<Counts> tally(const Source& source, const std::vector<bool>& wanted = {}) {
  const Matrix& matrix = source.matrix;
  std::vector<Counts> counts(matrix.columns());
  std::vector<ByValue<std::size_t*>> places(matrix.columns());
  std::vector<double> values(matrix.columns());
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    matrix.copy_row(row, values);
    for (std::size_t column = 0; column < values.size(); ++column) {
      if (std::isnan(values[column]) || !(wanted.empty() || wanted[column])) continue;
      std::optional<std::size_t*>& count = places[column][values[column]];
      if (!count) count = &counts[column][values[column]];
      ++**count;
      if (counts[column].size() <= kMostCategories) continue;
      throw InputError(
          "{}: {}: the column has more than the limit of {} categories; if it is a measurement, set "
          "data.units=real",
          source.name, matrix.place(matrix.cell(row, column, 0)), kMostCategories);
    }
  }
  return counts;
}

bool is_declared(const Matrix& matrix, std::size_t column) {
  return !matrix.declares_words.empty() && matrix.declares_words[column] && matrix.has_words(column);
}

/// Of spellings that plainly mean the same, the commonest.
Words seen_in(const Matrix& matrix, std::size_t column, const Counts& counts) {
  if (is_declared(matrix, column)) return matrix.words[column];
  std::map<std::string, std::pair<std::ptrdiff_t, std::string>> commonest;
  for (const auto& [value, count] : counts) {
    const std::pair own(-static_cast<std::ptrdiff_t>(count), matrix.text_of({0, column, value}));
    auto& best = commonest[plain_spelling(own.second)];
    best = std::min(best, own);
  }
  Words seen;
  for (const auto& entry : commonest) seen.push_back(entry.second.second);
  return seen;
}

void doubt_categories(const Source& source, std::size_t column, const Words& seen, Remarks& remarks) {
  constexpr std::size_t kFew = 20;
  const Matrix& matrix = source.matrix;
  const bool are_many = seen.size() > kFew ? 2 * seen.size() > matrix.rows()
                                           : seen.size() >= matrix.rows() && 2 * seen.size() >= kFew;
  if (are_many) {
    return remarks.doubt(
        "{}: {} has {} categories in {} rows; if it names or measures them, set {}, and if they are "
        "categories, {}",
        source.name, matrix.describe(column), seen.size(), matrix.rows(), matrix.key_to_leave_out(column),
        matrix.key_to_confirm(column));
  }
  std::map<std::string, std::string> looks;
  for (const std::string& word : seen) {
    const auto [other, is_new] = looks.try_emplace(look_of(word), word);
    if (is_new) continue;
    return remarks.doubt(
        "{}: {} has both {} and {}; if they mean the same, spell them alike, and if they do not, set {}",
        source.name, matrix.describe(column), shown(other->second), shown(word),
        matrix.key_to_confirm(column));
  }
}

Words alphabet_of(std::span<const Source> sources, bool allows_missing, Remarks& remarks) {
  std::map<std::string, std::size_t> letters;
  double cells = 0;
  for (const Source& source : sources) {
    for (std::size_t column = 0; const Counts& counts : tally(source)) {
      for (const auto& [value, count] : counts) letters[source.matrix.text_of({0, column, value})] += count;
      ++column;
    }
    cells += 1.0 * source.matrix.rows() * source.matrix.columns();
  }
  const Words alphabet = likeliest_alphabet(letters, !allows_missing);
  remarks.note("{}: read with the alphabet {} (data.categories)", sources[0].name, fmt::join(alphabet, ""));
  // A few are gaps by the custom of the field.
  constexpr double kFew = 0.05;
  double unknown = 0;
  for (const auto& [letter, count] : letters)
    unknown += std::ranges::count(alphabet, letter) == 0 && stand_in(letter, alphabet) == "" ? count : 0;
  if (!allows_missing && unknown > kFew * cells && unknown > 1 / kFew) {
    remarks.doubt(
        "{}: {:.0f}% of its letters are codes that name no one letter; to sum them out, set "
        "data.missing=unobserved, and to read them as gaps, data.categories={}",
        sources[0].name, 100 * unknown / cells,
        !readers::is_nucleic(letters) ? "protein"
        : alphabet.back() == "U"      ? "rna"
                                      : "dna");
  }
  return alphabet;
}

}  // namespace

std::vector<Words> categories_of_tables(std::span<const Source> sources, const std::vector<bool>& wanted,
                                        Remarks& remarks) {
  const Source& train = sources[0];
  std::vector<Words> categories;
  for (const Counts& counts : tally(train, wanted))
    categories.push_back(seen_in(train.matrix, categories.size(), counts));
  for (const Source& source : sources.subspan(1)) {
    for (std::size_t column = 0; const Counts& counts : tally(source, wanted)) {
      const Words known = categories[column];
      std::size_t unseen = 0;
      for (const auto& [value, count] : counts) {
        const std::string word = source.matrix.text_of({0, column, value});
        if (!find_category(known, word)) unseen += count;
        if (!find_category(categories[column], word)) categories[column].push_back(word);
      }
      require_mostly_seen(source, column++, unseen);
    }
  }
  const std::size_t earlier_doubts = remarks.doubts.size();
  for (std::size_t column = 0; column < categories.size(); ++column) {
    if (!wanted[column]) continue;
    Words& seen = categories[column];
    if (seen.empty()) {
      throw InputError("{}: {} is missing in every row; give data.categories, or leave it out with {}",
                       train.name, train.matrix.describe(column), train.matrix.key_to_leave_out(column));
    }
    if (is_declared(train.matrix, column)) continue;
    std::ranges::sort(seen, comes_before);
    if (!train.matrix.is_confirmed(column) && remarks.doubts.size() == earlier_doubts)
      doubt_categories(train, column, seen, remarks);
  }
  return categories;
}

void require_mostly_seen(const Source& source, std::size_t column, std::size_t unseen) {
  constexpr std::size_t kTellingRows = 20;
  const Matrix& matrix = source.matrix;
  if (matrix.rows() < kTellingRows || 2 * unseen <= matrix.rows()) return;
  throw InputError(
      "{}: {}: {} of its {} cells are not among the training data's categories; spell them as that does, or "
      "train with data.categories that lists them",
      source.name, matrix.describe(column), unseen, matrix.rows());
}

/// From every row of every file, so that held-out data has no category of its own.
void fit_categories(std::span<const Source> sources, std::span<const std::size_t> rows,
                    const Options& options, Preprocessing& record, Remarks& remarks) {
  const Matrix& matrix = sources[0].matrix;
  record.is_alignment = matrix.is_alignment;
  if (options.has("categories")) {
    record.categories = stated_categories(options, matrix.columns());
  } else if (matrix.is_alignment) {
    record.categories.assign(matrix.columns(), alphabet_of(sources, allows_missing(options), remarks));
  } else {
    record.categories = categories_of_tables(sources, std::vector(matrix.columns(), true), remarks);
  }
  if (!options.has("categories")) record.unseen_chance = chance_of_unseen(rows.size());
  record.units = units_of_categories(record.categories);
}

}  // namespace schatten::readers
