#include <schatten/data/readers/strays.hpp>

#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include <schatten/data/readers/tokens.hpp>

namespace schatten::readers {
namespace {

using Sample = std::span<const SampleRecord>;

/// Whether the pairs of ids in the last three columns' first two rise strictly, as a sparse matrix lists
/// them.
bool ids_ascend(Sample rows, bool by_second) {
  std::optional<std::pair<std::uint64_t, std::uint64_t>> last;
  std::size_t runs = 0;
  std::uint64_t highest = 0;
  for (const SampleRecord& row : rows) {
    const auto major = parse_index(row.cells[by_second ? 1 : 0]);
    const auto minor = parse_index(row.cells[by_second ? 0 : 1]);
    if (!major || !minor || (last && std::pair(*major, *minor) <= *last)) return false;
    runs += !last || *major != last->first ? 1 : 0;
    last = {*major, *minor};
    highest = std::max(highest, *minor);
  }
  return rows.size() >= 5 && 3 * runs <= 2 * rows.size() && highest >= 2;
}

/// Examples that come in runs, each with the id of a column at most once.
bool lists_ids_in_runs(Sample rows) {
  std::set<std::string_view> names;
  std::set<std::pair<std::string_view, std::string_view>> pairs;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::vector<std::string>& cells = rows[i].cells;
    const bool goes_on = i > 0 && cells[0] == rows[i - 1].cells[0];
    if (names.insert(cells[0]).second == goes_on || !parse_index(cells[1]) ||
        !pairs.emplace(cells[0], cells[1]).second)
      return false;
  }
  return rows.size() >= 5 && 3 * names.size() <= 2 * rows.size();
}

/// Names of examples that repeat, each with a word at most once.
bool pairs_names_with_words(Sample rows) {
  std::set<std::string_view> names;
  std::set<std::pair<std::string_view, std::string_view>> pairs;
  for (const SampleRecord& row : rows) {
    const std::string& name = row.cells[row.width - 3];
    const std::string& word = row.cells[row.width - 2];
    names.insert(name);
    if (kind_of(word) != CellKind::text || !pairs.emplace(name, word).second) return false;
  }
  return names.size() < rows.size();
}

bool is_near(double total, double sum) { return std::abs(total - sum) <= 1e-6 * std::abs(total); }

/// What one of a table's outer columns holds, beside the others.
struct Edge {
  std::size_t column;
  bool sums_the_rest = true;
  bool holds_codes = true;
  double highest = 0;
  double highest_of_rest = 0;
  std::size_t nonzeros = 0;

  void add(const std::vector<double>& row, double sum) {
    const double own = row[column];
    sums_the_rest = sums_the_rest && is_near(own, sum - own);
    holds_codes = holds_codes && is_count(own);
    highest = std::max(highest, own);
    nonzeros += own != 0 ? 1 : 0;
    const auto rest = column == 0 ? std::span(row).subspan(1) : std::span(row).first(column);
    highest_of_rest = std::max(highest_of_rest, std::ranges::max(rest));
  }

  /// Small codes beside bits, or beside the grey levels of a square picture.
  bool looks_like_classes(std::size_t rows, std::size_t others) const {
    const auto is_square = [](std::size_t count) {
      return std::pow(std::round(std::sqrt(count)), 2) == count;
    };
    const bool are_pixels = highest_of_rest >= 200 && highest_of_rest <= 255 && highest < 100 &&
                            (is_square(others) || (others % 3 == 0 && is_square(others / 3)));
    return holds_codes && others >= 16 && 3 * nonzeros >= rows &&
           (are_pixels || (highest_of_rest <= 1 && highest > 1));
  }
};

}  // namespace

