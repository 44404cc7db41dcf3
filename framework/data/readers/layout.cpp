#include <schatten/data/readers/layout.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <schatten/data/readers/tokens.hpp>
#include <schatten/system/text.hpp>

namespace schatten::readers {
namespace {

using Sample = std::span<const SampleRecord>;
using Role = Layout::Role;

std::size_t count_kind(const SampleRecord& record, CellKind kind) {
  return std::ranges::count(record.cells, kind, kind_of);
}

std::string_view cell_at(const SampleRecord& record, std::size_t column) {
  return column < record.width ? std::string_view(record.cells[column]) : std::string_view();
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, ascii_lower(name)) > 0;
}

bool names_an_id(std::string_view name) {
  const std::string lower = ascii_lower(name);
  if (!lower.ends_with("id")) return false;
  const std::size_t start = name.size() - 2;
  return start == 0 || std::string_view("_ .-").find(name[start - 1]) != std::string_view::npos ||
         (name[start] == 'I' && name[start - 1] == lower[start - 1]);
}

/// Such as "0 1": data under the wrong delimiter.
bool holds_several_numbers(std::string_view cell) {
  return cell.find_first_not_of("0123456789+-.,eE ") == std::string_view::npos &&
         std::ranges::any_of(cell, is_digit) && cell.find(' ') != std::string_view::npos;
}

/// The most common width of the records that hold numbers; of equals, the earliest among those without text.
std::size_t usual_width(Sample sample) {
  std::map<std::size_t, double> votes;
  double earliness = 1e-4;
  for (const SampleRecord& record : sample) {
    const double numbers = count_kind(record, CellKind::number) + count_kind(record, CellKind::missing);
    earliness /= 2;
    if (numbers > 0)
      votes[record.width] += numbers / (numbers + count_kind(record, CellKind::text)) + earliness;
  }
  const auto best = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  return best == votes.end() ? 0 : best->first;
}

/// Whether each column holds numbers, going by the later records, which are no headers.
std::vector<bool> numeric_columns(Sample sample, std::size_t width) {
  std::vector<int> balance(width);
  for (const SampleRecord& record : sample.subspan(sample.size() / 2)) {
    for (std::size_t column = 0; record.width == width && column < width; ++column) {
      const CellKind kind = kind_of(record.cells[column]);
      balance[column] += kind == CellKind::text || kind == CellKind::empty ? -1 : 1;
    }
  }
  std::vector<bool> is_numeric(width);
  for (std::size_t column = 0; column < width; ++column) is_numeric[column] = balance[column] >= 0;
  return is_numeric;
}

/// Whether a record's numbers are 0, 1, 2, ... or 1, 2, 3, ...: column names from pandas or R.
bool counts_upward(const SampleRecord& record) {
  std::optional<std::uint64_t> last;
  std::size_t length = 0;
  for (const std::string& cell : record.cells) {
    if (kind_of(cell) != CellKind::number) continue;
    const auto number = parse_index(cell);
    if (!number || (last ? *number != *last + 1 : *number > 1)) return false;
    last = number;
    ++length;
  }
  return length >= 2;
}

/// Whether a column runs 0, 1, 2, ... or 1, 2, 3, ..., at least up to `reach`.
bool numbers_the_rows(Sample rows, std::size_t column, std::size_t reach) {
  const auto start = rows.empty() ? std::nullopt : parse_index(cell_at(rows[0], column));
  if (!start || *start > 1 || *start + rows.size() <= reach) return false;
  std::uint64_t expected = *start;
  return std::ranges::all_of(
      rows, [&](const auto& row) { return parse_index(cell_at(row, column)) == expected++; });
}

bool holds_only_bits(Sample rows, std::size_t first_column, const std::vector<bool>& is_numeric) {
  return !rows.empty() && std::ranges::all_of(rows, [&](const SampleRecord& record) {
    for (std::size_t column = first_column; column < is_numeric.size(); ++column) {
      const auto value = DecimalMarks("").parse(cell_at(record, column), 1);
      if (is_numeric[column] && value && *value != 0 && std::abs(*value) != 1) return false;
    }
    return true;
  });
}

/// A title or a header, as opposed to a row of data that has a fault.
bool is_heading(const SampleRecord& record, const std::vector<bool>& is_numeric) {
  const std::size_t text = count_kind(record, CellKind::text);
  const std::size_t numbers = count_kind(record, CellKind::number);
  if (record.width != is_numeric.size()) return text > 0 && text >= numbers;
  std::size_t misfits = 0;
  std::size_t fits = 0;
  for (std::size_t column = 0; column < record.width; ++column) {
    if (is_numeric[column]) ++(kind_of(record.cells[column]) == CellKind::text ? misfits : fits);
  }
  return misfits > fits;
}

/// Whether the first of these rows, which has numbers, is column names all the same.
bool is_numbered_header(Sample rows, const std::vector<bool>& is_numeric, Remarks& remarks) {
  const SampleRecord& first = rows[0];
  if (rows.size() < 2 || !counts_upward(first)) return false;
  const std::size_t numbers = count_kind(first, CellKind::number);
  if (first.cells[0].empty() && !cell_at(rows[1], 0).empty())
    return numbers > 2 || numbers_the_rows(rows.subspan(1), 0, 1);
  for (std::size_t column = 0; numbers > 2 && column < std::min(first.width, is_numeric.size()); ++column) {
    if (is_numeric[column] && kind_of(first.cells[column]) == CellKind::text) return true;
  }
  const bool exceeds_bits = !holds_only_bits(rows.first(1), 0, is_numeric);
  const bool others_are_bits = holds_only_bits(rows.subspan(1), 0, is_numeric);
  if (!exceeds_bits && others_are_bits) {
    remarks.warn(
        "read the first row, 0 1, as data; if pandas wrote it as column names, set data.header=true");
    return false;
  }
  const bool sequence_goes_on =
      parse_index(cell_at(rows[1], 0)) == first.width + parse_index(first.cells[0]).value_or(0);
  const bool is_header = (others_are_bits && numbers > 2) || (numbers >= 16 && !sequence_goes_on);
  remarks.warn("the first row counts upward, and was read as {}; if it is {}, set data.header={}",
               is_header ? "column names" : "data", is_header ? "data" : "column names", !is_header);
  return is_header;
}

class LayoutFinder {
 public:
  LayoutFinder(Sample sample, char delimiter, Reading& reading)
      : sample_(sample), delimiter_(delimiter), reading_(reading), width_(usual_width(sample)) {
    if (width_ == 0) {
      throw InputError(
          "there is no row of numbers{}. For raw text, set data.format=documents (one a line) or "
          "data.text_column; for a table of words, data.units=categorical",
          sample.empty() ? "" : "; it starts with " + shown(sample[0].cells[0]));
    }
    is_numeric_ = numeric_columns(sample, width_);
  }

