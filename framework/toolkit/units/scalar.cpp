#include <schatten/toolkit/units/scalar.hpp>

#include <fmt/ranges.h>

#include <schatten/toolkit/units/drawn_terms.hpp>

namespace schatten {
namespace {

class DrawnScalars final : public DrawnTerms {
 public:
  DrawnScalars(const ScalarUnits& kind, std::size_t size) : kind_(kind), row_(size) {}

  void draw(const Table& input, std::span<const double> betas, const float* base,
            std::span<Stream> streams) override {
    terms_.clear();
    for (std::size_t row = 0; row < input.rows(); ++row) {
      const double beta = betas.empty() ? 1 : static_cast<float>(betas[row]);
      for (std::size_t unit = 0; unit < row_.size(); ++unit) {
        const double logit = beta * input[row][unit] + (base != nullptr ? (1 - beta) * base[unit] : 0);
        row_[unit] = kind_.draw(logit, streams[row]);
      }
      terms_.push_back(std::span<const float>(row_));
    }
  }

  LayerStates values() const override { return {dense<Reals>(row_.size()), units_named(kind_.name())}; }

 private:
  const ScalarUnits& kind_;
  std::vector<float> row_;
};

}  // namespace

double ScalarUnits::normalizer(std::span<const double> logits) const {
  double sum = 0;
  for (const double value : logits) sum += unit_normalizer(value);
  return sum;
}

void ScalarUnits::to_means(std::span<double> logits) const {
  for (double& value : logits) value = mean(value);
}

double ScalarUnits::log_measure(const LayerStates& layer, std::size_t row) const {
  double sum = 0;
  for (const float value : layer.as<Reals>()[row]) sum += log_weight(value);
  return sum;
}

std::vector<double> ScalarUnits::independent_logits(const DataSummary& data, double added_count) const {
  const std::vector<float> all = values();
  const double added = added_count * (all.front() + all.back());
  std::vector<double> logits = data.means;
  for (double& value : logits) value = logit((value * data.rows + added) / (data.rows + 2 * added_count));
  return logits;
}

Examples ScalarUnits::all_states(std::size_t size, std::uint64_t length) const {
  const std::vector<float> all = values();
  Reals states(static_cast<std::size_t>(state_count(size, length)), size);
  for (std::size_t row = 0; row < states.rows(); ++row) {
    std::size_t rest = row;
    for (float& value : states[row]) {
      value = all[rest % all.size()];
      rest /= all.size();
    }
  }
  return {std::move(states), units_named(name())};
}

double ScalarUnits::state_count(std::size_t size, std::uint64_t /*length*/) const {
  return std::pow(values().size(), size);
}

Examples ScalarUnits::nearest_state(std::span<const float> means, double /*length*/) const {
  const std::vector<float> all = values();
  Reals state(1, means.size());
  std::ranges::transform(means, state[0].begin(), [&](float wanted) {
    return std::ranges::min(all, {}, [&](float value) { return std::abs(value - wanted); });
  });
  return {std::move(state), units_named(name())};
}

double ScalarUnits::row_bytes(std::size_t size, double /*length*/) const {
  return 1.0 * sizeof(float) * size;
}

std::string ScalarUnits::objection_to(double value) const {
  const std::vector<float> all = values();
  if (std::ranges::binary_search(all, static_cast<float>(value))) return "";
  return fmt::format("is not one of {}, which {} units take", fmt::join(all, ", "), name());
}

std::unique_ptr<DrawnLayer> ScalarUnits::drawn_layer(std::size_t size,
                                                     std::vector<std::uint64_t> /*lengths*/) const {
  return std::make_unique<DrawnScalars>(*this, size);
}

}  // namespace schatten
