// Lines of a table that start with # or %, as a hashtag or "% of total" does.
#include <algorithm>

#include <schatten/data/readers/records.hpp>
#include <schatten/data/readers/tokens.hpp>

namespace schatten::readers {
namespace {

std::vector<bool> texts_of(const SampleRecord& record) {
  std::vector<bool> texts(record.width);
  for (std::size_t i = 0; i < record.width; ++i) texts[i] = kind_of(record.cells[i]) == CellKind::text;
  return texts;
}

/// Empty for a line that has no cells once its marks are gone.
std::vector<bool> texts_of(std::string_view line, char delimiter) {
  line.remove_prefix(std::min(line.find_first_not_of("#%"), line.size()));
  const std::vector<SampleRecord> records = sample_records(line, delimiter);
  return records.empty() ? std::vector<bool>() : texts_of(records[0]);
}

bool is_all_text(const std::vector<bool>& texts) { return std::ranges::count(texts, false) == 0; }
bool has_glued_mark(std::string_view line) { return line.size() > 1 && !is_blank(line[1]); }

}  // namespace

MarkedLines::MarkedLines(std::string_view sample, char delimiter) : delimiter_(delimiter) {
  const std::vector<SampleRecord> plain = sample_records(sample, delimiter);
  if (plain.empty()) return;
  texts_ = texts_of(plain.back());
  // Then it is the header, and every row has a mark.
  if (plain.size() == 1 && is_all_text(texts_)) std::fill(texts_.begin() + 1, texts_.end(), false);
  if (delimiter == ' ' || is_all_text(texts_) || texts_of(plain.front()) != texts_) return;
  for (std::string_view line; !sample.empty() && (line.empty() || is_comment(line));) {
    line = trimmed(take_until(sample, '\n'));
    if (line.empty() || !is_comment(line) || !has_glued_mark(line)) continue;
    const std::vector<bool> texts = texts_of(line, delimiter);
    if (texts.size() > 1 && texts.size() == texts_.size() && is_all_text(texts)) header_ = line;
  }
}

bool MarkedLines::belongs_to_table(std::string_view line) const {
  if (line == header_) return true;
  if (texts_.size() < 2 || !texts_[0] || line[0] == '/') return false;
  // Among words, or between blanks, "# a note" has the look of a row.
  if (!has_glued_mark(line) && (delimiter_ == ' ' || is_all_text(texts_))) return false;
  // With its mark the first cell is text, even in #1.
  std::vector<bool> texts = texts_of(line, delimiter_);
  if (!texts.empty()) texts[0] = true;
  return texts == texts_;
}

}  // namespace schatten::readers
