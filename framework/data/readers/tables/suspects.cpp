#include <schatten/data/readers/tables/suspects.hpp>

#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include <schatten/data/readers/tables/decimal_marks.hpp>
#include <schatten/data/readers/tokens.hpp>

namespace schatten::readers {
namespace {

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, ascii_lower(name)) > 0;
}

/// id, doc_id or userID, but not valid.
bool names_an_id(std::string_view name) {
  const std::string lower = ascii_lower(name);
  if (!lower.ends_with("id")) return false;
  const std::size_t start = name.size() - 2;
  return start == 0 || std::string_view("_ .-").find(name[start - 1]) != std::string_view::npos ||
         (name[start] == 'I' && name[start - 1] == lower[start - 1]);
}

/// One column of the sample.
struct Column {
  const Layout& layout;
  std::size_t place;

  std::string name() const { return layout.names.empty() ? "" : layout.names[place]; }
  bool is_unnamed() const {
    return !layout.names.empty() && (name().empty() || name().starts_with("Unnamed: "));
  }
  bool is_named_index() const {
    return names_an_id(name()) ||
           is_one_of(name(), {"index", "idx", "row", "rownames", "no", "nr", "#", "...1"});
  }
  template <class Test>
  bool all(Test test) const {
    return std::ranges::all_of(layout.rows, [&](const SampleRecord& row) { return test(row[place]); });
  }
  bool is_distinct() const {
    return all([seen = std::set<std::string_view>()](std::string_view cell) mutable {
      return seen.insert(cell).second;
    });
  }
  /// Each value fills one stretch of rows.
  bool comes_in_runs() const {
    std::set<std::string_view> seen;
    std::string_view last;
    const auto goes_on = [&](std::string_view cell) {
      return std::exchange(last, cell) == cell || seen.insert(cell).second;
    };
    return layout.rows.size() >= 5 && all(goes_on) && 3 * seen.size() <= 2 * layout.rows.size();
  }
  bool has_fractions() const {
    return !all([](std::string_view cell) {
      const double value = DecimalMarks("").parse(cell, 0).value_or(0);
      return value == std::floor(value);
    });
  }
  /// 0, 1, 2, ... or 1, 2, 3, ...
  bool counts_rows() const {
    std::uint64_t next = layout.rows.size() > 2 && layout.rows[0][place] == "1" ? 1 : 0;
    return layout.rows.size() > 2 && all([&](std::string_view cell) { return parse_number(cell) == next++; });
  }
  bool has_sentences() const {
    return !all([](std::string_view cell) { return std::ranges::count(cell, ' ') < 4; });
  }
  /// Such as 010110.
  bool packs_bits() const {
    const std::size_t size = layout.rows[0][place].size();
    return size > 1 && all([&](std::string_view cell) {
             return cell.size() == size && cell.find_first_not_of("01") == cell.npos;
           }) &&
           !all([](std::string_view cell) { return cell[0] == '1'; });
  }

  bool is_plain_index() const {
    constexpr std::size_t kNoChance = 8;
    if (is_unnamed()) return is_distinct() && !has_fractions();
    return counts_rows() && (is_named_index() || (layout.names.empty() && layout.rows.size() >= kNoChance));
  }

