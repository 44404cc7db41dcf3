#pragma once

#include <algorithm>
#include <cmath>
#include <span>

namespace schatten {

inline double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// log sum exp, a term at a time. A NaN term makes it NaN.
class LogSum {
 public:
  void add(double term) {
    if (term == -INFINITY || term < largest_ - kNegligible) return;
    if (term <= largest_) {
      sum_ += std::exp(term - largest_);
    } else {
      sum_ = sum_ * std::exp(largest_ - term) + 1;
      largest_ = term;
    }
  }
  double value() const { return largest_ + std::log(sum_); }

 private:
  /// A billion terms this far below the largest add less than 1e-12 to the log.
  static constexpr double kNegligible = 50;

  double largest_ = -INFINITY;
  double sum_ = 0;
};

inline double log_sum_exp(std::span<const double> terms) {
  LogSum sum;
  for (const double term : terms) sum.add(term);
  return sum.value();
}

}  // namespace schatten
