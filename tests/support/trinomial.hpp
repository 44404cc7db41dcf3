#pragma once

#include <array>

#include <schatten/numerics/logs.hpp>
#include <schatten/toolkit/units/scalar.hpp>

namespace schatten::testing {

/// The values -1, 0 and 1 with the weights 1, 3 and 1: a kind with a negative value and a measure.
class Trinomial : public ScalarUnits {
 public:
  std::string name() const override { return "trinomial"; }
  std::vector<float> values() const override { return {-1, 0, 1}; }
  double log_weight(double value) const override { return value == 0 ? std::log(3) : 0; }
  double unit_normalizer(double a) const override { return log_sum_exp(std::array{-a, std::log(3), a}); }
  double mean(double a) const override { return chance_of(1, a) - chance_of(-1, a); }
  double logit(double m) const override { return std::log((3 * m + std::sqrt(4 + 5 * m * m)) / (2 - 2 * m)); }
  float draw(double a, Stream& stream) const override {
    const double uniform = stream.uniform();
    return uniform < chance_of(-1, a) ? -1 : uniform < 1 - chance_of(1, a) ? 0 : 1;
  }

 private:
  double chance_of(double value, double a) const { return std::exp(value * a - unit_normalizer(a)); }
};

}  // namespace schatten::testing