  Layout find() && {
    find_first_row();
    take_names();
    layout_.roles.assign(width_, Role::value);
    std::size_t first = 0;
    for (; first + 1 < width_ && is_margin(first); ++first) layout_.roles[first] = Role::margin;
    const std::vector<bool> is_label = label_columns(reading_, width_, layout_.names);
    for (std::size_t column = 0; column < width_; ++column) {
      if (is_label[column]) layout_.roles[column] = Role::left_out;
    }
    if (!is_label[first] && is_index(first)) {
      layout_.roles[first++] = Role::left_out;
      // Each round trip through pandas adds another.
      while (first + 1 < width_ && name_of(first).starts_with("Unnamed: "))
        layout_.roles[first++] = Role::left_out;
    }
    if (!reading_.options.has("label_column") && first + 1 < width_) {
      std::size_t last = width_ - 1;
      while (first < last && leave_out_label(first)) ++first;
      while (first < last && leave_out_label(last)) --last;
      for (std::size_t column = first; column <= last; ++column) warn_if_id(column);
      for (std::size_t column = first + 1; column < last; ++column) {
        if (is_one_of(name_of(column), {"label", "labels"})) warn_of_label(column, column);
      }
    }
    return std::move(layout_);
  }

 private:
  Sample rows() const { return sample_.subspan(layout_.leading_records); }
  std::string name_of(std::size_t column) const { return layout_.names.empty() ? "" : layout_.names[column]; }
  std::string describe(std::size_t column) const {
    return fmt::format("column {}{}", column + 1,
                       name_of(column).empty() ? "" : " " + shown(name_of(column)));
  }

  void find_first_row() {
    const std::optional<bool> has_header = reading_.flag("header");
    std::size_t& leading = layout_.leading_records;
    while (leading + 1 < sample_.size() && is_heading(sample_[leading], is_numeric_)) {
      if (has_header == false && sample_[leading].width == width_) break;
      ++leading;
    }
    const bool has_names =
        leading > 0 && sample_[leading - 1].width + 1 >= width_ && sample_[leading - 1].width > 1;
    if (has_names || (width_ == 1 && leading > 0)) return;
    if (has_header ? *has_header : is_numbered_header(rows(), is_numeric_, reading_.remarks)) ++leading;
  }

  void take_names() {
    std::size_t titles = layout_.leading_records;
    if (titles > 0 && reading_.flag("header") != false) {
      const SampleRecord& last = sample_[titles - 1];
      const auto reaches = [&](const SampleRecord& row) { return row.cells.size() >= last.width; };
      // Then the last columns are there, and empty.
      if (last.width > width_ && delimiter_ != ' ' && std::ranges::all_of(rows(), reaches)) {
        width_ = last.width;
        is_numeric_.resize(width_, true);
      }
      lacks_first_name_ = last.width + 1 == width_ && last.width > 1 && has_distinct_cells(0);
      if (last.width == width_ || lacks_first_name_) {
        if (lacks_first_name_) layout_.names.emplace_back();
        for (std::size_t i = 0; i < last.width; ++i) layout_.names.emplace_back(last.cells[i]);
        reading_.remarks.note("read a header");
        --titles;
      } else if (last.width > 1 && delimiter_ != ' ') {
        reading_.remarks.warn(
            "the line above the numbers has {} cells and the rows have {}; it was skipped as a "
            "title (data.skip_lines does so without this warning)",
            last.width, width_);
      }
    }
    if (titles > 0) {
      reading_.remarks.note("skipped {} above the table, starting with {}", counted(titles, "line"),
                            shown(sample_[0].cells[0]));
    }
  }

