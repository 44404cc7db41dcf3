#pragma once

#include <span>
#include <vector>

#include "batch.hpp"

namespace schatten::report {

/// A mean with its 95% confidence interval by Student's t. One value has no interval.
struct Interval {
  double mean = kMissing;
  double low = kMissing;
  double high = kMissing;
  std::size_t count = 0;
  /// Two-sided, against a true mean of zero.
  double p = kMissing;

  double half_width() const { return (high - low) / 2; }
};

double mean_of(std::span<const double> values);
Interval t_interval(std::span<const double> values);
/// The same on the logarithms of ratios, so that p is against a true ratio of 1.
Interval ratio_interval(std::vector<double> ratios);
/// Holm's adjustment of a family of p-values. Missing ones stay missing, and do not count.
std::vector<double> holm(std::span<const double> p_values);

}  // namespace schatten::report
