#include <schatten/data/readers/tables/layout.hpp>

#include <map>
#include <set>

#include <schatten/data/readers/tables/decimal_marks.hpp>
#include <schatten/data/readers/tokens.hpp>

namespace schatten::readers {
namespace {

std::size_t count_kind(const SampleRecord& record, CellKind kind) {
  return std::ranges::count(record.cells, kind, kind_of);
}

bool has_text(const SampleRecord& record) { return count_kind(record, CellKind::text) > 0; }

/// Titles and headers are in the earlier one.
Sample later_half(Sample sample) { return sample.subspan(sample.size() / 2); }

/// Such as "0 1": data under the wrong delimiter.
bool holds_several_numbers(std::string_view cell) {
  std::size_t count = 0;
  for (std::string_view token; !(token = take_token(cell)).empty(); ++count) {
    if (kind_of(token) != CellKind::number) return false;
  }
  return count > 1;
}

bool is_number_in_any_width(std::string_view cell) {
  return kind_of(loosely_folded(cell)) == CellKind::number;
}

/// Such as "<0.5" or "52 kg", and unlike a unit.
bool starts_with_number(std::string_view cell) {
  const std::string plain = loosely_folded(cell);
  std::string_view rest = plain;
  const std::string_view first = take_word(rest);
  return !first.empty() && is_digit(first[0]);
}

/// The commonest number of cells, less any at the end that no row fills.
std::size_t usual_width(Sample sample, const Reading& reading) {
  std::map<std::size_t, double> votes;
  for (double earliness = 1e-4; const SampleRecord& record : sample) {
    const double numbers = 1.0 * count_kind(record, CellKind::number) / record.width;
    votes[record.cells.size()] += (record.width > 1 ? 0.5 : 0.1) + numbers + (earliness /= 2);
  }
  const std::size_t cells =
      std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
  std::size_t width = reading.fits_training(cells) ? cells : 0;
  for (const SampleRecord& record : sample)
    width = std::max(width, record.cells.size() == cells ? record.width : 0);
  return width;
}

/// Whether its numbers are 0, 1, 2, ..., as pandas names columns, or 1, 2, 3, ..., or years.
bool counts_upward(const SampleRecord& record) {
  constexpr std::uint64_t kFirstYear = 1000;
  std::vector<std::optional<std::uint64_t>> numbers;
  for (const std::string& cell : record.cells) {
    if (kind_of(cell) == CellKind::number) numbers.push_back(parse_index(cell));
  }
  const auto skips = [](auto before, auto next) { return !before || next != *before + 1; };
  return numbers.size() > 1 && std::ranges::adjacent_find(numbers, skips) == numbers.end() &&
         (numbers[0] == 0U || (numbers.size() > 2 && (numbers[0] == 1U || numbers[0] > kFirstYear)));
}

/// How many of a record's cells are like those below them, and how many are not.
struct Likeness {
  std::size_t fits = 0;
  std::size_t misfits = 0;

  bool is_strange() const { return misfits > fits; }
};

class LayoutFinder {
 public:
  LayoutFinder(std::vector<SampleRecord> sample, char delimiter, Reading& reading)
      : reading_(reading), sample_(std::move(sample)) {
    std::vector<SampleRecord> plain = sample_;
    std::erase_if(plain, std::mem_fn(&SampleRecord::is_marked));
    if (plain.empty()) throw InputError("there is no row of numbers");
    layout_ = {delimiter, usual_width(plain, reading)};
    layout_.is_text = text_columns(later_half(plain.size() == 1 ? sample_ : plain), layout_.width);
    const auto of_words = [&](Sample rows) {
      return is_of_words(text_columns(rows, layout_.width), plain[0].cells, reading);
    };
    // Words between blanks may be any text at all.
    layout_.of_words =
        delimiter == ' ' && reading.units.empty() ? false : of_words(plain) && of_words(later_half(plain));
    std::erase_if(sample_, [&](const SampleRecord& record) {
      const bool is_header = delimiter != ' ' && record.line + 1 == plain[0].line &&
                             record[0].find(' ') != 1 &&
                             count_kind(record, CellKind::text) == layout_.width && !has_text(plain[0]);
      return record.is_marked && !is_header && !is_marked_row(record, layout_, reading);
    });
  }

