// The scales of real columns. Their values go through the plain conversion.

#include <cmath>

#include <schatten/data/conversion.hpp>
#include <schatten/system/text.hpp>

namespace schatten::readers {

void fit_scales(const Source& source, std::span<const std::size_t> rows, const Options& options,
                Preprocessing& record, Remarks& /*remarks*/) {
  require_numbers(source);
  const Matrix& matrix = source.matrix;
  // Welford's running mean and sum of squares.
  std::vector<double> counts(matrix.columns()), means(counts), squares(counts), values(counts);
  for (const std::size_t row : rows) {
    matrix.copy_row(row, values);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i])) continue;
      const double before = values[i] - means[i];
      means[i] += before / ++counts[i];
      squares[i] += before * (values[i] - means[i]);
    }
  }
  for (std::size_t i = 0; i < squares.size(); ++i) {
    squares[i] = std::sqrt(squares[i] / counts[i]);
    if (squares[i] > 0) continue;
    throw InputError(
        "{}: {}{}: the column is {} in every training row, so it has no density; leave it out with "
        "data.label_column={}",
        source.name, matrix.place(matrix.cell(rows[0], i, 0)),
        matrix.names.empty() ? "" : " " + shown(matrix.names[i]),
        counts[i] == 0 ? "missing" : fmt::format("constant, {},", means[i]),
        matrix.file_columns.empty() ? i : matrix.file_columns[i]);
  }
  if (options.has("standardize") && !options.flag("standardize")) return;
  record.centres = std::move(means);
  record.scales = std::move(squares);
}

}  // namespace schatten::readers
