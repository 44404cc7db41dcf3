// What the headers of this folder promise beyond the toolkit. Its constants stay as they were released,
// whatever the built-in models come to use.

#include <schatten/layers/energy.hpp>
#include <schatten/layers/layered_model.hpp>
#include <schatten/layers/tables.hpp>
#include <schatten/toolkit/units/built_in.hpp>

namespace schatten::layers {
namespace {

const UnitKind& binary_or_counts(bool counts) { return counts ? counts_kind() : binary_kind(); }

Stack stack_of(const Architecture& architecture, const DataSummary& data) {
  const bool documents = architecture.is_counts(0);
  const double d1 = data.mean_length();
  const double d2 = data.mean_squared_length();
  const auto bias = [&](std::size_t layer) -> std::vector<Geometry> {
    const double n = architecture.sizes[layer];
    const bool points_down = layer < architecture.directed || architecture.normalized();
    if (layer == 0 && documents) return {{Norm::linf, 1 / (points_down ? d1 : d2), points_down ? d1 : d2}};
    if (architecture.scales_bias(layer)) return {{Norm::l2, 1 / (d2 * n), d2 * n}};
    if (points_down) return {{Norm::l2, 4, 0.25}};
    return {{Norm::linf, 1 / n, n * n}, {Norm::l2, 1 / n, n}};
  };
  const auto weights = [&](std::size_t link) -> std::vector<Geometry> {
    const double m = architecture.sizes[link - 1];
    const double n = architecture.sizes[link];
    const bool over_words = link == 1 && documents;
    if (link <= architecture.directed) {
      if (over_words) return {{Norm::spectral, 1 / n, d1 * n}, {Norm::row, 1 / d1, d1}};
      return {{Norm::spectral, 8 / n, n / 4}};
    }
    if (over_words) return {{Norm::spectral, 1 / n, d2 * n}, {Norm::row, std::min(1 / n, 2 / d1), d2}};
    return {{Norm::spectral, 1 / std::sqrt(m * n), m * n}};
  };
  Stack stack({architecture.visible, architecture.sizes[0], bias(0)});
  for (std::size_t link = 1; link <= architecture.depth(); ++link) {
    stack.add({architecture.link(link), weights(link)},
              {Units::binary, architecture.sizes[link], bias(link)});
  }
  if (architecture.directed + 1 == architecture.depth() && !architecture.scales_bias(1))
    stack.undirected_joint_factor = 1;
  return stack;
}

Architecture architecture_of(Links links, const Options& options, const DataSummary& data) {
  Architecture architecture{data.units, StackModel::hidden_sizes(options), 0};
  if (links != Links::undirected)
    architecture.directed = architecture.sizes.size() - (links == Links::directed ? 0 : 1);
  architecture.sizes.insert(architecture.sizes.begin(), data.columns);
  return architecture;
}

}  // namespace

std::vector<Block> blocks_of(const Architecture& architecture, const DataSummary& data) {
  return stack_of(architecture, data).blocks();
}

arma::rowvec normalizers(const arma::mat& logits, bool counts) {
  return binary_or_counts(counts).normalizers(logits);
}

arma::mat conditional_means(arma::mat logits, bool counts, const arma::rowvec& lengths) {
  return binary_or_counts(counts).means(std::move(logits), counts ? lengths : arma::rowvec());
}

std::vector<std::uint64_t> lengths_of(const Architecture& architecture, const LayerStates& visible) {
  return architecture.is_counts(0) ? architecture.lengths(visible) : std::vector<std::uint64_t>();
}

void push_tokens(std::span<const Term> tokens, Counts& counts) { push_document(tokens, counts); }

LayeredModel::LayeredModel(Links links, const Options& options, const DataSummary& data)
    : PretrainedStack(stack_of(architecture_of(links, options, data), data), options, data) {}

ModelDefaults LayeredModel::defaults() const {
  ModelDefaults defaults = StackModel::defaults();
  if (normalized() || architecture().is_counts(0)) return defaults;
  defaults.schedule = "linear";
  defaults.model_sampler = {"pcd", {{"scouts", std::int64_t{15}}}};
  return defaults;
}

Stack LayeredModel::rbm_for(std::size_t link, const DataSummary& below) const {
  return stack_of({below.units, {below.columns, architecture().sizes[link]}, 0}, below);
}

}  // namespace schatten::layers
