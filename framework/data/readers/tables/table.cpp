// CSV, TSV and cells between blanks: numbers, or words.

#include <cmath>
#include <unordered_map>

#include <schatten/data/readers/limits.hpp>
#include <schatten/data/readers/tables/column_kinds.hpp>
#include <schatten/data/readers/tables/decimal_marks.hpp>
#include <schatten/data/readers/tables/missing_marks.hpp>
#include <schatten/data/readers/tables/suspects.hpp>
#include <schatten/data/readers/tokens.hpp>

namespace schatten::readers {
namespace {

/// The longest footer that is recognised, and the fewest rows above one.
constexpr std::size_t kFooterRows = 10;

struct WordHash : std::hash<std::string_view> {
  using is_transparent = void;
};

struct WordColumn {
  std::unordered_map<std::string, double, WordHash, std::equal_to<>> codes;
  bool has_bare_na = false;
};

/// As stated, or else as in the training file, unless this one shows its own.
std::string decimal_mark(const Layout& layout, const Reading& reading) {
  if (reading.options.has("decimal") || layout.of_words) return reading.text("decimal");
  DecimalMarks marks("");
  for (const SampleRecord& row : layout.rows) {
    for (const std::string& cell : row.cells) marks.parse(cell, row.line);
  }
  const bool is_open = !marks.is_shown() && (layout.delimiter == ';' || layout.delimiter == '\t');
  return is_open ? reading.precedent<std::string>("decimal").value_or("") : "";
}

class TableReader {
 public:
  TableReader(Input& input, Layout layout, Reading& reading)
      : reading_(reading),
        layout_(std::move(layout)),
        records_(input, layout_.delimiter),
        decimal_(decimal_mark(layout_, reading)),
        missing_(reading),
        matrix_{.content = Values(layout_.of_words ? std::nullopt : reading.threshold),
                .format = layout_.delimiter == ' '    ? "text"
                          : layout_.delimiter == '\t' ? "tsv"
                                                      : "csv",
                .is_table = true,
                .confirmed = confirmed_columns(layout_, reading),
                .is_of_words = layout_.of_words} {
    const std::vector<bool> is_out = columns_to_leave_out(layout_, reading);
    for (std::size_t column = 0; column < layout_.width; ++column) {
      (is_out[column] ? matrix_.left_out : matrix_.file_columns).push_back(column);
      if (!is_out[column] && !layout_.names.empty()) matrix_.names.push_back(layout_.names[column]);
    }
    if (!reading.options.has("label_column")) blank_columns_ = blank_columns(layout_, reading);
    const std::vector<bool> is_group = listed_columns(reading, "groups", layout_.width, layout_.names);
    for (std::size_t column = 0; column < layout_.width; ++column) {
      if (is_group[column]) group_columns_.push_back(column);
    }
    row_.resize(matrix_.file_columns.size());
    is_words_ = reading.wants_mixed()
                    ? columns_of_words(layout_, matrix_.file_columns, wordy_columns(), reading)
                    : std::vector(row_.size(), layout_.of_words);
    matrix_.words.resize(layout_.of_words || reading.wants_mixed() ? row_.size() : 0);
    word_columns_.resize(matrix_.words.size());
  }

  Matrix read() && {
    while (next_row()) add_row();
    matrix_.shape = {matrix_.lines.size(), row_.size()};
    decimal_.finish(layout_.delimiter, reading_);
    if (comments_ > 0) reading_.remarks.note("skipped {}", counted(comments_, "comment line"));
    if (repeated_headers_ > 0)
      reading_.remarks.note("skipped {} of the header", counted(repeated_headers_, "repeat"));
    doubt_last_rows();
    for (std::size_t column = 0; column < word_columns_.size(); ++column) doubt_na(column);
    return std::move(matrix_);
  }

 private:
  std::vector<bool> wordy_columns() const {
    std::vector<bool> has_words = layout_.is_text;
    for (const SampleRecord& row : layout_.rows) {
      for (std::size_t column = 0; column < layout_.width; ++column)
        has_words[column] = has_words[column] || is_truth_value(row[column]);
    }
    return has_words;
  }

  /// Passes over all that is no row.
  bool next_row() {
    for (std::size_t gap = 0; records_.next();) {
      if (records_.line() < layout_.rows[0].line) continue;
      if (records_.width() == 0) {
        gap = gap == 0 ? records_.line() : gap;
      } else if (records_.is_marked() && !takes_marked_row()) {
        ++comments_;
      } else if (std::ranges::equal(records_.cells(), layout_.header)) {
        ++repeated_headers_;
      } else {
        // Where cells may be unobserved, the empty row may be meant.
        if (gap > 0 && reading_.allows_missing)
          throw InputError("line {}: nothing in the row is observed; remove it", gap);
        if (gap > 0 && !std::exchange(has_gaps_, true))
          reading_.remarks.note("line {}: rows whose cells are all empty are skipped", gap);
        return true;
      }
    }
    return false;
  }

