#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <schatten/data/readers/foreign.hpp>
#include <schatten/data/readers/formats.hpp>

namespace schatten::readers {

/// A record of the sample from which a table's layout is told.
struct SampleRecord {
  std::vector<std::string> cells;
  std::size_t width;
};

/// Tells a table's own lines that start with # or % from its comments.
class MarkedLines {
 public:
  /// All of them are comments.
  MarkedLines() = default;
  MarkedLines(std::string_view sample, char delimiter);

  bool belongs_to_table(std::string_view line) const;

 private:
  char delimiter_ = ' ';
  /// For each cell of a typical row, whether it is text.
  std::vector<bool> texts_;
  std::string header_;
};

/// The rows of CSV-like text, cut into trimmed cells. Cells may be quoted as in RFC 4180. Blank lines and
/// comments are passed over.
class Records {
 public:
  /// A space stands for any run of spaces and tabs.
  Records(Input& input, char delimiter, MarkedLines marked = {})
      : input_(input), delimiter_(delimiter), marked_(std::move(marked)) {}

  /// False at the end.
  bool next();
  const std::vector<std::string_view>& cells() const { return cells_; }
  /// The number of cells, without the empty ones at the end.
  std::size_t width() const;
  /// Throws InputError unless it has this many cells, apart from empty ones after them.
  void require_width(std::size_t expected, bool is_first_row) const;
  /// Where the record starts.
  std::size_t line() const { return line_; }
  std::size_t comments() const { return comments_; }
  /// Warns if a line that starts with # or % was read.
  void remark_on_marks(Remarks& remarks) const;
  /// From now on # and % are text like any other.
  void stop_comments() { allows_comments_ = false; }

 private:
  void split_plain(std::string_view line);
  void split_quoted(std::string_view line);
  void read_quoted_cell(std::string_view& line);

  Input& input_;
  char delimiter_;
  MarkedLines marked_;
  OctaveWatch octave_;
  std::size_t first_marked_ = 0;
  bool allows_comments_ = true;
  std::size_t line_ = 0;
  std::size_t comments_ = 0;
  std::vector<std::string_view> cells_;
  std::string unquoted_;
};

std::vector<SampleRecord> sample_records(std::string_view sample, char delimiter,
                                         const MarkedLines& marked = {});

/// Warns that a row of empty cells is skipped. Where cells may be unobserved it is refused, since it may be
/// meant.
void pass_empty_row(std::size_t line, Reading& reading);

/// The delimiter that the options name, or Excel's `sep=;` line, which is consumed.
std::optional<char> take_stated_delimiter(Input& input, const Reading& reading);

/// Numbers with a decimal point or comma. It remembers the marks that it meets, since only the whole file can
/// show what 1,234 means.
class DecimalMarks {
 public:
  /// "", "." or ","
  explicit DecimalMarks(const std::string& stated) : stated_(stated.empty() ? '\0' : stated[0]) {}

  std::optional<double> parse(std::string_view cell, std::size_t line);
  /// Refuses a file that mixes the marks or leaves them open.
  void finish(Remarks& remarks) const;

 private:
  struct Sighting {
    std::size_t line = 0;
    std::string cell;
    /// Whether some cell could not have been a group of thousands.
    bool is_decimal = false;
  };

  char stated_;
  Sighting point_;
  Sighting comma_;
};

enum class CellKind { empty, number, missing, text };
/// Under either decimal mark.
CellKind kind_of(std::string_view cell);

}  // namespace schatten::readers
