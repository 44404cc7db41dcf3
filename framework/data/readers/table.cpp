// CSV, TSV and numbers between blanks.
#include <cmath>

#include <schatten/data/readers/layout.hpp>
#include <schatten/data/readers/limits.hpp>
#include <schatten/data/readers/strays.hpp>
#include <schatten/data/readers/tokens.hpp>
#include <schatten/system/text.hpp>

namespace schatten::readers {
namespace {

using Role = Layout::Role;

[[noreturn]] void fail_cell(const Records& records, const Layout& layout, std::size_t column,
                            bool is_first_row) {
  const std::string_view cell = records.cells()[column];
  std::string fix;
  if (kind_of(cell) == CellKind::number) {
    fix = R"(; name the decimal mark with data.decimal, as "." or ",")";
  } else if (kind_of(cell) == CellKind::text && !is_first_row) {
    fix = "; correct it or remove the row";
  } else if (kind_of(cell) == CellKind::text) {
    fix = fmt::format(
        "; if the column is a label or raw text, set data.label_column={0} or data.text_column={0}{1}; for "
        "categories, data.units=categorical",
        column, layout.names.empty() ? ", and if the row is a header, data.header=true" : "");
  }
  throw InputError("line {}, column {}{}: {}{}", records.line(), column + 1,
                   layout.names.empty() ? "" : " " + shown(layout.names[column]), why_not_a_number(cell),
                   fix);
}

void check_row(const Records& records, const Layout& layout, bool is_first_row) {
  const std::size_t width = layout.roles.size();
  records.require_width(width, is_first_row);
  for (std::size_t column = 0; layout.roles[column] == Role::margin; ++column) {
    if (!records.cells()[column].empty()) {
      throw InputError("line {}, column {}: there is a value here, and none in the rows above",
                       records.line(), column + 1);
    }
  }
}

}  // namespace

Matrix read_table(Input& input, Reading& reading) {
  const std::optional<char> stated = take_stated_delimiter(input, reading);
  const std::string_view sample = sample_of(input);
  const char delimiter = stated ? *stated : find_delimiter(sample, reading);
  OctaveWatch octave;
  for (std::string_view rest = sample; !rest.empty();) octave(take_until(rest, '\n'));
  const MarkedLines marked(sample, delimiter);
  const std::vector<SampleRecord> first_records = sample_records(sample, delimiter, marked);
  judge_long_form(first_records, reading);
  const Layout layout = find_layout(first_records, delimiter, reading);

  Matrix matrix{.content = Values(reading.threshold),
                .format = delimiter == ' '    ? "text"
                          : delimiter == '\t' ? "tsv"
                                              : "csv"};
  for (std::size_t column = 0; column < layout.roles.size(); ++column) {
    if (layout.roles[column] != Role::value) continue;
    matrix.file_columns.push_back(column);
    if (!layout.names.empty()) matrix.names.push_back(layout.names[column]);
  }
  warn_of_packed_bits(
      std::span(first_records).subspan(std::min(layout.leading_records, first_records.size())),
      matrix.file_columns, reading);
  Records records(input, delimiter, marked);
  DecimalMarks marks(reading.text("decimal"));
  std::vector<double> row(matrix.file_columns.size());
  std::size_t leading = layout.leading_records;
  std::size_t pending_gap = 0;
  std::size_t first_gap = 0;
  while (records.next()) {
    if (records.width() == 0) {
      if (pending_gap == 0 && leading == 0) pending_gap = records.line();
      continue;
    }
    if (leading > 0) {
      --leading;
      continue;
    }
    if (first_gap == 0) first_gap = pending_gap;
    check_row(records, layout, matrix.lines.empty());
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string_view cell = records.cells()[matrix.file_columns[i]];
      if (const auto whole = parse_index(cell)) {
        row[i] = static_cast<std::int64_t>(*whole);
      } else if (const auto value = marks.parse(cell, records.line())) {
        row[i] = *value;
      } else if (reading.allows_missing && marks_unobserved(cell)) {
        row[i] = NAN;
      } else {
        fail_cell(records, layout, matrix.file_columns[i], matrix.lines.empty());
      }
    }
    std::get<Values>(matrix.content).append(row);
    matrix.lines.push_back(records.line());
    if (matrix.lines.size() > kMostRows) require_size(matrix.lines.size(), 0);
  }
  marks.finish(reading.remarks);
  records.remark_on_marks(reading.remarks);
  if (first_gap > 0) pass_empty_row(first_gap, reading);
  if (records.comments() > 0) reading.remarks.note("skipped {}", counted(records.comments(), "comment line"));
  matrix.shape = {matrix.lines.size(), row.size()};
  return matrix;
}

}  // namespace schatten::readers