  /// Why it may be no data, or nothing.
  std::string_view suspicion(bool is_first, const Reading& reading) const {
    constexpr std::size_t kPlinkColumns = 6;
    const bool may_be_index = !reading.options.has("index_column");
    if (layout.width > kPlinkColumns && place < kPlinkColumns && Column{layout, 0}.name() == "FID" &&
        Column{layout, 2}.name() == "PAT")
      return "is no genotype in PLINK's format";
    if (is_first && may_be_index && is_unnamed()) return "has no name";
    if (is_first && may_be_index && counts_rows()) return "counts the rows";
    if ((is_first ? may_be_index && is_named_index() : names_an_id(name())) && layout.rows.size() > 2 &&
        is_distinct())
      return "seems to name the rows";
    if (reading.wants_mixed()) return "";
    if (layout.of_words && reading.units.empty() && has_sentences() && is_distinct())
      return "holds sentences";
    if (layout.of_words)
      return reading.units.empty() && !layout.is_text[place] && has_fractions() ? "holds measurements" : "";
    const auto is_no_number = [](std::string_view cell) { return kind_of(cell) != CellKind::number; };
    if (layout.is_text[place] && all(is_no_number)) return "holds text";
    if (packs_bits()) return "seems to hold rows of bits, which need a file of their own";
    const bool is_outer = is_first || place + 1 == layout.width;
    const bool is_label = is_one_of(name(), {"label", "labels"}) ||
                          (is_outer && is_one_of(name(), {"class", "target", "category", "digit"}));
    return is_label && !reading.options.has("label_column") ? "is named like a label" : "";
  }
};

std::vector<std::size_t> places_of(const std::vector<bool>& marks) {
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < marks.size(); ++place) {
    if (marks[place]) places.push_back(place);
  }
  return places;
}

/// False unless the header has every name of the training data. Its other columns are then left out.
bool match_by_name(const Layout& layout, const Reading& reading, std::vector<bool>& is_out) {
  const std::set<std::string> own(layout.names.begin(), layout.names.end());
  const std::set<std::string> wanted(reading.training->vocabulary.begin(),
                                     reading.training->vocabulary.end());
  if (wanted.size() != reading.training->columns || !std::ranges::includes(own, wanted)) return false;
  for (std::size_t place = 0; place < layout.width; ++place)
    is_out[place] = is_out[place] || !wanted.contains(layout.names[place]);
  return true;
}

/// What to set if the suspects are no data, and what if they are.
std::string advice_on(const std::vector<std::size_t>& suspects, const std::vector<bool>& is_out,
                      const Layout& layout, const Reading& reading) {
  std::string advice = "to leave " + std::string(suspects.size() > 1 ? "them" : "it") + " out, set " +
                       key_listing("label_column", places_of(is_out));
  std::vector<std::size_t> kept = confirmed_columns(layout, reading);
  kept.insert(kept.end(), suspects.begin(), suspects.end());
  const auto text = std::ranges::find_if(suspects, [&](std::size_t place) { return layout.is_text[place]; });
  if (text != suspects.end() && !layout.of_words && !reading.wants_mixed())
    return fmt::format(
        "{}; to model numbers and words together, data.units=mixed; to read every column as categories, "
        "data.units=categorical; for raw text, data.text_column={}",
        advice, *text);
  advice += ", and if that is data, " + key_listing("keep_columns", kept);
  if (text != suspects.end() && Column{layout, *text}.has_sentences())
    return fmt::format("{}; for raw text, data.text_column={}", advice, *text);
  const auto is_measured = [&](std::size_t place) { return !layout.is_text[place]; };
  if (!layout.of_words || !reading.units.empty() || std::ranges::none_of(suspects, is_measured))
    return advice;
  std::vector<bool> is_out_of_mixed = is_out;
  for (const std::size_t place : suspects) is_out_of_mixed[place] = !is_measured(place);
  advice += ". To model numbers and words together, set data.units=mixed";
  if (text != suspects.end()) advice += " and " + key_listing("label_column", places_of(is_out_of_mixed));
  return advice + ", and for the numbers alone, data.units=real and " +
         key_listing("label_column", places_of(layout.is_text));
}

/// Rounded cells give a total that is a little off.
bool is_near(double total, double sum) { return std::abs(total - sum) <= 5e-3 * std::abs(total); }

/// With 0 for a missing cell.
std::vector<double> row_of(const Matrix& table, std::size_t row) {
  std::vector<double> values(table.columns());
  table.copy_row(row, values);
  std::ranges::replace_if(values, [](double value) { return std::isnan(value); }, 0);
  return values;
}

