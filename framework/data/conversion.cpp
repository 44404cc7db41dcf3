#include <schatten/data/conversion.hpp>

#include <xxhash.h>

#include <cmath>

#include <schatten/data/files.hpp>
#include <schatten/data/readers/input.hpp>
#include <schatten/data/readers/limits.hpp>
#include <schatten/numerics/random.hpp>

namespace schatten::readers {
namespace {

/// Turns rows into probabilities, and those into bits.
class RowDrawer {
 public:
  RowDrawer(const Matrix& matrix, double maximum)
      : matrix_(matrix),
        scale_(1 / maximum),
        values_(matrix.columns()),
        chances_(values_.size()),
        uniforms_(values_.size()) {}

  std::span<const float> load(std::size_t row) {
    matrix_.copy_row(row, values_);
    for (std::size_t i = 0; i < values_.size(); ++i) chances_[i] = static_cast<float>(values_[i] * scale_);
    return chances_;
  }

  void draw(Stream stream, std::span<std::uint8_t> bits) {
    stream.fill(uniforms_);
    const float* uniforms = uniforms_.data();
    const float* chances = chances_.data();
    for (std::size_t i = 0; i < bits.size(); ++i) bits[i] = uniforms[i] < chances[i];
  }

 private:
  const Matrix& matrix_;
  double scale_;
  std::vector<double> values_;
  std::vector<float> chances_;
  std::vector<float> uniforms_;
};

class DynamicExamples final : public ExampleSource {
 public:
  DynamicExamples(Matrix matrix, std::vector<std::size_t> rows, double maximum, Checksum& checksum)
      : matrix_(std::move(matrix)),
        rows_(std::move(rows)),
        maximum_(maximum),
        summary_{Units::binary, rows_.size(), matrix_.columns(), std::vector<double>(matrix_.columns())} {
    RowDrawer drawer(matrix_, maximum_);
    for (const std::size_t row : rows_) {
      const std::span<const float> chances = drawer.load(row);
      checksum.add(bytes_of(chances));
      for (std::size_t i = 0; i < chances.size(); ++i) summary_.means[i] += chances[i];
    }
    for (double& mean : summary_.means) mean /= rows_.size();
  }

  const DataSummary& summary() const override { return summary_; }

  Examples gather(std::span<const std::size_t> rows, std::uint64_t seed,
                  std::uint64_t position) const override {
    Bits bits(rows.size(), summary_.columns);
    RowDrawer drawer(matrix_, maximum_);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      drawer.load(rows_[rows[i]]);
      drawer.draw(Stream(seed, "dynamic binarisation", position + i), bits[i]);
    }
    return bits;
  }

 private:
  Matrix matrix_;
  std::vector<std::size_t> rows_;
  double maximum_;
  DataSummary summary_;
};

[[noreturn]] void fail_at(const Source& source, const Cell& cell, const std::string& why) {
  throw InputError("{}: {}: the value {} {}", source.name, source.matrix.place(cell), cell.value, why);
}

}  // namespace

Binarizer::Binarizer(const Source& source, const Options& options, Remarks& remarks)
    : seed_(options.integer("seed")) {
  const Matrix& matrix = source.matrix;
  const Statistics found = matrix.statistics();
  naming(source.name, [&] { require_memory(1.0 * matrix.rows() * matrix.columns()); });
  if (found.is_binary) {
    threshold_ = 0;
  } else if (!options.has("binarize")) {
    const auto is_not_bit = [](const Cell& cell) { return cell.value != 0 && cell.value != 1; };
    const auto is_not_spin = [&](const Cell& cell) { return is_not_bit(cell) && cell.value != -1; };
    fail_at(source, matrix.find(is_not_spin).value_or(*matrix.find(is_not_bit)),
            fmt::format(
                "is not 0 or 1, and the model is binary (the values run from {} to {}); set data.binarize to "
                "\"stochastic\", \"dynamic\" or a threshold",
                found.lowest, found.highest));
  } else if (!options.is_word("binarize")) {
    threshold_ = options.real("binarize");
    if (*threshold_ < found.lowest || *threshold_ >= found.highest) {
      remarks.warn(
          "{}: the threshold {} makes every value {}, since they run from {} to {}; give data.binarize in "
          "the file's units",
          source.name, *threshold_, *threshold_ < found.lowest ? 1 : 0, found.lowest, found.highest);
    }
  } else {
    is_dynamic_ = options.text("binarize") == "dynamic";
    maximum_ = options.has("maximum") ? options.real("maximum") : found.highest <= 1 ? 1 : 255;
    if (found.lowest < 0 || found.highest > maximum_) {
      fail_at(source, *matrix.find([&](const Cell& cell) { return cell.value < 0 || cell.value > maximum_; }),
              fmt::format(
                  "is outside 0 to {}, so it gives no probability; set data.maximum, or set data.binarize to "
                  "a threshold",
                  maximum_));
    }
    if (!options.has("maximum") && maximum_ == 255 && found.highest < 128) {
      remarks.warn(
          "{}: its values were divided by 255, but the largest is {}; if that is white, set data.maximum={}",
          source.name, found.highest, found.highest);
    }
  }
}

