#include <schatten/data/conversion.hpp>

#include <array>

#include <schatten/core/units.hpp>
#include <schatten/data/readers/input.hpp>
#include <schatten/data/readers/limits.hpp>

namespace schatten::readers {
namespace {

class PlainValues final : public Conversion {
 public:
  PlainValues(Source& source, Units units) : Conversion(source), units_(units) {}

  Examples examples(Split& split, bool /*is_last_use*/) override {
    const Matrix& matrix = source_.matrix;
    const UnitKind& kind = kind_of(units_);
    naming(source_.name,
           [&] { require_memory(kind.row_bytes(matrix.columns(), 1) * split.input_rows.size()); });
    Reals reals(split.input_rows.size(), matrix.columns());
    std::vector<double> values(matrix.columns());
    for (std::size_t i = 0; i < reals.rows(); ++i) {
      matrix.copy_row(split.input_rows[i], values);
      for (std::size_t column = 0; column < values.size(); ++column) {
        const Cell cell{split.input_rows[i], column, matrix.spins ? 2 * values[column] - 1 : values[column]};
        if (const std::string why = kind.objection_to(cell.value); !why.empty()) fail_at(cell, why);
        reals[i][column] = static_cast<float>(cell.value);
      }
    }
    return {std::move(reals), units_};
  }

 private:
  Units units_;
};

std::unique_ptr<Conversion> to_values(Source& source, Units units, const Options& /*options*/,
                                      Remarks& /*remarks*/) {
  return std::make_unique<PlainValues>(source, units);
}

}  // namespace

ConversionKind conversion_for(Units units) {
  // In the order of the enumerators.
  constexpr std::array<ConversionKind, 2> kOwn{{{to_bits, "binarize"}, {to_documents, "damping"}}};
  const auto index = static_cast<std::size_t>(units);
  return index < kOwn.size() ? kOwn.at(index) : ConversionKind{to_values, ""};
}

}  // namespace schatten::readers