  Layout find() && {
    while (at_ + 1 < sample_.size() && is_title()) ++at_;
    if (at_ > 0) reading_.remarks.note("skipped {} above the table", counted(at_, "line"));
    const bool has_header = reading_.options.has("header") ? reading_.options.flag("header") : seems_header();
    reading_.shown_keys["header"] = has_header;
    if (has_header) {
      take_header();
      pass_further_headers();
    } else if (at_ > 0 && layout_.of_words && !reading_.options.has("header") &&
               sample_[at_ - 1].cells.size() > 1) {
      reading_.remarks.doubt(
          "if line {0} is a title, set data.skip_lines={0}, and if it is a row, data.header=false",
          sample_[at_ - 1].line);
    }
    layout_.rows.assign(sample_.begin() + at_, sample_.end());
    return std::move(layout_);
  }

 private:
  const SampleRecord& record() const { return sample_[at_]; }
  Sample below() const { return Sample(sample_).subspan(at_ + 1); }

  /// R leaves out the name above its row names.
  bool lacks_first_name() const {
    if (record().cells.size() + 1 != layout_.width || record().width < 2) return false;
    std::set<std::string_view> seen;
    return std::ranges::all_of(below(), [&](const SampleRecord& row) { return seen.insert(row[0]).second; });
  }

  bool is_title() const {
    if (!has_text(record()) || 2 * count_kind(record(), CellKind::number) > record().width) return false;
    if (record().cells.size() < layout_.width || record().width > layout_.width) return !lacks_first_name();
    if (record().width > 1 || layout_.width == 1) return false;
    return !layout_.of_words || (reading_.flag("header") != false && likeness().fits == 0);
  }

  /// The line of a row that repeats this one, if few do, or 0. Tables that were joined repeat their header.
  std::size_t rare_copy() const {
    const std::size_t copies = std::ranges::count(below(), record().cells, &SampleRecord::cells);
    if (copies == 0 || 10 * copies > below().size()) return 0;
    return std::ranges::find(below(), record().cells, &SampleRecord::cells)->line;
  }

  /// Text above numbers is a misfit. So is a word that is new to a column in which new words are rare.
  Likeness likeness() const {
    Likeness found;
    const bool ignores_copies = rare_copy() > 0;
    for (std::size_t column = 0; column < record().width; ++column) {
      const std::string_view cell = record()[column];
      const bool is_misplaced = !layout_.is_text[column] && kind_of(cell) == CellKind::text;
      if (!layout_.of_words && !layout_.is_text[column] && !cell.empty())
        ++(is_misplaced ? found.misfits : found.fits);
      if (!layout_.of_words || cell.empty() || is_usual_missing_mark(cell)) continue;
      std::map<std::string, std::size_t> counts;
      for (const SampleRecord& row : below()) {
        if (!ignores_copies || row.cells != record().cells) ++counts[ascii_lower(row[column])];
      }
      const std::size_t once =
          std::ranges::count_if(counts, [](const auto& entry) { return entry.second == 1; });
      if (counts.contains(ascii_lower(cell)) || reading_.known_words.contains(cell)) {
        ++found.fits;
      } else if (is_misplaced || 5 * once <= below().size()) {
        ++found.misfits;
      }
    }
    return found;
  }

  /// Of a record with text above numbers: whether all that text passes for values, or its words are those of
  /// the rows. It may then be a row with faults.
  bool may_be_row(bool (*is_value)(std::string_view)) const {
    std::size_t misplaced = 0;
    std::size_t values = 0;
    std::size_t known_words = 0;
    for (std::size_t column = 0; column < record().width; ++column) {
      const std::string_view cell = record()[column];
      if (kind_of(cell) != CellKind::text) continue;
      if (layout_.is_text[column]) {
        known_words += std::ranges::any_of(below(), [&](const SampleRecord& row) {
          return row[column] == cell && row.cells != record().cells;
        });
      } else {
        ++misplaced;
        values += is_value(cell) ? 1 : 0;
      }
    }
    return values == misplaced || known_words >= misplaced;
  }

  /// As in "cough,fever" above "cough,none": each column holds its own name, or one word that all share.
  bool names_its_values() const {
    std::set<std::string_view> others;
    for (const SampleRecord& row : below()) {
      for (std::size_t column = 0; column < layout_.width && others.size() < 2; ++column) {
        if (row[column] != record()[column]) others.insert(row[column]);
      }
    }
    const std::set<std::string_view> own(record().cells.begin(), record().cells.begin() + record().width);
    return others.size() == 1 && own.size() == layout_.width && own.size() > 1 &&
           !own.contains(*others.begin());
  }

