#include "chains.hpp"

#include <numeric>

#include <schatten/numerics/category_kernels.hpp>
#include <schatten/numerics/entrywise.hpp>
#include <schatten/toolkit/sites/visible_landscape.hpp>

namespace schatten::potts {
namespace {

/// The logits become beta * logits + share * field. No field stands for zeros.
void temper(std::span<float> logits, float beta, float share, const float* field) {
  if (field != nullptr) {
    for (std::size_t i = 0; i < logits.size(); ++i) logits[i] = beta * logits[i] + share * field[i];
  } else {
    for (float& logit : logits) logit *= beta;
  }
}

/// Gibbs sweeps under exp(field.v + beta log f), which keep log f up to date once it has been asked for.
class SiteSweeps {
 public:
  /// No `v` means all zeros.
  SiteSweeps(const Pairwise& model, Means v, std::vector<Stream> streams)
      : model_(model), v_(std::move(v)), streams_(std::move(streams)), logs_(streams_.size()) {
    if (v_.rows() == 0) v_ = Means(rows(), model.visible.size);
  }

  std::size_t rows() const { return streams_.size(); }
  const Means& values() const { return v_; }
  Examples examples() const { return {converted<std::uint8_t>(v_), model_.visible.units}; }

  /// adjust(row, first unit, logits) turns a site's c + J v into the logits that it is drawn from.
  template <class Adjust>
  void sweep(const Adjust& adjust, const Bits& marks, Order order) {
    Rows<float> uniforms(rows(), model_.couplings().sites());
    for (std::size_t row = 0; row < rows(); ++row) streams_[row].fill_fast(uniforms[row]);
    const auto draw = [&](Couplings::Visit& visit) {
      uniforms_.resize(padded(visit.rows.size()));
      entrywise::vectorised([&] {
        for (std::size_t i = 0; i < visit.rows.size(); ++i) {
          adjust(visit.rows[i], visit.first_unit, visit.of(i));
          uniforms_[i] = uniforms[visit.rows[i]][visit.site];
        }
      });
      model_.visible.units == Units::binary ? draw_bits(visit.values) : draw_categories(visit);
    };
    model_.couplings().sweep(v_, marks, order, draw, logs_);
    ++sweeps_since_sum_;
  }

  const std::vector<double>& log_f() {
    if (sweeps_since_sum_ >= kSweepsPerSum) {
      logs_ = model_.couplings().log_f(v_);
      sweeps_since_sum_ = 0;
    }
    return logs_;
  }

 private:
  /// So that the rounding of its changes cannot build up.
  static constexpr std::size_t kSweepsPerSum = 32;

  void draw_bits(std::vector<float>& logits) const {
    const std::size_t count = logits.size();
    logits.resize(padded(count));
    sigmoid_in_place(std::span(logits).first(count));
    for (std::size_t i = 0; i < count; ++i) logits[i] = uniforms_[i] < logits[i] ? 1 : 0;
  }

  /// The rows stand as the sites of one long row, so that a vector's lanes are different chains.
  void draw_categories(Couplings::Visit& visit) {
    if (!lanes_ || lanes_->count != visit.rows.size() || lanes_->units != visit.values.size())
      lanes_.emplace(std::vector(visit.rows.size(), visit.units));
    chosen_.resize(visit.rows.size());
    category_kernels::choose(visit.values.data(), *lanes_, uniforms_.data(), chosen_.data());
    std::ranges::fill(visit.values, 0.0F);
    for (const Term& term : chosen_) visit.values[term.index] = 1;
  }

