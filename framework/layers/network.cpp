#include <schatten/layers/network.hpp>

#include <cmath>
#include <numeric>

namespace schatten::layers {
namespace {

std::vector<Geometry> weight_geometries(const Architecture& architecture, std::size_t link,
                                        const DataSummary& data) {
  const double below = architecture.sizes[link - 1];
  const double above = architecture.sizes[link];
  const bool directed = link <= architecture.directed;
  if (!architecture.is_counts(link - 1)) {
    if (directed) return {{Norm::spectral, 8 / above, above / 4}};
    return {{Norm::spectral, 1 / std::sqrt(below * above), below * above}};
  }
  const double d1 = data.mean_length();
  const double d2 = data.mean_squared_length();
  if (directed) return {{Norm::spectral, 1 / above, d1 * above}, {Norm::row, 1 / d1, d1}};
  // The row sharp grows with the length, so with few hidden units 1 / J alone overshoots.
  return {{Norm::spectral, 1 / above, d2 * above}, {Norm::row, std::min(1 / above, 2 / d1), d2}};
}

/// Safe steps use the last.
std::vector<Geometry> bias_geometries(const Architecture& architecture, std::size_t layer,
                                      const DataSummary& data) {
  const double size = architecture.sizes[layer];
  const bool directed = layer < architecture.directed || architecture.normalized();
  if (architecture.is_counts(layer)) {
    const double lipschitz = directed ? data.mean_length() : data.mean_squared_length();
    return {{Norm::linf, 1 / lipschitz, lipschitz}};
  }
  if (architecture.scales_bias(layer)) {
    const double lipschitz = data.mean_squared_length() * size;
    return {{Norm::l2, 1 / lipschitz, lipschitz}};
  }
  if (directed) return {{Norm::l2, 4, 0.25}};
  return {{Norm::linf, 1 / size, size * size}, {Norm::l2, 1 / size, size}};
}

/// The bounds are for one block. A directed link moves two at once and an undirected part all of its own,
/// except that a binary rbm's constants have room for its three.
double joint_factor(const Architecture& architecture, std::size_t block) {
  if (block < bias_block(architecture.directed)) return 2;
  const std::size_t links = architecture.depth() - architecture.directed;
  return links == 1 && !architecture.is_counts(architecture.directed) ? 1 : 2 * links + 1;
}

}  // namespace

std::size_t Architecture::units_above(std::size_t layer) const {
  return std::accumulate(sizes.begin() + layer + 1, sizes.end(), std::size_t{0});
}

std::vector<Block> blocks_of(const Architecture& architecture, const DataSummary& data) {
  std::vector<Block> blocks;
  for (std::size_t layer = 0; layer <= architecture.depth(); ++layer) {
    const std::size_t size = architecture.sizes[layer];
    if (layer > 0) {
      blocks.push_back({fmt::format("W{}", layer), Block::Role::weights, architecture.sizes[layer - 1], size,
                        weight_geometries(architecture, layer, data)});
      blocks.back().layers = {layer - 1, layer};
    }
    blocks.push_back({layer == 0 ? "c" : fmt::format("b{}", layer), Block::Role::bias, size, 1,
                      bias_geometries(architecture, layer, data)});
    blocks.back().layers = {layer};
    blocks.back().safe_geometry = blocks.back().geometries.size() - 1;
  }
  for (std::size_t i = 0; i < blocks.size(); ++i) blocks[i].joint_factor = joint_factor(architecture, i);
  return blocks;
}

std::vector<Offset> offsets_of(const Architecture& architecture) {
  std::vector<Offset> offsets;
  for (std::size_t link = 1; link <= architecture.depth(); ++link) {
    // A bias that is multiplied by the length cannot absorb an offset that is not.
    if (!architecture.scales_bias(link - 1))
      offsets.push_back({weights_block(link), bias_block(link - 1), link, false});
    if (link > architecture.directed)
      offsets.push_back({weights_block(link), bias_block(link), link - 1, true});
  }
  return offsets;
}

arma::mat Network::input_from_above(std::size_t layer, const arma::mat& above) const {
  arma::mat input = weights(layer + 1) * above;
  input.each_col() += bias(layer);
  return input;
}

}  // namespace schatten::layers
