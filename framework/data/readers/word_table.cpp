// A table whose cells are categories: words such as y and n, or numbers.

#include <cmath>
#include <map>
#include <utility>

#include <schatten/data/readers/limits.hpp>
#include <schatten/data/readers/records.hpp>
#include <schatten/data/readers/tokens.hpp>

namespace schatten::readers {
namespace {

using Sample = std::vector<SampleRecord>;

/// The first that cuts most rows into the same number of cells, more than one.
char delimiter_of(std::string_view text) {
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    const Sample sample = sample_records(text, delimiter);
    std::map<std::size_t, std::size_t> votes;
    for (const SampleRecord& record : sample) {
      if (record.cells.size() > 1 && 2 * ++votes[record.cells.size()] > sample.size()) return delimiter;
    }
  }
  return ',';
}

/// The same number is the same category, however it is written.
std::string spelling_of(std::string_view cell) {
  const auto number =
      cell.find_first_of("0123456789") == std::string_view::npos ? std::nullopt : parse_number(cell);
  return number ? fmt::to_string(*number + 0.0) : std::string(cell);
}

/// Names differ from the values below them, and from a trained model's categories.
bool starts_with_names(std::span<const SampleRecord> sample, Reading& reading) {
  const std::vector<std::string>& first = sample[0].cells;
  const auto rest = sample.subspan(1);
  const bool is_trained = !reading.known_words.empty();
  std::size_t new_words = 0;
  bool stands_apart = false;
  for (std::size_t column = 0; column < first.size(); ++column) {
    const auto cell = [&](const SampleRecord& row) {
      return column < row.cells.size() ? row.cells[column] : "";
    };
    if (marks_unobserved(first[column]) ||
        (is_trained ? reading.known_words.contains(spelling_of(first[column]))
                    : std::ranges::count(rest, first[column], cell) > 0))
      continue;
    ++new_words;
    // A word above numbers, or a number above words.
    stands_apart |=
        std::ranges::none_of(rest,
                             [&](const auto& row) { return kind_of(cell(row)) == kind_of(first[column]); }) &&
        std::ranges::any_of(rest, [&](const auto& row) { return !marks_unobserved(cell(row)); });
  }
  if (rest.empty() || new_words == 0) return false;
  // pandas calls its columns 0, 1, 2, ..., and the first of those are codes as well.
  const bool counts_upward =
      first.size() > 2 &&
      std::ranges::equal(std::span(first).last(3), std::array{3, 2, 1}, {}, {}, [&](int back) {
        return std::to_string(std::ssize(first) - back - (first[0].empty() ? 1 : 0));
      });
  const bool is_mostly_new =
      2 * new_words > first.size() && (is_trained || std::ranges::count(first, CellKind::text, kind_of) > 0);
  if (!counts_upward && !is_mostly_new && !stands_apart) return false;
  const std::size_t filled = first.size() - (first[0].empty() ? 1 : 0);
  if (counts_upward || new_words < filled || (!is_trained && !stands_apart && sample.size() < 10))
    reading.remarks.warn("the first row was read as column names; if it is data, set data.header=false");
  return true;
}

/// Lines at the top that fill only the first of several cells.
std::size_t count_titles(const Sample& sample, Remarks& remarks) {
  const auto table =
      std::ranges::find_if(sample, [](const SampleRecord& record) { return record.width > 1; });
  if (table == sample.begin() || table == sample.end()) return 0;
  const auto begins_alike = [&](const SampleRecord& row) { return row.cells[0] == sample[0].cells[0]; };
  if (std::any_of(table, sample.end(), begins_alike)) return 0;
  remarks.warn(
      "skipped {} above the table as its title, starting with {}; data.skip_lines does so without this "
      "warning",
      counted(table - sample.begin(), "line"), shown(sample[0].cells[0]));
  return table - sample.begin();
}

class WordColumn {
 public:
  double code_of(std::string_view cell, const Records& records, std::size_t column) {
    if (marks_unobserved(cell)) return NAN;
    if (const auto known = codes_.find(cell); known != codes_.end()) return known->second;
    const std::string word = spelling_of(cell);
    const std::size_t code = std::ranges::find(words, word) - words.begin();
    if (code == kMostCategories) {
      throw InputError(
          "line {}, column {}: it has more than the limit of {} categories; if it names the rows, leave it "
          "out with data.label_column={}",
          records.line(), column + 1, kMostCategories, column);
    }
    if (code == words.size()) words.push_back(word);
    return codes_[std::string(cell)] = code;
  }

