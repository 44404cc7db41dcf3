// Words, letters or codes as one-hot bits. A real column among them is left one bit, which is 0.

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include <schatten/data/categories.hpp>
#include <schatten/data/conversion.hpp>
#include <schatten/data/conversions/by_value.hpp>
#include <schatten/data/readers/limits.hpp>
#include <schatten/data/readers/tokens.hpp>

namespace schatten::readers {
namespace {

/// What one of a column's values is to the model.
struct Meaning {
  /// Nothing if it is unobserved or unseen.
  std::optional<std::size_t> category;
  bool is_unseen = false;
  bool is_respelt = false;
};

class OneHot final : public Conversion {
 public:
  OneHot(Source& source, const Preprocessing& record, const Options& options, Remarks& remarks)
      : Conversion(source),
        record_(record),
        allows_missing_(allows_missing(options)),
        remarks_(remarks),
        known_(record.columns) {}

  Examples examples(Split& split, bool /*is_last_use*/) override {
    const Matrix& matrix = source_.matrix;
    const std::size_t width = record_.visible_units();
    naming(source_.name,
           [&] { require_memory((allows_missing_ ? 2.0 : 1.0) * width * split.input_rows.size()); });
    Bits bits(split.input_rows.size(), width);
    Bits marks(0, width);
    std::vector<double> values(matrix.columns());
    std::vector<std::size_t> unseen_in_column(values.size());
    for (std::size_t i = 0; i < bits.rows(); ++i) {
      matrix.copy_row(split.input_rows[i], values);
      for (std::size_t column = 0, start = 0; column < values.size(); start += record_.width_of(column++)) {
        if (!record_.is_categorical(column) && !std::isnan(values[column])) continue;
        const Cell cell = matrix.cell(split.input_rows[i], column, values[column]);
        const Meaning meaning = meaning_of(cell);
        if (meaning.is_respelt || meaning.is_unseen) split.spellings[{i, column}] = matrix.text_of(cell);
        if (meaning.is_unseen) {
          split.unseen.resize(bits.rows());
          ++split.unseen[i];
          ++unseen_in_column[column];
        }
        if (meaning.category) {
          bits[i][start + *meaning.category] = 1;
          continue;
        }
        if (marks.rows() == 0) marks = Bits(bits.rows(), width);
        std::fill_n(marks[i].begin() + start, record_.width_of(column), 1);
      }
    }
    for (std::size_t column = 0; column < values.size() && !record_.is_alignment; ++column)
      require_mostly_seen(source_, column, unseen_in_column[column]);
    Examples examples(std::move(bits), record_.units);
    examples.set_unobserved(std::move(marks));
    return examples;
  }

 private:
  Meaning meaning_of(const Cell& cell) {
    if (std::isnan(cell.value)) return {};
    std::optional<Meaning>& known = known_[cell.column][cell.value];
    if (!known) known = look_up(cell);
    return *known;
  }

  Meaning look_up(const Cell& cell) {
    const Words& categories = record_.categories[cell.column];
    const std::string written = source_.matrix.text_of(cell);
    if (const auto found = find_category(categories, written)) {
      const bool has_spelling = source_.matrix.has_words(cell.column);
      return {.category = found, .is_respelt = has_spelling && categories[*found] != written};
    }
    if (record_.is_alignment) return look_up_letter(cell, written);
    // It was kept as a word because another column has it as a category.
    if (is_usual_missing_mark(written) && !source_.options.has("missing_marks")) {
      if (allows_missing_) return {};
      throw InputError("{}: {}: the value is missing; {}", source_.name, source_.matrix.place(cell),
                       kMissingAdvice);
    }
    const auto twin = std::ranges::find(categories, look_of(written), look_of);
    if (twin != categories.end()) {
      throw InputError("{}: {}: it has {} where the training data has {}; spell them alike", source_.name,
                       source_.matrix.place(cell), shown(written), shown(*twin));
    }
    return unseen(cell, written);
  }

  Meaning look_up_letter(const Cell& cell, const std::string& written) {
    const Words& letters = record_.categories[cell.column];
    const auto place_of = [&](const std::string& letter) -> std::optional<std::size_t> {
      const auto found = find_name(letters, letter);
      return found == letters.end() ? std::nullopt : std::optional<std::size_t>(found - letters.begin());
    };
    if (const auto found = place_of(written)) return {found};
    const std::optional<std::string> other = written == kGap ? kGap : stand_in(written, letters);
    if (other == "" && allows_missing_) return {};
    if (!other) refuse(cell, written);
    const auto found = place_of(other->empty() ? kGap : *other);
    if (!found) return unseen(cell, written);
    if (other->empty() && noted_.insert(written).second) {
      remarks_.note(
          "{}: {}: {} names no one letter, and is read as a gap here and elsewhere; data.missing=unobserved "
          "sums it out instead",
          source_.name, source_.matrix.place(cell), shown(written));
    }
    return {.category = found, .is_respelt = !other->empty()};
  }

  Meaning unseen(const Cell& cell, const std::string& written) {
    if (record_.unseen_chance == 0) refuse(cell, written);
    if (!std::exchange(has_unseen_, true)) {
      remarks_.warn(
          "{}: {}: training never saw {}. Each such cell tells nothing of the rest of its row, and costs "
          "{:.1f} nats; train with data.categories to give it a unit",
          source_.name, source_.matrix.place(cell), shown(written), -std::log(record_.unseen_chance));
    }
    return {.is_unseen = true};
  }

  [[noreturn]] void refuse(const Cell& cell, const std::string& written) const {
    constexpr std::size_t kMostShown = 25;
    const Words& categories = record_.categories[cell.column];
    const auto first = std::span(categories).first(std::min(categories.size(), kMostShown));
    throw InputError(
        "{}: {}: {} is not among the categories {}{}; correct it, or train with data.categories that has "
        "it{}",
        source_.name, source_.matrix.place(cell), shown(written),
        printable(abridged(fmt::to_string(fmt::join(first, " ")))),
        categories.size() > kMostShown ? " ..." : "",
        record_.is_alignment && stand_in(written, categories) == "" ? ", or set data.missing=unobserved"
                                                                    : "");
  }

  const Preprocessing& record_;
  bool allows_missing_;
  Remarks& remarks_;
  /// For each column, the values met so far.
  std::vector<ByValue<Meaning>> known_;
  std::set<std::string> noted_;
  bool has_unseen_ = false;
};

}  // namespace

std::unique_ptr<Conversion> to_categories(Source& source, const Preprocessing& record, const Options& options,
                                          Remarks& remarks) {
  return std::make_unique<OneHot>(source, record, options, remarks);
}

}  // namespace schatten::readers
