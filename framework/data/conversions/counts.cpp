// Word counts as documents. Empty ones are left out.

#include <cmath>

#include <schatten/core/units.hpp>
#include <schatten/data/conversion.hpp>
#include <schatten/data/readers/limits.hpp>
#include <schatten/system/text.hpp>

namespace schatten::readers {
namespace {

class Documents final : public Conversion {
 public:
  Documents(Source& source, Units units, const Options& options, Remarks& remarks)
      : Conversion(source), damps_(options.text("damping") == "log"), remarks_(remarks) {
    require_numbers(source);
    const Matrix& matrix = source.matrix;
    if (matrix.statistics().missing > 0)
      fail_at(*matrix.find([](const Cell& one) { return std::isnan(one.value); }),
              "is missing, and a word count cannot be unobserved");
    if (matrix.spins) throw InputError("{}: it holds -1 and +1, and counts cannot be negative", source.name);
    std::optional<Cell> cell = matrix.first_non_count;
    if (!cell && !matrix.statistics().is_counts)
      cell = matrix.find([](const Cell& one) { return !is_count(one.value); });
    if (cell) fail_at(*cell, kind_of(units).objection_to(cell->value));
  }

  Examples examples(Split& split, bool is_last_use) override {
    Matrix& matrix = source_.matrix;
    CompressedRows* sparse = matrix.sparse();
    // Rows only move toward the front, so a corpus can be compacted where it is.
    const bool in_place = sparse != nullptr && is_last_use;
    std::vector<WordCount> copied;
    std::vector<WordCount>& entries = in_place ? sparse->entries : copied;
    std::vector<std::size_t> offsets{0};
    std::vector<std::size_t> kept_rows;
    std::vector<double> values(sparse == nullptr ? matrix.columns() : 0);
    std::size_t size = 0;
    for (const std::size_t row : split.input_rows) {
      double length = 0;
      const auto add = [&](std::size_t word, double count) {
        const WordCount entry{static_cast<std::uint32_t>(word),
                              static_cast<std::uint32_t>(damps_ ? damped(count) : count)};
        length += entry.count;
        if (!in_place) entries.emplace_back();
        entries[size++] = entry;
      };
      if (sparse != nullptr) {
        for (const WordCount entry : (*sparse)[row]) add(entry.word, sparse->value(entry));
      } else {
        matrix.copy_row(row, values);
        for (std::size_t word = 0; word < values.size(); ++word) {
          if (values[word] != 0) add(word, values[word]);
        }
      }
      if (length > kMostWordsPerDocument) {
        throw InputError("{}: {} {}: the document has {:.0f} words, more than the limit of {}", source_.name,
                         matrix.lines.empty() ? "row" : "line",
                         matrix.lines.empty() ? row + 1 : matrix.lines[row], length, kMostWordsPerDocument);
      }
      if (length == 0) continue;
      kept_rows.push_back(row);
      offsets.push_back(size);
    }
    entries.resize(size);
    report_empty(split, kept_rows);
    split.input_rows = std::move(kept_rows);
    return Counts(matrix.columns(), std::move(offsets), std::move(entries));
  }

 private:
  void report_empty(const Split& split, const std::vector<std::size_t>& kept) {
    const std::vector<std::size_t>& offered = split.input_rows;
    if (kept.empty()) throw InputError("{}: every document is empty", split.origin);
    if (kept.size() == offered.size()) return;
    const std::size_t first = *std::ranges::mismatch(offered, kept).in1;
    const std::vector<std::size_t>& lines = source_.matrix.lines;
    remarks_.warn("{}: left out {} of {} (the first at {} {})", split.origin,
                  counted(offered.size() - kept.size(), "empty document"), offered.size(),
                  lines.empty() ? "row" : "line", lines.empty() ? first + 1 : lines[first]);
  }

  bool damps_;
  Remarks& remarks_;
};

}  // namespace

std::unique_ptr<Conversion> to_documents(Source& source, const Preprocessing& record, const Options& options,
                                         Remarks& remarks) {
  return std::make_unique<Documents>(source, record.units, options, remarks);
}

double damped(double count) { return std::round(std::log1p(count)); }

}  // namespace schatten::readers