  bool takes_marked_row() {
    const SampleRecord marked{{records_.cells().begin(), records_.cells().end()}, records_.width()};
    if (!is_marked_row(marked, layout_, reading_)) return false;
    const bool is_settled =
        layout_.of_words || reading_.options.has("comments") || reading_.precedent<bool>("comments") == false;
    if (!is_settled && !std::exchange(has_marked_rows_, true)) {
      reading_.remarks.doubt(
          "line {} starts with {}, but fits the table; if such lines are rows, set data.comments=false, and "
          "if they are comments, data.comments=true",
          records_.line(), marked[0][0]);
    }
    return true;
  }

  void add_row() {
    const std::vector<std::string_view>& cells = records_.cells();
    if (cells.size() < layout_.width || records_.width() > layout_.width) {
      fail(fmt::format(
          ": the row has {} and the others have {}; {}", counted(records_.width(), "value"), layout_.width,
          matrix_.lines.empty() ? "complete it, or pass over it with data.skip_lines"
                                : "complete or remove it, or see whether the file is truncated"));
    }
    for (const std::size_t column : blank_columns_) {
      if (!cells[column].empty())
        fail(fmt::format(", column {}: there is a value here, and none in the rows above", column + 1));
    }
    is_all_new_ = layout_.of_words;
    for (std::size_t i = 0; i < row_.size(); ++i)
      row_[i] = is_words_[i] ? code_in(i) : number_in(matrix_.file_columns[i]);
    new_rows_ = is_all_new_ ? new_rows_ + 1 : 0;
    if (layout_.is_text[0]) last_label_ = cells[0];
    if (reading_.wants_row_names && !matrix_.left_out.empty())
      matrix_.row_names.emplace_back(cells[matrix_.left_out.back()]);
    if (!group_columns_.empty()) matrix_.groups.emplace_back();
    for (const std::size_t column : group_columns_) add_to_group(cells[column], matrix_.groups.back());
    std::get<Values>(matrix_.content).append(row_);
    matrix_.lines.push_back(records_.line());
    if (matrix_.lines.size() > kMostRows) require_size(matrix_.lines.size(), 0);
  }

  double number_in(std::size_t column) {
    const std::string_view cell = records_.cells()[column];
    if (const auto whole = parse_index(cell)) return static_cast<std::int64_t>(*whole);
    if (const auto value = decimal_.parse(cell, records_.line())) return *value;
    if (reading_.allows_missing && missing_.contains(cell)) return NAN;
    std::string fix;
    if (missing_.contains(cell)) {
      fix = cell.empty() ? "" : ", or set data.missing=unobserved";
    } else if (kind_of(cell) == CellKind::missing) {
      fix = ", or list it in data.missing_marks";
    } else if (kind_of(cell) == CellKind::number) {
      fix = "; name the decimal mark with data.decimal=. or data.decimal=,";
    } else if (const std::string* lacking = layout_.is_text[column] ? lacking_name() : nullptr) {
      fix = fmt::format("; the file has no column {}, which the training data has; {}", shown(*lacking),
                        kLackingAdvice);
    } else if (reading_.wants_mixed()) {
      fix = reading_.training
                ? "; the training data has numbers in this column"
                : fmt::format(R"(; correct it, or for categories set data.units='{{"{}": "categorical"}}')",
                              column);
    } else if (layout_.is_text[column]) {
      fix = "; correct it, or leave the column out with " +
            matrix_.key_to_leave_out(std::ranges::find(matrix_.file_columns, column) -
                                     matrix_.file_columns.begin());
    } else {
      fix = matrix_.lines.empty() && layout_.names.empty()
                ? "; if the row is a header, set data.header=true"
                : "; correct it or remove the row, or for categories set data.units=categorical";
    }
    fail(fmt::format(", column {}{}: {}{}", column + 1,
                     layout_.names.empty() ? "" : " " + shown(layout_.names[column]), why_not_a_number(cell),
                     fix));
  }

  /// The first of the training data's names that the header lacks, or null.
  const std::string* lacking_name() const {
    if (!reading_.training || layout_.names.empty()) return nullptr;
    const std::vector<std::string>& wanted = reading_.training->vocabulary;
    const auto lacking = std::ranges::find_if(wanted, [&](const std::string& name) {
      return find_name(layout_.names, name) == layout_.names.end();
    });
    return lacking == wanted.end() ? nullptr : &*lacking;
  }