  const Pairwise& model_;
  Means v_;
  std::vector<Stream> streams_;
  std::vector<double> logs_;
  std::size_t sweeps_since_sum_ = kSweepsPerSum;
  /// For one visit.
  std::vector<float> uniforms_;
  std::optional<category_kernels::Sites> lanes_;
  std::vector<Term> chosen_;
};

class PottsChains final : public Chains {
 public:
  /// No base means that the observed cells are clamped.
  PottsChains(const Pairwise& model, std::span<const float> base, const LayerStates& start,
              std::vector<Stream> streams)
      : base_(base), sites_(model, start.is<Unset>() ? Means() : as_floats(start), std::move(streams)) {
    const std::vector<double> at_base(sites_.rows());
    if (start.is<Unset>()) sweep(at_base, Order::forward);
    if (!start.has_unobserved()) return;
    Bits undrawn = start.unobserved();
    std::ranges::replace(undrawn.values(), kDrawn, 0);
    sweep_marked(at_base, undrawn, Order::forward);
    if (!base.empty()) return;
    marks_ = start.unobserved();
    std::ranges::replace(marks_.values(), 1, kDrawn);
  }

  void sweep(std::span<const double> at, Order order) override {
    if (!base_.empty() || marks_.rows() > 0) sweep_marked(at, marks_, order);
  }

  void add_log_ratio(std::span<const double> from, std::span<const double> to,
                     std::span<double> log_weights) override {
    const std::vector<double>& logs = sites_.log_f();
    for (std::size_t row = 0; row < logs.size(); ++row) {
      const double log_base =
          std::transform_reduce(base_.begin(), base_.end(), sites_.values()[row].begin(), 0.0);
      log_weights[row] += (to[row] - from[row]) * (logs[row] - log_base);
    }
  }

  std::optional<std::vector<double>> log_densities() override { return sites_.log_f(); }

  States states() override {
    States states{{sites_.examples()}};
    states[0].set_unobserved(marks_);
    return states;
  }

 private:
  void sweep_marked(std::span<const double> at, const Bits& marks, Order order) {
    const auto toward_base = [&](std::size_t row, std::size_t first, std::span<float> logits) {
      const auto beta = static_cast<float>(at[row]);
      temper(logits, beta, 1 - beta, base_.empty() ? nullptr : &base_[first]);
    };
    sites_.sweep(toward_base, marks, order);
  }

  std::span<const float> base_;
  SiteSweeps sites_;
  Bits marks_;
};

class ClampedPath final : public Path {
 public:
  explicit ClampedPath(const Pairwise& model) : model_(model) {}

  std::unique_ptr<Chains> chains(States start, std::vector<Stream> streams) const override {
    return std::make_unique<PottsChains>(model_, std::span<const float>(), start[0], std::move(streams));
  }
  double log_base(const Examples& examples, std::size_t row) const override {
    if (!examples.has_unobserved()) return 0;
    return model_.kind.unobserved_normalizer(std::vector<double>(examples.columns()), examples, row);
  }
  double point(double fraction, double /*stop*/) const override { return fraction * fraction; }
  std::optional<std::vector<double>> log_sums(const Examples& examples) const override {
    if (examples.has_unobserved()) return std::nullopt;
    return arma::conv_to<std::vector<double>>::from(model_.log_f(examples));
  }

 private:
  const Pairwise& model_;
};

class FreePath final : public Path {
 public:
  /// Builds the couplings now, on all threads.
  FreePath(const Pairwise& model, const std::vector<double>& base, std::string base_name)
      : model_(model), base_(base.begin(), base.end()), base_name_(std::move(base_name)) {
    model.couplings();
  }

  std::unique_ptr<Chains> chains(States start, std::vector<Stream> streams) const override {
    return std::make_unique<PottsChains>(model_, base_, start[0], std::move(streams));
  }
  double log_base(const Examples& /*examples*/, std::size_t /*row*/) const override {
    return model_.kind.normalizer(std::vector<double>(base_.begin(), base_.end()));
  }
  std::string base_name() const override { return base_name_; }

 private:
  const Pairwise& model_;
  std::vector<float> base_;
  std::string base_name_;
};

class PottsWalkers final : public Walkers {
 public:
  PottsWalkers(const Pairwise& model, Means start, std::vector<Stream> streams)
      : sites_(model, std::move(start), std::move(streams)) {}

  void sweep(const Rows<float>* fields, double beta, std::span<const double> /*lengths*/) override {
    const auto with_field = [&](std::size_t row, std::size_t first, std::span<float> logits) {
      temper(logits, static_cast<float>(beta), 1, fields == nullptr ? nullptr : &(*fields)[row][first]);
    };
    sites_.sweep(with_field, {}, Order::forward);
  }
  Bits points() override { return converted<std::uint8_t>(sites_.values()); }
  std::vector<Height> heights() override {
    std::vector<Height> heights;
    for (const double log : sites_.log_f()) heights.push_back({log});
    return heights;
  }

