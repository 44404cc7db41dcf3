#include <schatten/data/readers/records.hpp>

#include <algorithm>

#include <schatten/data/readers/limits.hpp>
#include <schatten/data/readers/tokens.hpp>
#include <schatten/system/text.hpp>

namespace schatten::readers {
namespace {

constexpr auto kNowhere = std::string_view::npos;

/// Whether a cell is a number like 1,234,567, with `mark` between groups of three digits.
bool is_grouped(std::string_view cell, char mark) {
  if (cell.find_first_of("+-") == 0) cell.remove_prefix(1);
  if (cell.size() < 5 || cell.size() % 4 == 0 || cell[0] == '0') return false;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    if ((cell.size() - i) % 4 == 0 ? cell[i] != mark : !is_digit(cell[i])) return false;
  }
  return true;
}

std::optional<double> parse_with_mark(std::string_view cell, char decimal) {
  const char thousands = decimal == ',' ? '.' : ',';
  std::string plain(cell);
  if (cell.find(thousands) != kNowhere) {
    if (!is_grouped(cell.substr(0, cell.find(decimal)), thousands)) return std::nullopt;
    if (cell.find(thousands, cell.find(decimal)) != kNowhere) return std::nullopt;
    std::erase(plain, thousands);
  }
  std::ranges::replace(plain, ',', '.');
  return parse_number(plain);
}

}  // namespace

bool Records::next() {
  for (std::string_view line; input_.next_line(line);) {
    const std::string_view content = trimmed(line);
    if (content.empty()) continue;
    if (allows_comments_ && is_comment(content)) {
      if (!marked_.belongs_to_table(content)) {
        octave_(content);
        ++comments_;
        continue;
      }
      if (first_marked_ == 0) first_marked_ = input_.line();
    }
    line_ = input_.line();
    cells_.clear();
    if (delimiter_ == ' ') line = content;
    if (line.find('"') != kNowhere) {
      split_quoted(line);
    } else {
      const bool has_comment = allows_comments_ && line.find('#') != kNowhere;
      split_plain(has_comment ? line.substr(0, line.find(" # ")) : line);
    }
    return true;
  }
  return false;
}

void Records::remark_on_marks(Remarks& remarks) const {
  if (first_marked_ == 0) return;
  remarks.warn(
      "line {}: it starts with # or %, but fits the table, and was read with any like it; remove it if it is "
      "a comment, or set data.header=true if it names the columns",
      first_marked_);
}

std::size_t Records::width() const {
  std::size_t count = cells_.size();
  while (count > 0 && cells_[count - 1].empty()) --count;
  return count;
}

void Records::require_width(std::size_t expected, bool is_first_row) const {
  if (cells_.size() >= expected && width() <= expected) return;
  throw InputError("line {}: the row has {} and the others have {}; {}", line_, counted(width(), "value"),
                   expected,
                   is_first_row ? "complete it, or pass over it with data.skip_lines"
                                : "complete or remove it, or see whether the file is truncated");
}

void Records::split_plain(std::string_view line) {
  if (delimiter_ == ' ') {
    for (std::string_view token; !(token = take_token(line)).empty();) cells_.push_back(token);
    return;
  }
  for (std::size_t begin = 0, end = 0; begin <= line.size(); begin = ++end) {
    while (end < line.size() && line[end] != delimiter_) ++end;
    const std::string_view cell(line.data() + begin, end - begin);
    cells_.push_back(cell.size() == 1 && is_digit(cell[0]) ? cell : trimmed(cell));
  }
}

void Records::read_quoted_cell(std::string_view& line) {
  while (true) {
    const std::size_t quote = line.find('"');
    unquoted_ += line.substr(0, quote);
    if (quote != kNowhere) {
      line.remove_prefix(quote + 1);
      if (!line.starts_with('"')) return;
      unquoted_ += '"';
      line.remove_prefix(1);
    } else if (unquoted_.size() > kLongestLine || !input_.next_line(line)) {
      throw InputError("line {}: a quote is opened and never closed; the file is truncated or corrupt",
                       line_);
    } else {
      unquoted_ += '\n';
    }
  }
}

