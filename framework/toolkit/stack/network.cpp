#include <schatten/toolkit/stack/network.hpp>

#include <numeric>

#include <schatten/toolkit/links/link.hpp>

namespace schatten::layers {

const Link& Architecture::link(std::size_t index) const {
  return index <= directed ? layers::directed() : undirected();
}

std::size_t Architecture::units_above(std::size_t layer) const {
  return std::accumulate(sizes.begin() + layer + 1, sizes.end(), std::size_t{0});
}

std::vector<Offset> offsets_of(const Architecture& architecture) {
  std::vector<Offset> offsets;
  for (std::size_t link = 1; link <= architecture.depth(); ++link) {
    std::ranges::copy(architecture.link(link).offsets(architecture, link), std::back_inserter(offsets));
  }
  // The hidden units see a continuous layer through its variances, which an Offset cannot say.
  if (architecture.kind(0).is_continuous())
    std::erase_if(offsets, [](const Offset& term) { return term.layer == 0; });
  return offsets;
}

arma::mat Network::input_from_above(std::size_t layer, const arma::mat& above) const {
  arma::mat input = weights(layer + 1) * above;
  input.each_col() += bias(layer);
  return input;
}

}  // namespace schatten::layers
