#include <schatten/core/examples.hpp>

#include <algorithm>
#include <cmath>

namespace schatten {
namespace {

double mean_power(const std::vector<std::uint64_t>& lengths, int power) {
  if (lengths.empty()) return 1;
  double sum = 0;
  for (const std::uint64_t length : lengths) sum += std::pow(static_cast<double>(length), power);
  return sum / lengths.size();
}

}  // namespace

double DataSummary::mean_length() const { return mean_power(lengths, 1); }
double DataSummary::mean_squared_length() const { return mean_power(lengths, 2); }

std::vector<double> DataSummary::independent_logits() const {
  std::vector<double> logits(columns);
  const double tokens = mean_length() * rows;
  for (std::size_t column = 0; column < columns; ++column) {
    const double seen = means[column] * rows;
    logits[column] = std::log((seen + 1) / (units == Units::counts ? tokens + columns : rows - seen + 1));
  }
  return logits;
}

DataSummary summarize(const Examples& examples) {
  DataSummary summary{examples.is<Counts>() ? Units::counts : Units::binary, examples.rows(),
                      examples.columns(), std::vector<double>(examples.columns())};
  for (std::size_t row = 0; row < summary.rows; ++row) {
    examples.add_row_to(row, 1, summary.means);
    if (summary.units == Units::counts) summary.lengths.push_back(examples.total(row));
  }
  for (double& mean : summary.means) mean /= std::max<std::size_t>(summary.rows, 1);
  std::ranges::sort(summary.lengths);
  return summary;
}

}  // namespace schatten