  bool has_training_names() const {
    std::set<std::string_view> cells;
    for (const std::string& cell : record().cells) cells.insert(without_guard(cell));
    const std::vector<std::string>& names = reading_.training->vocabulary;
    return !names.empty() &&
           std::ranges::all_of(names, [&](const std::string& name) { return cells.contains(name); });
  }

  bool doubt_header(bool guess, std::string_view why) {
    if (const auto known = reading_.precedent<bool>("header"); known && (!*known || has_training_names()))
      return *known;
    reading_.remarks.doubt(
        "line {} {}; if it names the columns, set data.header=true, and if it is a row, data.header=false",
        record().line, why);
    return guess;
  }

  bool seems_numbered_header() {
    constexpr std::size_t kNoChance = 8;
    const std::size_t numbers = count_kind(record(), CellKind::number);
    const double last = parse_number(record()[record().width - 1]).value_or(0);
    const auto exceeds_bit = [](const std::string& cell) { return parse_number(cell) > 1; };
    const auto exceeds_bits = [&](const SampleRecord& row) {
      return std::ranges::any_of(row.cells, exceeds_bit);
    };
    if (numbers > 2 && std::ranges::none_of(below(), exceeds_bits)) return true;
    if (numbers >= kNoChance && parse_number(below()[0][0]) != last + 1) return true;
    return (numbers > 2 || layout_.delimiter != ' ') && doubt_header(false, "counts upward");
  }

  bool seems_header() {
    if (reading_.training && has_text(record()) && has_training_names()) return true;
    if (below().empty()) return false;
    if (record().cells.size() < layout_.width) return has_text(record()) && lacks_first_name();
    const auto [fits, misfits] = likeness();
    // pandas and R leave the name of their index empty.
    const bool is_above_index = record()[0].empty() && !below()[0][0].empty() &&
                                (record().width > 3 || below()[0][0] == "0" || has_text(record()));
    if (counts_upward(record()))
      return is_above_index || (has_text(record()) && misfits > 0) || seems_numbered_header();
    if (!layout_.of_words) {
      return misfits > fits && (!may_be_row(is_number_in_any_width) ||
                                doubt_header(true, "is like a row, but has text in place of numbers"));
    }
    if (reading_.training) return fits == 0 && misfits > 0 && has_text(record());
    if (!has_text(record()) && misfits == 0) return false;
    if (4 * misfits < fits) return names_its_values() && doubt_header(true, "has names that are also values");
    if (const std::size_t again = rare_copy())
      return doubt_header(true, fmt::format("comes again as line {}", again));
    if ((fits == 0 && is_above_index) || (has_text(record()) && 4 * fits < misfits)) return true;
    return doubt_header(has_text(record()) && misfits >= fits, "is unlike the rows below it");
  }

  void take_header() {
    // Above its names a table may have a line that groups them.
    const auto has_gaps = [&] {
      return std::set(record().cells.begin(), record().cells.end()).size() < record().width;
    };
    if (!layout_.of_words && below().size() > 1 && has_gaps()) {
      ++at_;
      if (!likeness().is_strange() || has_gaps() || record().width < layout_.width ||
          may_be_row(is_number_in_any_width))
        --at_;
    }
    if (lacks_first_name()) layout_.names.emplace_back();
    for (const std::string& cell : record().cells) layout_.names.emplace_back(without_guard(cell));
    layout_.names.resize(layout_.width);
    if (likeness().is_strange() && has_text(record())) layout_.header = record().cells;
    reading_.remarks.note("read a header");
    ++at_;
  }

  /// Units, or the questions of a survey.
  bool is_further_header() const {
    constexpr std::size_t kTellingRows = 10;
    const auto [fits, misfits] = likeness();
    if (layout_.of_words) return fits == 0 && misfits > 0 && below().size() >= kTellingRows;
    return misfits > fits || (misfits > 0 && count_kind(record(), CellKind::number) == 0);
  }