bool ends_with_total(const Matrix& table) {
  const std::vector<double> last = row_of(table, table.rows() - 1);
  // Among bits, and among few cells, sums agree by chance.
  if (std::ranges::max(last) <= 1 || table.rows() < 3 || table.rows() * table.columns() < 9) return false;
  std::vector<double> sums(last.size());
  for (std::size_t row = 0; row + 1 < table.rows(); ++row)
    std::ranges::transform(sums, row_of(table, row), sums.begin(), std::plus());
  return std::ranges::equal(last, sums, is_near);
}

/// Why an outer column may be no data, or nothing: it sums the others, or has small codes beside bits or
/// pixels.
std::string_view suspicion_of_values(const Matrix& table, std::size_t column, bool may_be_label) {
  constexpr std::size_t kTellingRows = 1000;
  std::vector<double> own;
  bool sums_the_rest = true;
  double highest_of_rest = 0;
  for (std::size_t row = 0; row < std::min(table.rows(), kTellingRows); ++row) {
    std::vector<double> rest = row_of(table, row);
    own.push_back(std::exchange(rest[column], 0));
    sums_the_rest = sums_the_rest && is_near(own.back(), std::accumulate(rest.begin(), rest.end(), 0.0));
    highest_of_rest = std::max(highest_of_rest, std::ranges::max(rest));
  }
  const double highest = std::ranges::max(own);
  if (highest <= 1) return "";
  if (sums_the_rest) return "is the total of the others";
  const auto is_square = [](double count) { return std::pow(std::round(std::sqrt(count)), 2) == count; };
  const double others = table.columns() - 1.0;
  const bool are_pixels = highest_of_rest >= 200 && highest_of_rest <= 255 && highest < 100 &&
                          (is_square(others) || is_square(others / 3));
  const bool are_codes =
      std::ranges::all_of(own, is_count) && 3 * std::ranges::count(own, 0) <= 2 * std::ssize(own);
  return may_be_label && are_codes && others >= 16 && (are_pixels || highest_of_rest <= 1)
             ? "looks like a label"
             : "";
}

}  // namespace

std::vector<bool> columns_to_leave_out(const Layout& layout, Reading& reading) {
  std::vector<bool> is_out = columns_apart(reading, layout.width, layout.names);
  const std::vector<bool> is_kept = listed_columns(reading, "keep_columns", layout.width, layout.names);
  std::size_t first = 0;
  for (const std::size_t place : blank_columns(layout, reading)) {
    is_out[place] = true;
    first += place == first ? 1 : 0;
  }
  if (reading.flag("index_column") == true) is_out[first] = true;
  // The training file has decided what is data.
  if (reading.fits_training(std::ranges::count(is_out, false))) return is_out;
  if (reading.training && match_by_name(layout, reading, is_out)) return is_out;

  // Each round trip through pandas adds another index.
  for (; !reading.options.has("index_column") && first + 1 < layout.width && !is_out[first] &&
         !is_kept[first] && Column{layout, first}.is_plain_index();
       ++first) {
    is_out[first] = true;
    reading.remarks.note("left out column {} as the rows' index (data.index_column=false keeps it)",
                         first + 1);
  }
  std::vector<std::size_t> suspects;
  std::map<std::string_view, std::vector<std::string>> by_reason;
  for (std::size_t place = first; place < layout.width && !layout.rows.empty(); ++place) {
    const Column column{layout, place};
    const std::string_view why =
        is_out[place] || is_kept[place] ? "" : column.suspicion(place == first && layout.width > 1, reading);
    if (why.empty()) continue;
    is_out[place] = true;
    suspects.push_back(place);
    by_reason[why].push_back(
        fmt::format("{}{}", place + 1, column.name().empty() ? "" : " " + shown(column.name())));
  }
  if (suspects.empty() || reading.fits_training(std::ranges::count(is_out, false))) return is_out;
  constexpr std::size_t kMostNamed = 6;
  std::vector<std::string> reasons;
  for (const auto& [why, columns] : by_reason) {
    const auto named = std::span(columns).first(std::min(columns.size(), kMostNamed));
    reasons.push_back(fmt::format("{} {}{} {}", columns.size() > 1 ? "each of the columns" : "column",
                                  fmt::join(named, ", "), named.size() < columns.size() ? ", ..." : "", why));
  }
  reading.remarks.doubt("{}; {}", fmt::join(reasons, ", and "), advice_on(suspects, is_out, layout, reading));
  // What is described needs a column.
  if (std::ranges::count(is_out, false) == 0 && !layout.is_text[suspects.back()])
    is_out[suspects.back()] = false;
  return is_out;
}

