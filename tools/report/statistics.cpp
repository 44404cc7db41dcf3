#include "statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace schatten::report {

double mean_of(std::span<const double> values) {
  return values.empty() ? kMissing : std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

Interval t_interval(std::span<const double> values) {
  Interval interval{.mean = mean_of(values), .count = values.size()};
  if (values.size() < 2) return interval;
  double squares = 0;
  for (const double value : values) squares += (value - interval.mean) * (value - interval.mean);
  const double freedom = values.size() - 1;
  const double error = std::sqrt(squares / freedom / values.size());
  if (!std::isfinite(error)) return interval;

  const boost::math::students_t t(freedom);
  const double half_width = quantile(t, 0.975) * error;
  interval.low = interval.mean - half_width;
  interval.high = interval.mean + half_width;
  const double statistic = interval.mean == 0 ? 0 : std::abs(interval.mean) / error;
  interval.p = std::isfinite(statistic) ? 2 * cdf(complement(t, statistic)) : 0;
  return interval;
}

Interval ratio_interval(std::vector<double> ratios) {
  for (double& ratio : ratios) ratio = std::log(ratio);
  Interval interval = t_interval(ratios);
  for (double* value : {&interval.mean, &interval.low, &interval.high}) *value = std::exp(*value);
  return interval;
}

std::vector<double> holm(std::span<const double> p_values) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < p_values.size(); ++i) {
    if (!std::isnan(p_values[i])) order.push_back(i);
  }
  std::ranges::sort(order, {}, [&](std::size_t i) { return p_values[i]; });
  std::vector<double> adjusted(p_values.size(), kMissing);
  double largest = 0;
  for (std::size_t k = 0; k < order.size(); ++k) {
    largest = std::max(largest, std::min(1.0, (order.size() - k) * p_values[order[k]]));
    adjusted[order[k]] = largest;
  }
  return adjusted;
}

}  // namespace schatten::report
