// Spectral descent with a constant step and a growing batch (Carlson et al., IEEE JSTSP 2016). The batch of n
// examples is drawn in K equal parts, whose gradients of the first weight matrix are G_k, with mean G:
//
//     noise^2 = sum |G_k - G|^2 / (K (K - 1))        needed size n* = n noise^2 / (noise_ratio^2 |G|^2)
//
// If n* > n, every part is topped up once. The next update starts with n* examples. The paper bootstraps over
// examples instead, but persistent chains give no gradient per example.
//
// Left alone, n* soon reaches all the data, and a budget is spent in a few dozen updates. So by default n
// grows by at most "growth" an update, and while it lags, the step shrinks with G's share of signal.
//
//     {"plugin": "ssd_adapt", "noise_ratio": 0.5}

#include <algorithm>
#include <cmath>

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/optimizer_parts.hpp>

namespace schatten {
namespace {

std::size_t first_weights(const std::vector<Block>& blocks) {
  const auto block = std::ranges::find(blocks, Block::Role::weights, &Block::role);
  if (block == blocks.end())
    throw Unsupported("the model has no weight matrix whose noise could be measured");
  return block - blocks.begin();
}

class AdaptiveSpectralDescent final : public SteepestDescent {
 public:
  static Description describe() {
    std::vector<Option> all = options();
    all.insert(
        all.end(),
        {Option::real("noise_ratio", "The gradient's noise over its size, which the batch grows to hold")
             .above(0)
             .by_default(1.0 / 3),
         Option::integer("first_batch", "The first and smallest batch").at_least(1).by_default(10),
         Option::integer("max_batch", "The largest batch; by default all the training data").at_least(1),
         Option::real("growth", "The most that one update multiplies the batch by; 0 for no limit")
             .at_least(0)
             .by_default(1.01),
         Option::integer("sub_batches", "Parts of a batch, from whose spread the noise is estimated")
             .at_least(2)
             .at_most(100)
             .by_default(10),
         // Its own, since the noise must be measured before any averaging.
         Momentum::option(0)});
    return {"ssd_adapt", "Spectral descent with a constant step and a batch that grows to hold the noise",
            all};
  }

  AdaptiveSpectralDescent(const Options& options, const OptimizerContext& context)
      : SteepestDescent(options, context),
        noise_ratio_(options.real("noise_ratio")),
        growth_(options.real("growth")),
        caution_(short_document_factor(context)),
        watched_(first_weights(context.blocks)),
        mean_(zeros_like(context.blocks)),
        momentum_(state(), context.blocks, options.real("momentum")),
        part_size_(state().number("part_size")) {
    std::size_t limit = context.training_rows;
    if (options.has("max_batch")) limit = std::min<std::size_t>(limit, options.integer("max_batch"));
    const std::size_t count = std::clamp<std::size_t>(limit, 2, options.integer("sub_batches"));
    parts_.assign(count, mean_[watched_]);
    largest_part_ = std::max<std::size_t>(limit / count, 1);
    smallest_part_ =
        std::min(std::ceil(static_cast<double>(options.integer("first_batch")) / count), largest_part_);
    part_size_ = smallest_part_;
  }

  std::string default_schedule() const override { return "constant"; }

 private:
  const Parameters& draw(Gradients& gradients) override {
    const double size = std::floor(part_size_);
    const double limit = growth_ == 0 ? largest_part_ : part_size_ * growth_;
    grow_parts(gradients, 0, size);
    double needed = std::min(needed_part_size(size), limit);
    if (const double larger = std::floor(needed); larger > size) {
      grow_parts(gradients, size, larger);
      needed = std::min(needed_part_size(larger), limit);
    }
    part_size_ = std::max(needed, smallest_part_);
    if (growth_ > 0) {
      const double share = caution_ * signal_share() * evenness();
      for (arma::mat& block : mean_) block *= share;
    }
    return momentum_(mean_);
  }

  /// 1 - noise^2 / |G|^2, over its value at the needed size; at most 1.
  double signal_share() const {
    constexpr double kLeastShare = 0.01;
    const double share = (1 - relative_noise()) / std::max(kLeastShare, 1 - noise_ratio_ * noise_ratio_);
    return share < 1 && part_size_ < largest_part_ ? std::max(share, kLeastShare) : 1;
  }

  /// The share of the parts that carry the gradient, (sum |G_k|)^2 / (K sum |G_k|^2). It is low where a few
  /// long documents outweigh the rest of a small batch, and the spread then understates the noise.
  double evenness() const {
    arma::vec sizes(parts_.size());
    std::ranges::transform(parts_, sizes.begin(),
                           [](const arma::mat& part) { return arma::norm(part, "fro"); });
    const double share = std::pow(arma::accu(sizes), 2) / (sizes.n_elem * arma::dot(sizes, sizes));
    return share < 1 && part_size_ < largest_part_ ? share : 1;
  }

  void grow_parts(Gradients& gradients, double from, double to) {
    double seen = from * parts_.size();
    for (arma::mat& part : parts_) {
      const Parameters& gradient = gradients.next(static_cast<std::size_t>(to - from));
      update_mean(part, gradient[watched_], from / to);
      const double keep = seen / (seen + to - from);
      for (std::size_t i = 0; i < mean_.size(); ++i) update_mean(mean_[i], gradient[i], keep);
      seen += to - from;
    }
  }

  /// noise^2 / |G|^2
  double relative_noise() const {
    const arma::mat& mean = mean_[watched_];
    const double count = parts_.size();
    double spread = 0;
    for (const arma::mat& part : parts_) spread += arma::accu(arma::square(part - mean));
    return spread / (count * (count - 1)) / arma::dot(mean, mean);
  }

  double needed_part_size(double size) const {
    const double needed = std::ceil(size * relative_noise() / (noise_ratio_ * noise_ratio_));
    if (!mean_[watched_].is_finite()) return size;
    return needed < largest_part_ ? needed : largest_part_;  // also for 0 / 0
  }

  double noise_ratio_;
  double growth_;
  double caution_;
  std::size_t watched_;
  Parameters mean_;
  /// Each part's gradient of the watched block.
  std::vector<arma::mat> parts_;
  Momentum momentum_;
  /// In examples. Its fraction keeps the growth of a small batch from being rounded away.
  double& part_size_;
  double smallest_part_;
  double largest_part_;
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::AdaptiveSpectralDescent)
