#pragma once

#include <schatten/core/units.hpp>

namespace schatten {

/// A drawn layer as its nonzero values, which a neighbour sums afresh each time.
class DrawnTerms : public DrawnLayer {
 public:
  void set(const LayerStates& values, std::span<Stream> /*streams*/) override {
    terms_.clear();
    append_sparse(values, terms_);
  }

  double dot(std::size_t row, const float* slopes, const float* base) const override {
    double sum = 0;
    for (const auto [unit, value] : terms_[row]) {
      sum += value * (double{slopes[unit]} - (base != nullptr ? base[unit] : 0));
    }
    return sum;
  }

  std::ptrdiff_t excess_changes(std::size_t /*row*/, Neighbour /*neighbour*/) const override {
    constexpr std::ptrdiff_t kMoreThanAnyLayer = std::ptrdiff_t{1} << 40;
    return kMoreThanAnyLayer;
  }
  void forget(std::size_t /*row*/, Neighbour /*neighbour*/) override {}
  const SparseRows& take_changes(Neighbour /*neighbour*/) override { return terms_; }

 protected:
  template <class Dense>
  Dense dense(std::size_t size) const {
    Dense values(terms_.rows(), size);
    for (std::size_t row = 0; row < values.rows(); ++row) {
      for (const auto [unit, value] : terms_[row]) values[row][unit] = value;
    }
    return values;
  }

  SparseRows terms_;
};

}  // namespace schatten