std::vector<std::size_t> blank_columns(const Layout& layout, const Reading& reading) {
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place + 1 < layout.width && layout.rows.size() > 1 &&
                              !reading.fits_training(layout.width - places.size());
       ++place) {
    // Without a header, only a margin shows that it is no column of missing cells.
    const bool is_unnamed = layout.names.empty() ? place == places.size() : layout.names[place].empty();
    if (is_unnamed && Column{layout, place}.all(std::mem_fn(&std::string_view::empty)))
      places.push_back(place);
  }
  return places;
}

bool has_fractions(const Layout& layout, std::size_t place) { return Column{layout, place}.has_fractions(); }

std::vector<std::size_t> confirmed_columns(const Layout& layout, const Reading& reading) {
  return places_of(listed_columns(reading, "keep_columns", layout.width, layout.names));
}

void doubt_long_form(const Layout& layout, Reading& reading) {
  // pandas adds its index in front.
  const std::size_t first = layout.width - 3;
  if ((layout.width != 3 && layout.width != 4) || layout.rows.size() < 3 || reading.training) return;
  if (reading.options.has("format") || reading.options.has("label_column") || reading.wants_words() ||
      reading.wants_mixed())
    return;
  std::set<std::pair<std::string_view, std::string_view>> pairs;
  const bool has_words = layout.is_text[first + 1];
  for (const SampleRecord& row : layout.rows) {
    if (!has_words && (first > 0 || !parse_index(row[1]))) return;
    if (parse_number(row[first + 2]).value_or(0) == 0 || !pairs.emplace(row[first], row[first + 1]).second)
      return;
  }
  const Column examples{layout, first};
  if (has_words ? examples.is_distinct()
                : !examples.comes_in_runs() && !Column{layout, first + 1}.comes_in_runs())
    return;
  reading.remarks.doubt(
      "its rows look like the long form of a matrix: example, column, value. Save it as Matrix Market, or "
      "with one example in each row, as pandas' pivot_table(..., aggfunc='sum', "
      "fill_value=0).to_csv(index=False) does. If each row is an example already, set data.format=text");
}

void doubt_totals_and_classes(const Matrix& table, Reading& reading) {
  if (ends_with_total(table)) doubt_footer("the last row is the total of the others", 1, reading);
  if (table.rows() < 3 || table.columns() < 3 || reading.training) return;
  for (const std::size_t column : {std::size_t{0}, table.columns() - 1}) {
    const std::string_view why = suspicion_of_values(table, column, !reading.options.has("label_column"));
    if (why.empty() || table.is_confirmed(column)) continue;
    reading.remarks.doubt("{} {}; to leave it out, set {}, and if it is data, {}", table.describe(column),
                          why, table.key_to_leave_out(column), table.key_to_confirm(column));
  }
}

void doubt_footer(std::string_view why, std::size_t count, Reading& reading) {
  if (reading.options.has("skip_footer") || std::exchange(reading.doubts_footer, true)) return;
  reading.remarks.doubt(
      "{}; to leave that out, set data.skip_footer={}, and if it is data, data.skip_footer=0", why, count);
}

}  // namespace schatten::readers