  void pass_further_headers() {
    const std::size_t first = at_;
    const auto* stated = reading_.options.get_if<std::int64_t>("skip_after_header");
    bool may_be_data = layout_.of_words;
    for (; at_ + 1 < sample_.size() && (stated != nullptr ? at_ < first + *stated : is_further_header());
         ++at_)
      may_be_data = may_be_data || may_be_row(starts_with_number);
    std::vector<std::size_t> lines;
    for (std::size_t at = first; at < at_; ++at) lines.push_back(sample_[at].line);
    const std::string named =
        fmt::format("line{} {}", lines.size() > 1 ? "s" : "", fmt::join(lines, " and "));
    if (lines.empty()) return;
    if (stated != nullptr || !may_be_data)
      return reading_.remarks.note("skipped {}, below the header", named);
    reading_.remarks.doubt(
        "{} {}; if that is more of the header, set data.skip_after_header={}, and if it is data, "
        "data.skip_after_header=0",
        layout_.of_words ? "no other row has the words of" : "there is text in place of numbers in", named,
        lines.size());
  }

  Reading& reading_;
  std::vector<SampleRecord> sample_;
  /// The record in question.
  std::size_t at_ = 0;
  Layout layout_;
};

}  // namespace

char find_delimiter(std::string_view text, const Reading& reading) {
  // Blanks are the last resort, since a label such as "Chapter 3" has them too.
  std::pair<double, char> best{-1, ' '};
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    if (text.find(delimiter) == std::string_view::npos) continue;
    if (delimiter == ',' && reading.text("decimal") == "," && text.find('"') == std::string_view::npos)
      continue;
    const std::vector<SampleRecord> records = sample_records(text, delimiter);
    const auto is_cut_wrongly = [&](const std::string& cell) {
      return holds_several_numbers(cell) && (delimiter != ';' || kind_of(cell) != CellKind::number);
    };
    double numbers = 0;
    std::size_t cut = 0;
    std::size_t cut_wrongly = 0;
    for (const SampleRecord& record : records) {
      numbers +=
          count_kind(record, CellKind::number) / (1.0 + count_kind(record, CellKind::text)) / records.size();
      cut_wrongly += std::ranges::any_of(record.cells, is_cut_wrongly) ? 1 : 0;
    }
    for (const SampleRecord& record : later_half(records)) cut += record.cells.size() > 1 ? 1 : 0;
    const bool cuts_rows = cut > 0 && 4 * cut >= records.size() && 10 * cut_wrongly < records.size();
    if (cuts_rows && numbers > best.first) best = {numbers, delimiter};
  }
  return best.second;
}

Layout find_layout(std::string_view text, char delimiter, Reading& reading) {
  return LayoutFinder(sample_records(text, delimiter, /*keeps_marked=*/true), delimiter, reading).find();
}

std::vector<bool> text_columns(Sample rows, std::size_t width) {
  std::vector<bool> is_text(width);
  for (std::size_t column = 0; column < width; ++column) {
    const auto kind = [&](const SampleRecord& row) { return kind_of(row[column]); };
    is_text[column] =
        std::ranges::count(rows, CellKind::text, kind) > std::ranges::count(rows, CellKind::number, kind);
  }
  return is_text;
}

bool is_of_words(const std::vector<bool>& is_text, const std::vector<std::string>& names,
                 const Reading& reading) {
  if (reading.wants_mixed()) return std::ranges::count(is_text, false) == 0;
  if (!reading.units.empty()) return reading.wants_words();
  std::vector<bool> is_label(is_text.size());
  try {
    is_label = columns_apart(reading, is_text.size(), names);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
    // The names may be a title's. A real fault is met again.
  }
  is_label[0] = is_label[0] || reading.flag("index_column").value_or(!names.empty() && names[0].empty());
  std::ptrdiff_t lead = 0;
  for (std::size_t column = 0; column < is_text.size(); ++column)
    lead += is_label[column] ? 0 : is_text[column] ? 1 : -1;
  return lead >= 0 && std::ranges::count(is_text, true) > 0;
}

bool is_marked_row(const SampleRecord& marked, const Layout& layout, const Reading& reading) {
  if (reading.flag("comments") == true || marked[0].starts_with('/')) return false;
  if (layout.width < 2 || marked.cells.size() < layout.width || marked.width > layout.width) return false;
  // Among words, or between blanks, "# a note" has the look of a row.
  const bool is_spaced = marked[0].size() == 1 || marked[0].find(' ') == 1;
  if (is_spaced && (layout.of_words || layout.delimiter == ' ')) return false;
  return layout.of_words || (layout.is_text[0] && count_kind(marked, CellKind::number) > 0);
}

}  // namespace schatten::readers