void Records::split_quoted(std::string_view line) {
  const auto ends_cell = [&](char letter) {
    return delimiter_ == ' ' ? is_blank(letter) : letter == delimiter_;
  };
  unquoted_.clear();
  std::vector<std::size_t> ends;
  for (bool has_more = true; has_more;) {
    while (!line.empty() && is_blank(line[0]) && (delimiter_ == ' ' || line[0] != delimiter_))
      line.remove_prefix(1);
    if (line.starts_with('"')) {
      line.remove_prefix(1);
      read_quoted_cell(line);
    }
    const std::size_t length = std::ranges::find_if(line, ends_cell) - line.begin();
    unquoted_ += line.substr(0, length);
    ends.push_back(unquoted_.size());
    has_more = length < line.size();
    if (has_more) line.remove_prefix(length + 1);
  }
  std::size_t begin = 0;
  for (const std::size_t end : ends) {
    cells_.push_back(trimmed(std::string_view(unquoted_).substr(begin, end - begin)));
    begin = end;
  }
}

std::vector<SampleRecord> sample_records(std::string_view sample, char delimiter, const MarkedLines& marked) {
  Input input = Input::of(sample);
  Records records(input, delimiter, marked);
  std::vector<SampleRecord> all;
  try {
    for (std::size_t cells = 0; all.size() < 200 && (all.size() < 8 || cells < 100'000) && records.next();) {
      cells += records.cells().size();
      require_memory(1.0 * cells * sizeof(std::string));
      if (records.width() > 0)
        all.push_back({{records.cells().begin(), records.cells().end()}, records.width()});
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
    // The sample may end inside a quoted cell. A real fault is met again when the file is read.
  }
  return all;
}

void pass_empty_row(std::size_t line, Reading& reading) {
  if (reading.allows_missing) throw InputError("line {}: nothing in the row is observed; remove it", line);
  reading.remarks.warn("line {}: rows whose cells are all empty are skipped", line);
}

std::optional<char> take_stated_delimiter(Input& input, const Reading& reading) {
  std::optional<char> stated;
  if (const std::string_view start = input.peek(6); start.starts_with("sep=") && start.find('\n') == 5) {
    stated = start[4];
    std::string_view line;
    input.next_line(line);
  }
  const std::string named = reading.text("delimiter");
  if (!named.empty()) return named == "tab" ? '\t' : named == "space" ? ' ' : named[0];
  return reading.text("format") == "tsv" ? '\t' : stated;
}

std::optional<double> DecimalMarks::parse(std::string_view cell, std::size_t line) {
  if (stated_ != '\0') return parse_with_mark(cell, stated_);
  const bool has_comma = cell.find(',') != kNowhere;
  const bool has_point = cell.find('.') != kNowhere;
  if (!has_comma && !has_point) return parse_number(cell);
  const auto value = !has_comma ? parse_number(cell) : has_point ? std::nullopt : parse_with_mark(cell, ',');
  Sighting& seen = has_comma ? comma_ : point_;
  if (value && !seen.is_decimal) {
    if (seen.line == 0) seen = {line, std::string(cell)};
    seen.is_decimal = !is_grouped(cell, has_comma ? ',' : '.');
  }
  return value;
}

void DecimalMarks::finish(Remarks& remarks) const {
  constexpr const char* kFix = R"(name the decimal mark with data.decimal, as "." or ",")";
  if (comma_.line > 0 && point_.line > 0) {
    throw InputError("line {} has {} and line {} has {}; {}", comma_.line, shown(comma_.cell), point_.line,
                     shown(point_.cell), kFix);
  }
  if (comma_.line > 0 && !comma_.is_decimal) {
    throw InputError("line {}: the comma in {} may mark decimals or thousands; {}", comma_.line,
                     shown(comma_.cell), kFix);
  }
  if (comma_.line > 0) remarks.note("read commas as decimal marks");
  if (point_.line > 0 && !point_.is_decimal) {
    remarks.warn("line {}: read the point in {} as a decimal mark; if it groups thousands, {}", point_.line,
                 shown(point_.cell), kFix);
  }
}

CellKind kind_of(std::string_view cell) {
  if (cell.empty()) return CellKind::empty;
  if (parse_number(cell)) return CellKind::number;
  if (is_missing_value(cell)) return CellKind::missing;
  const bool is_marked = !cell.starts_with(',') && !cell.ends_with(',') &&
                         (parse_with_mark(cell, ',') || parse_with_mark(cell, '.'));
  return is_marked ? CellKind::number : CellKind::text;
}

}  // namespace schatten::readers