Bits Binarizer::bits(const Matrix& matrix, const std::vector<std::size_t>& rows) const {
  Bits bits(rows.size(), matrix.columns());
  if (threshold_) {
    const double threshold = *threshold_;
    std::vector<double> buffer(matrix.columns());
    const std::span<double> values = buffer;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      matrix.copy_row(rows[i], values);
      const std::span<std::uint8_t> row = bits[i];
      for (std::size_t column = 0; column < row.size(); ++column) row[column] = values[column] > threshold;
    }
    return bits;
  }
  RowDrawer drawer(matrix, maximum_);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    // The content is part of the position, so that the i-th training and test rows share no randomness.
    const std::span<const float> chances = drawer.load(rows[i]);
    const std::uint64_t position = XXH3_64bits(chances.data(), chances.size_bytes()) + rows[i];
    drawer.draw(Stream(seed_, "binarisation", position), bits[i]);
  }
  return bits;
}

std::shared_ptr<const ExampleSource> Binarizer::dynamic_source(Matrix matrix, std::vector<std::size_t> rows,
                                                               std::string& checksum) const {
  Checksum content;
  content.add("dynamic").add(matrix.columns());
  auto source = std::make_shared<DynamicExamples>(std::move(matrix), std::move(rows), maximum_, content);
  checksum = content.digest();
  return source;
}

void require_counts(const Source& source) {
  const Matrix& matrix = source.matrix;
  if (matrix.spins) throw InputError("{}: it holds -1 and +1, and counts cannot be negative", source.name);
  std::optional<Cell> cell = matrix.first_non_count;
  if (!cell && !matrix.statistics().is_counts)
    cell = matrix.find([](const Cell& one) { return !is_count(one.value); });
  if (!cell) return;
  fail_at(source, *cell,
          cell->value < 0 ? "is negative; this model takes word counts"
          : cell->value != std::floor(cell->value)
              ? "is fractional; this model takes raw word counts, not weights"
              : "is too large for a word count");
}

double damped(double count) { return std::round(std::log1p(count)); }

Counts to_counts(Source& source, std::vector<std::size_t>& rows, bool damps, bool is_last_use) {
  Matrix& matrix = source.matrix;
  CompressedRows* sparse = matrix.sparse();
  // Rows only move toward the front, so a corpus can be compacted where it is.
  const bool in_place = sparse != nullptr && is_last_use;
  std::vector<WordCount> copied;
  std::vector<WordCount>& entries = in_place ? sparse->entries : copied;
  std::vector<std::size_t> offsets{0};
  std::vector<std::size_t> kept_rows;
  std::vector<double> values(sparse == nullptr ? matrix.columns() : 0);
  std::size_t size = 0;
  for (const std::size_t row : rows) {
    double length = 0;
    const auto add = [&](std::size_t word, double count) {
      const WordCount entry{static_cast<std::uint32_t>(word),
                            static_cast<std::uint32_t>(damps ? damped(count) : count)};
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
      throw InputError("{}: {} {}: the document has {:.0f} words, more than the limit of {}", source.name,
                       matrix.lines.empty() ? "row" : "line",
                       matrix.lines.empty() ? row + 1 : matrix.lines[row], length, kMostWordsPerDocument);
    }
    if (length == 0) continue;
    kept_rows.push_back(row);
    offsets.push_back(size);
  }
  entries.resize(size);
  rows = std::move(kept_rows);
  return {matrix.columns(), std::move(offsets), std::move(entries)};
}

}  // namespace schatten::readers
