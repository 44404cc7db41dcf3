#include <schatten/core/examples.hpp>

#include <algorithm>
#include <cmath>

#include <schatten/core/units.hpp>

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
  return kind_of(units).independent_logits(*this, 1);
}

DataSummary summarize(const Examples& examples) {
  DataSummary summary{examples.units(), examples.rows(), examples.columns(),
                      std::vector<double>(examples.columns())};
  for (std::size_t row = 0; row < summary.rows; ++row) examples.add_row_to(row, 1, summary.means);
  if (const UnitKind& kind = kind_of(summary.units); kind.has_lengths())
    summary.lengths = kind.lengths(examples);
  for (double& mean : summary.means) mean /= std::max<std::size_t>(summary.rows, 1);
  std::ranges::sort(summary.lengths);
  return summary;
}

}  // namespace schatten