  std::vector<std::string> words;

 private:
  std::map<std::string, double, std::less<>> codes_;
};

}  // namespace

Matrix read_word_table(Input& input, Reading& reading) {
  const std::optional<char> stated = take_stated_delimiter(input, reading);
  const std::string_view text = sample_of(input);
  const char delimiter = stated ? *stated : delimiter_of(text);
  Sample sample = sample_records(text, delimiter);
  if (sample.empty()) throw InputError("it has no rows");
  const std::size_t titles = count_titles(sample, reading.remarks);
  sample.erase(sample.begin(), sample.begin() + titles);
  const bool has_header =
      reading.options.has("header") ? reading.options.flag("header") : starts_with_names(sample, reading);

  std::size_t width = 0;
  for (const SampleRecord& record : std::span(sample).first(has_header ? 1 : sample.size())) {
    if (record.cells.size() == sample[0].cells.size()) width = std::max(width, record.width);
  }
  std::vector<std::string> names(sample[0].cells.begin(), sample[0].cells.begin() + (has_header ? width : 0));
  // R leaves out the name above its row names.
  if (has_header && sample.size() > 1 && sample[1].width == width + 1) {
    names.insert(names.begin(), "");
    ++width;
  }
  std::vector<bool> is_left_out = label_columns(reading, width, names);
  if (reading.flag("index_column")
          .value_or(has_header && (names[0].empty() || names[0].starts_with("Unnamed: ")))) {
    is_left_out[0] = true;
    reading.remarks.note("left out the first column as the rows' index (data.index_column=false keeps it)");
  }

  Matrix matrix{.format = delimiter == ' ' ? "text" : delimiter == '\t' ? "tsv" : "csv"};
  for (std::size_t column = 0; column < width; ++column) {
    if (is_left_out[column]) continue;
    matrix.file_columns.push_back(column);
    if (has_header) matrix.names.push_back(names[column]);
  }
  std::vector<WordColumn> columns(matrix.file_columns.size());
  std::vector<double> row(columns.size());
  Records records(input, delimiter);
  // Only its width tells a comment from a row that begins with a word such as #ff0000.
  records.stop_comments();
  std::size_t leading = titles + (has_header ? 1 : 0);
  std::size_t gap = 0;
  while (records.next()) {
    if (records.width() == 0) {
      if (gap == 0 && leading == 0) gap = records.line();
      continue;
    }
    if (is_comment(records.cells()[0]) && (leading > 0 || records.width() != width)) {
      reading.remarks.note("line {}: skipped as a comment", records.line());
      continue;
    }
    if (leading > 0) {
      --leading;
      continue;
    }
    if (gap > 0) pass_empty_row(std::exchange(gap, 0), reading);
    records.require_width(width, matrix.lines.empty());
    for (std::size_t i = 0; i < row.size(); ++i)
      row[i] = columns[i].code_of(records.cells()[matrix.file_columns[i]], records, matrix.file_columns[i]);
    std::get<Values>(matrix.content).append(row);
    matrix.lines.push_back(records.line());
    require_size(matrix.lines.size(), 0);
  }
  if (has_header) reading.remarks.note("read a header");
  for (WordColumn& column : columns) matrix.words.push_back(std::move(column.words));
  matrix.shape = {matrix.lines.size(), row.size()};
  return matrix;
}

}  // namespace schatten::readers
