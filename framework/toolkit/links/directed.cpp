// A directed link makes the layer below a distribution given the one above, which sums to 1:
//     log p(x | y) = x.a + log m(x) - D A(a),   a = b + W y

#include <schatten/core/draws.hpp>
#include <schatten/numerics/parallel.hpp>
#include <schatten/toolkit/links/link.hpp>
#include <schatten/toolkit/stack/gradient_sum.hpp>

namespace schatten::layers {
namespace {

/// More rows share each weight that is fetched.
constexpr std::size_t kWidestBlock = 64;

class DirectedLink final : public Link {
 public:
  void add_log_terms(const Network& network, std::size_t link, const arma::mat& above,
                     UpperTerms& terms) const override {
    const UnitKind& child = network.kind(link - 1);
    terms.part_for(child) -= child.normalizers(network.input_from_above(link - 1, above));
  }

  /// The child's mean, less the child.
  arma::mat pull(const Network& network, std::size_t link, const arma::mat& below, const arma::mat& above,
                 const arma::rowvec& lengths) const override {
    return network.kind(link - 1).means(network.input_from_above(link - 1, above), lengths) - below;
  }

  void add_gradient(GradientSum& sum, std::size_t link) const override {
    const Network& network = sum.tables.network();
    const std::size_t child = link - 1;
    const UnitKind& kind = network.kind(child);
    const SparseRows& parents = sum.sparse(link);
    const SparseRows& children = sum.sparse(child);
    const Table& columns = sum.tables.downward(link);
    Table pull(sum.rows(), network.sizes[child]);
    parallel_for(pull.rows(), block_rows(kWidestBlock, pull.rows()), [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row)
        std::copy_n(sum.tables.bias(child)[0].data(), pull.columns(), pull[row].data());
      add_product(parents, begin, end - begin, columns, pull, begin);
      for (std::size_t row = begin; row < end; ++row) {
        kind.to_float_means(pull[row], child == 0 ? sum.lengths[row] : 1);
        for (const auto [unit, value] : children[row]) pull[row][unit] -= value;
      }
    });
    add_weighted_rows(pull, sum.weights, sum.gradient[bias_block(child)]);
    sum.products[weights_block(link)] = {parents.transposed(network.sizes[link], sum.weights),
                                         std::make_shared<Table>(std::move(pull)), true};
  }

  /// Only the parent is centred.
  std::vector<Offset> offsets(const Architecture& /*architecture*/, std::size_t link) const override {
    return {{weights_block(link), bias_block(link - 1), link, false}};
  }
};

}  // namespace

const Link& directed() {
  static const DirectedLink link;
  return link;
}

}  // namespace schatten::layers