void judge_long_form(Sample sample, Reading& reading) {
  if (sample.size() < 3 || reading.options.has("format") || reading.options.has("label_column")) return;
  const auto has_value = [](const SampleRecord& row) {
    return parse_number(row.cells[row.width - 1]).value_or(0) != 0;
  };
  const Sample rows = sample.subspan(has_value(sample[0]) ? 0 : 1);
  // pandas adds its index in front.
  const std::size_t width = rows.back().width;
  if ((width != 3 && width != 4) || !std::ranges::all_of(rows, [&](const SampleRecord& row) {
        return row.width == width && has_value(row);
      }))
    return;
  constexpr std::string_view kDoubt =
      "its rows look like the long form of a matrix: example, column, value. Save it as Matrix Market, or "
      "with one "
      "example in each row, as pandas' pivot_table(..., aggfunc='sum', fill_value=0).to_csv(index=False) "
      "does. If "
      "each row is an example already, set data.format=text";
  if (pairs_names_with_words(rows) || (width == 3 && (ids_ascend(rows, false) || ids_ascend(rows, true))))
    throw InputError("{}", kDoubt);
  if (width == 3 && lists_ids_in_runs(rows)) reading.remarks.warn("{}", kDoubt);
}

void warn_of_packed_bits(Sample rows, const std::vector<std::size_t>& columns, Reading& reading) {
  for (const std::size_t column : rows.empty() ? std::span<const std::size_t>() : columns) {
    const auto cell = [&](const SampleRecord& row) -> std::string_view {
      return column < row.cells.size() ? std::string_view(row.cells[column]) : "";
    };
    const auto is_bits = [&](const SampleRecord& row) {
      return cell(row).size() == cell(rows[0]).size() &&
             cell(row).find_first_not_of("01") == std::string_view::npos;
    };
    if (cell(rows[0]).size() < 2 || !std::ranges::all_of(rows, is_bits) ||
        std::ranges::none_of(rows, [&](const SampleRecord& row) { return cell(row)[0] == '0'; }))
      continue;
    return reading.remarks.warn(
        "column {} holds such cells as {}, each of which was read as one number; if they are rows of bits, "
        "save "
        "them alone, without a header, quotes or other columns",
        column + 1, shown(cell(rows[0])));
  }
}

void warn_of_totals_and_labels(const Matrix& table, Reading& reading) {
  const std::size_t columns = table.columns();
  if (table.rows() < 3 || columns < 3) return;
  std::array edges{Edge{0}, Edge{columns - 1}};
  std::vector<double> row(columns);
  std::vector<double> sums(columns);
  // Enough rows to tell a column, and then the others only while the last may still be their total.
  constexpr std::size_t kTelling = 1000;
  std::vector<double> last(columns);
  table.copy_row(table.rows() - 1, last);
  const double last_sum = std::accumulate(last.begin(), last.end(), 0.0);
  double sum_above = 0;
  std::size_t seen = 0;
  for (; seen < table.rows() && (seen < kTelling || sum_above <= last_sum + 1e-6 * last_sum); ++seen) {
    table.copy_row(seen, row);
    const double sum = std::accumulate(row.begin(), row.end(), 0.0);
    for (Edge& edge : edges) edge.add(row, sum);
    if (seen + 1 == table.rows()) continue;
    sum_above += sum;
    for (std::size_t i = 0; i < columns; ++i) sums[i] += row[i];
  }
  // Among bits, sums agree by chance.
  if (seen == table.rows() && std::ranges::max(last) > 1 && std::ranges::equal(last, sums, is_near)) {
    reading.remarks.warn("the last row is the total of the others, and was read as data; remove it");
  }
  for (const Edge& edge : edges) {
    const bool is_total = edge.sums_the_rest && edge.highest > 1;
    if (!is_total && (reading.options.has("label_column") || !edge.looks_like_classes(seen, columns - 1)))
      continue;
    const std::size_t place = table.file_columns[edge.column];
    const bool is_alone = !reading.options.has("label_column") && table.file_columns[0] == 0;
    reading.remarks.warn("column {}{} {}, and was read as data; {}", place + 1,
                         table.names.empty() ? "" : " " + shown(table.names[edge.column]),
                         is_total ? "is the total of the others" : "looks like a label",
                         is_alone
                             ? fmt::format("leave it out with data.label_column={}", place)
                             : fmt::format("list {} in data.label_column, beside any other labels", place));
  }
}

}  // namespace schatten::readers