  bool is_margin(std::size_t column) const {
    return name_of(column).empty() && rows().size() > 1 &&
           std::ranges::all_of(rows(), [&](const SampleRecord& row) { return cell_at(row, column).empty(); });
  }

  bool has_distinct_cells(std::size_t column) const {
    std::set<std::string_view> seen;
    return std::ranges::all_of(rows(),
                               [&](const auto& row) { return seen.insert(cell_at(row, column)).second; });
  }

  bool is_index(std::size_t column) {
    if (const auto stated = reading_.flag("index_column")) return *stated;
    if (column + 1 == width_) return false;
    const std::string name = name_of(column);
    if (!layout_.names.empty() && (name.empty() || name.starts_with("Unnamed: "))) {
      Remarks& remarks = reading_.remarks;
      (has_distinct_cells(column) ? remarks.notes : remarks.warnings)
          .emplace_back(
              "left out the first column, which has no name, as the rows' index "
              "(data.index_column=false keeps it)");
      return true;
    }
    const bool is_named_so =
        names_an_id(name) || is_one_of(name, {"index", "idx", "row", "rownames", "no", "nr", "...1"});
    if (!numbers_the_rows(rows(), column, 2) &&
        !(is_named_so && rows().size() > 2 && has_distinct_cells(column)))
      return false;
    const bool is_index =
        is_named_so || rows().size() >= 16 || holds_only_bits(rows(), column + 1, is_numeric_);
    reading_.remarks.warn("{} seems to number the rows, and was {}; to {} it, set data.index_column={}",
                          describe(column), is_index ? "left out" : "kept", is_index ? "keep" : "leave out",
                          !is_index);
    return is_index;
  }

  void warn_if_id(std::size_t column) {
    if (!names_an_id(name_of(column)) || reading_.options.has("index_column") || !has_distinct_cells(column))
      return;
    reading_.remarks.warn("{} was read as data; if it names the rows, set data.label_column={}",
                          describe(column), column);
  }

  void warn_of_label(std::size_t column, int number) {
    reading_.remarks.warn("{} was read as data; if it is a label, set data.label_column={}", describe(column),
                          number);
  }

  bool leave_out_label(std::size_t column) {
    const auto is_short_text = [&](const SampleRecord& row) {
      const std::string_view cell = cell_at(row, column);
      // A cell such as "0 1" is data under the wrong delimiter, and a sentence is raw text.
      return row.width != width_ || (kind_of(cell) == CellKind::text && std::ranges::count(cell, ' ') < 3 &&
                                     cell.find_first_not_of("0123456789+-.,;| \t") != std::string_view::npos);
    };
    const int number = column + 1 == width_ ? -1 : static_cast<int>(column);
    if (rows().size() > 1 && !is_numeric_[column] && std::ranges::all_of(rows(), is_short_text)) {
      layout_.roles[column] = Role::left_out;
      reading_.remarks.warn(
          "{} holds text, and was left out as a label; confirm it with data.label_column={}",
          describe(column), number);
    } else if (is_one_of(name_of(column), {"label", "labels", "class", "target", "category", "digit"})) {
      warn_of_label(column, number);
    }
    return layout_.roles[column] == Role::left_out;
  }

  Sample sample_;
  char delimiter_;
  Reading& reading_;
  std::size_t width_;
  std::vector<bool> is_numeric_;
  bool lacks_first_name_ = false;
  Layout layout_;
};

}  // namespace

char find_delimiter(std::string_view sample, const Reading& reading) {
  char best = ' ';
  double best_score = -1;
  bool has_tabs = false;
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    if (delimiter == ' ' ? has_tabs : sample.find(delimiter) == std::string_view::npos) continue;
    if (delimiter == ',' && reading.text("decimal") == "," && sample.find('"') == std::string_view::npos)
      continue;
    const std::vector<SampleRecord> records = sample_records(sample, delimiter);
    double score = 0;
    for (const SampleRecord& record : records) {
      score +=
          count_kind(record, CellKind::number) / (1.0 + count_kind(record, CellKind::text)) / records.size();
    }
    if (score > best_score) std::tie(best, best_score) = std::pair(delimiter, score);
    // Blanks in a label, as in "Chapter 3", would otherwise make one more number of each row.
    const auto has_numbers = [](const SampleRecord& record) {
      return count_kind(record, CellKind::number) > 0;
    };
    const auto is_cut_wrongly = [](const SampleRecord& record) {
      return std::ranges::any_of(record.cells, holds_several_numbers);
    };
    if (delimiter == '\t' && !records.empty() && std::ranges::none_of(records, is_cut_wrongly) &&
        std::all_of(records.begin() + records.size() / 2, records.end(), has_numbers))
      has_tabs = true;
  }
  return best;
}

Layout find_layout(const std::vector<SampleRecord>& sample, char delimiter, Reading& reading) {
  return LayoutFinder(sample, delimiter, reading).find();
}

}  // namespace schatten::readers