 private:
  SiteSweeps sites_;
};

class PottsLandscape final : public VisibleLandscape {
 public:
  explicit PottsLandscape(const Pairwise& model) : VisibleLandscape(model.visible), model_(model) {}

  std::unique_ptr<Walkers> walkers(const Bits& start, std::vector<Stream> streams) const override {
    Means v = as_floats(nearest_states(start, streams));
    return std::make_unique<PottsWalkers>(model_, std::move(v), std::move(streams));
  }

  /// Coordinate ascent, a site at a time.
  Means mean_field(const Bits& points, double /*length*/, std::vector<Stream> streams) const override {
    constexpr std::size_t kSweeps = 8;
    constexpr double kLeastShare = 0.01;
    const UnitKind& of_site = kind_of(model_.visible.units == Units::binary ? Units::binary : Units::counts);
    const auto to_means = [&](std::span<double> logits) {
      of_site.to_means(logits);
      if (logits.size() == 1) return;
      // Any means give a bound, and sparse ones cost far less.
      const double least = kLeastShare * std::ranges::max(logits);
      std::ranges::replace_if(logits, [least](double mean) { return mean < least; }, 0);
      const double total = std::reduce(logits.begin(), logits.end());
      for (double& mean : logits) mean /= total;
    };
    const auto update = [&](Couplings::Visit& visit) {
      std::vector<double> values(visit.values.begin(), visit.values.end());
      for (std::size_t first = 0; first < values.size(); first += visit.units)
        to_means({&values[first], visit.units});
      narrow(values.data(), visit.values);
    };
    Means means = as_floats(nearest_states(points, streams));
    std::vector<double> changes(means.rows());
    for (std::size_t sweep = 0; sweep < kSweeps; ++sweep)
      model_.couplings().sweep(means, {}, Order::forward, update, changes);
    return means;
  }

  States states_at(const Bits& points, std::span<const std::uint64_t> /*lengths*/,
                   std::span<Stream> /*streams*/) const override {
    return {{LayerStates(points, model_.visible.units)}};
  }

 private:
  arma::vec log_f(const Means& points) const override { return model_.log_f(points); }

  const Pairwise& model_;
};

}  // namespace

arma::vec Pairwise::log_f(const LayerStates& v) const {
  arma::vec logs(v.rows(), arma::fill::zeros);
  std::vector<std::pair<std::size_t, double>> terms;
  for (std::size_t row = 0; row < v.rows(); ++row) {
    terms.clear();
    v.for_each_nonzero(row, [&](std::size_t unit, double value) { terms.emplace_back(unit, value); });
    for (const auto& [to, value] : terms) {
      double logit = bias[to];
      for (auto from = terms.begin(); from->first < earlier[to]; ++from)
        logit += from->second * upper.at(from->first, to);
      logs[row] += value * logit;
    }
  }
  return logs;
}

const Couplings& Pairwise::couplings() const {
  std::call_once(made_, [&] { couplings_.emplace(bias, upper, kind); });
  return *couplings_;
}

Means as_floats(const LayerStates& layer) {
  Means values(layer.rows(), layer.columns());
  for (std::size_t row = 0; row < layer.rows(); ++row)
    layer.for_each_nonzero(
        row, [&](std::size_t unit, double value) { values[row][unit] = static_cast<float>(value); });
  return values;
}

std::unique_ptr<Path> clamped_path(const Pairwise& model) { return std::make_unique<ClampedPath>(model); }

std::unique_ptr<Path> free_path(const Pairwise& model, const std::vector<double>& base,
                                std::string base_name) {
  return std::make_unique<FreePath>(model, base, std::move(base_name));
}

std::unique_ptr<Landscape> landscape(const Pairwise& model) {
  return std::make_unique<PottsLandscape>(model);
}

}  // namespace schatten::potts