  double code_in(std::size_t column) {
    WordColumn& own = word_columns_[column];
    const std::string_view cell = without_guard(records_.cells()[matrix_.file_columns[column]]);
    const bool is_open = missing_.is_open(cell);
    if (is_open && !records_.is_quoted(matrix_.file_columns[column])) {
      own.has_bare_na = true;
      return NAN;
    }
    if (const auto known = own.codes.find(cell); known != own.codes.end()) {
      is_all_new_ = is_all_new_ && std::isnan(known->second);
      return known->second;
    }
    if (!is_open && missing_.contains(cell)) return own.codes[std::string(cell)] = NAN;
    std::vector<std::string>& words = matrix_.words[column];
    if (words.size() == kMostCategories) {
      throw InputError(
          "line {}, {}: it has more than the limit of {} categories; if it names the rows, leave it out with "
          "{}",
          records_.line(), matrix_.describe(column), kMostCategories, matrix_.key_to_leave_out(column));
    }
    is_all_new_ = is_all_new_ && !reading_.known_words.contains(cell);
    words.emplace_back(cell);
    return own.codes[words.back()] = words.size() - 1.0;
  }

  /// `fault` follows the line's number. What is near the end may be a footer.
  [[noreturn]] void fail(const std::string& fault) {
    const std::size_t line = records_.line();
    std::size_t rest = 1;
    while (rest <= kFooterRows && records_.next()) rest += records_.width() > 0 ? 1 : 0;
    const bool may_be_footer =
        rest <= kFooterRows && matrix_.lines.size() > rest && !reading_.options.has("skip_footer");
    throw InputError(
        "line {}{}{}", line, fault,
        may_be_footer ? fmt::format(". If a footer starts here, set data.skip_footer={}", rest) : "");
  }

  void doubt_last_rows() {
    const std::string label = ascii_lower(last_label_);
    const auto is_label = [&](std::string_view word) {
      return label == word || label.starts_with(fmt::format("{}:", word));
    };
    if (!layout_.of_words &&
        std::ranges::any_of(std::array{"total", "totals", "grand total", "sum", "mean", "average"}, is_label))
      doubt_footer(fmt::format("line {}, the last, starts with {}", matrix_.lines.back(), shown(last_label_)),
                   1, reading_);
    if (new_rows_ > 0 && new_rows_ <= kFooterRows && matrix_.rows() >= kFooterRows + new_rows_) {
      doubt_footer(fmt::format("from line {} to the end, no cell is like any above it",
                               matrix_.lines[matrix_.rows() - new_rows_]),
                   new_rows_, reading_);
    }
  }

  /// Quotes say that NA is a word, as R writes it, and so do neighbours such as EU. One sign alone may
  /// mislead.
  void doubt_na(std::size_t column) {
    const WordColumn& own = word_columns_[column];
    const bool has_quoted_na = missing_.is_open("NA") && own.codes.contains("NA");
    if (own.has_bare_na == has_quoted_na || has_quoted_na == are_like_na(matrix_.words[column]) ||
        std::exchange(doubts_na_, true))
      return;
    reading_.remarks.doubt(
        "{} holds NA; if that is a missing cell, set data.missing_marks=NA, and if it is a category, "
        "data.missing_marks=[]",
        matrix_.describe(column));
  }

  Reading& reading_;
  Layout layout_;
  Records records_;
  DecimalMarks decimal_;
  MissingMarks missing_;
  Matrix matrix_;
  std::vector<bool> is_words_;
  std::vector<WordColumn> word_columns_;
  std::vector<std::size_t> blank_columns_;
  std::vector<std::size_t> group_columns_;
  std::vector<double> row_;
  std::string last_label_;
  std::size_t comments_ = 0;
  std::size_t repeated_headers_ = 0;
  /// The rows at the end that hold only words of their own.
  std::size_t new_rows_ = 0;
  bool is_all_new_ = false;
  bool has_gaps_ = false;
  bool has_marked_rows_ = false;
  bool doubts_na_ = false;
};

}  // namespace

Matrix read_table(Input& input, Reading& reading) {
  const std::optional<char> stated = take_stated_delimiter(input, reading);
  const std::string_view text = sample_of(input);
  OctaveWatch octave;
  for (std::string_view rest = text; !rest.empty();) octave(take_until(rest, '\n'));
  Layout layout = find_layout(text, stated ? *stated : find_delimiter(text, reading), reading);
  if (layout.rows.empty()) throw InputError("it has no rows");
  const bool is_lone_line = layout.names.empty() && layout.rows.size() == 1 && reading.units.empty();
  if (std::ranges::count(layout.is_text, false) == 0 && (!layout.of_words || is_lone_line)) {
    throw InputError(
        "there is no row of numbers; it starts with {}. For raw text, set data.format=documents (one a line) "
        "or data.text_column; for a table of words, data.units=categorical",
        shown(layout.rows[0][0]));
  }
  doubt_long_form(layout, reading);
  return TableReader(input, std::move(layout), reading).read();
}

}  // namespace schatten::readers
