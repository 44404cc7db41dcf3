// Values as bits: as they are, by a threshold, or by random draws.

#include <xxhash.h>

#include <cmath>

#include <schatten/data/conversion.hpp>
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
  DynamicExamples(Matrix matrix, std::vector<std::size_t> rows, const Examples& fixed, double maximum,
                  Checksum& checksum)
      : matrix_(std::move(matrix)),
        rows_(std::move(rows)),
        maximum_(maximum),
        summary_{Units::binary, rows_.size(), matrix_.columns(), std::vector<double>(matrix_.columns())} {
    RowDrawer drawer(matrix_, maximum_);
    double total = 0;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const std::span<const float> chances = drawer.load(rows_[row]);
      checksum.add(bytes_of(chances));
      total += fixed.weight(row);
      for (std::size_t i = 0; i < chances.size(); ++i) summary_.means[i] += fixed.weight(row) * chances[i];
    }
    for (double& mean : summary_.means) mean /= total;
    summary_.weights = fixed.weights();
    if (!summary_.weights.empty()) checksum.add(bytes_of<double>(summary_.weights));
    // A run's key does not hash this library, so a draw stands in for the code that makes it.
    checksum.add(bytes_of<std::uint8_t>(
        gather(all_rows(std::min<std::size_t>(rows_.size(), 100)), 0, 0).as<Bits>().values()));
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

class Binarizer final : public Conversion {
 public:
  Binarizer(Source& source, const Options& options, Remarks& remarks);

  /// A row's draw depends only on the seed, its values and its place in the file.
  Examples examples(Split& split, bool is_last_use) override;

  std::shared_ptr<const ExampleSource> redrawn(Split& split) override {
    if (!is_dynamic_) return nullptr;
    Checksum content;
    content.add("dynamic").add(source_.matrix.columns());
    auto source = std::make_shared<DynamicExamples>(std::move(source_.matrix), split.input_rows,
                                                    *split.examples, maximum_, content);
    split.checksum = content.digest();
    return source;
  }

 private:
  /// Unset for random draws, with probability value / maximum.
  std::optional<double> threshold_;
  double maximum_ = 1;
  bool is_dynamic_ = false;
  std::uint64_t seed_;
};

Binarizer::Binarizer(Source& source, const Options& options, Remarks& remarks)
    : Conversion(source), seed_(options.integer("seed")) {
  require_numbers(source);
  const Matrix& matrix = source.matrix;
  const Statistics found = matrix.statistics();
  naming(source.name, [&] { require_memory(1.0 * matrix.rows() * matrix.columns()); });
  if (found.is_binary) {
    threshold_ = 0;
  } else if (!options.has("binarize")) {
    const auto is_not_bit = [](const Cell& cell) {
      return cell.value != 0 && cell.value != 1 && !std::isnan(cell.value);
    };
    const auto is_not_spin = [&](const Cell& cell) { return is_not_bit(cell) && cell.value != -1; };
    // Pictures and word counts are mostly zeros, or reach far higher.
    const double cells = 1.0 * matrix.rows() * matrix.columns();
    const bool are_codes =
        found.is_counts && cells > 2 * found.highest && found.highest <= 32 && found.nonzeros > 0.55 * cells;
    fail_at(
        matrix.find(is_not_spin).value_or(*matrix.find(is_not_bit)),
        fmt::format(
            "is not 0 or 1, and the model is binary (the values run from {} to {}); {}", found.lowest,
            found.highest,
            are_codes
                ? R"(for codes of categories, set data.units to "categorical")"
                : R"(set data.binarize to "stochastic", "dynamic" or a threshold, or data.units to "real" or "categorical")"));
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
    if (is_dynamic_ && found.missing > 0)
      throw InputError(R"({}: "dynamic" binarisation needs every cell; set data.binarize to "stochastic")",
                       source.name);
    maximum_ = options.has("maximum") ? options.real("maximum") : found.highest <= 1 ? 1 : 255;
    if (found.lowest < 0 || found.highest > maximum_) {
      fail_at(*matrix.find([&](const Cell& cell) { return cell.value < 0 || cell.value > maximum_; }),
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

Examples Binarizer::examples(Split& split, bool /*is_last_use*/) {
  const Matrix& matrix = source_.matrix;
  const std::vector<std::size_t>& rows = split.input_rows;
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
    return with_unobserved(std::move(bits), split);
  }
  RowDrawer drawer(matrix, maximum_);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    // The content is part of the position, so that the i-th training and test rows share no randomness.
    const std::span<const float> chances = drawer.load(rows[i]);
    const std::uint64_t position = XXH3_64bits(chances.data(), chances.size_bytes()) + rows[i];
    drawer.draw(Stream(seed_, "binarisation", position), bits[i]);
  }
  return with_unobserved(std::move(bits), split);
}

}  // namespace

std::unique_ptr<Conversion> to_bits(Source& source, const Preprocessing& /*record*/, const Options& options,
                                    Remarks& remarks) {
  return std::make_unique<Binarizer>(source, options, remarks);
}

}  // namespace schatten::readers
