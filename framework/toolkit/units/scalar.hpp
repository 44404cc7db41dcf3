#pragma once

#include <schatten/core/units.hpp>

namespace schatten {

/// A kind whose units are independent and take a few values each, stored as Reals:
///
///     p(x | a) = m(x) exp(a x - A(a))
///
/// Give it name() and the six methods below, and use it as units_of<YourKind>().
class ScalarUnits : public UnitKind {
 public:
  /// What one unit can be, ascending.
  virtual std::vector<float> values() const = 0;
  /// log m(x)
  virtual double log_weight(double value) const = 0;
  /// A(a), its slope, and the inverse of that.
  virtual double unit_normalizer(double logit) const = 0;
  virtual double mean(double logit) const = 0;
  virtual double logit(double mean) const = 0;
  virtual float draw(double logit, Stream& stream) const = 0;

  double normalizer(std::span<const double> logits) const final;
  void to_means(std::span<double> logits) const final;
  double log_measure(const LayerStates& layer, std::size_t row) const final;
  std::vector<double> independent_logits(const DataSummary& data, double added_count) const final;
  Examples all_states(std::size_t size, std::uint64_t length) const final;
  double state_count(std::size_t size, std::uint64_t length) const final;
  Examples nearest_state(std::span<const float> means, double length) const final;
  double row_bytes(std::size_t size, double length) const final;
  std::string objection_to(double value) const override;
  std::unique_ptr<DrawnLayer> drawn_layer(std::size_t size,
                                          std::vector<std::uint64_t> lengths) const override;
};

}  // namespace schatten
