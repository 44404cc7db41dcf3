// The identities that every kind of unit must keep, at random logits.

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <schatten/core/model.hpp>
#include "support/trinomial.hpp"

using namespace schatten;

namespace {

const UnitKind& any_kind() {
  return kind_of(*rc::gen::element(Units::binary, Units::counts, units_of<testing::Trinomial>()));
}

arma::vec random_logits(std::size_t size) {
  arma::vec logits(size);
  const double scale = *rc::gen::element(0.002, 0.02);
  for (double& logit : logits) logit = scale * *rc::gen::resize(100, rc::gen::inRange(-1000, 1000));
  return logits;
}

}  // namespace

TEST_CASE("the probabilities sum to one, and have the stated mean") {
  REQUIRE(rc::check([] {
    const UnitKind& kind = any_kind();
    const arma::vec logits = random_logits(*rc::gen::element(1, 2, 4));
    const std::uint64_t tokens = *rc::gen::element(1, 3);
    const Examples states = kind.all_states(logits.n_elem, tokens);
    RC_ASSERT(states.rows() == kind.state_count(logits.n_elem, tokens));
    kind.check(states);
    const double length = kind.length(states, 0);
    arma::vec logs = to_columns(states).t() * logits - length * kind.normalizers(logits)[0];
    for (std::size_t row = 0; row < logs.n_elem; ++row) logs[row] += kind.log_measure(states, row);
    RC_ASSERT(std::abs(arma::accu(arma::exp(logs)) - 1) < 1e-10);
    RC_ASSERT(arma::abs(to_columns(states) * arma::exp(logs) - length * kind.means(logits)).max() < 1e-10);
  }));
}

TEST_CASE("the kernels in float agree with the sums in double") {
  REQUIRE(rc::check([] {
    const UnitKind& kind = any_kind();
    const std::size_t size = *rc::gen::inRange(1, 70);
    const arma::vec logits = random_logits(size);
    const arma::vec weights = random_logits(size);
    Table row(1, size, logits.memptr());
    const double expected = kind.normalizers(logits - weights)[0];
    const double found =
        kind.float_normalizer(row[0].data(), Table(1, size, weights.memptr())[0].data(), -1, size);
    RC_ASSERT(std::abs(found - expected) < 1e-4 * (1 + std::abs(expected)));
    kind.to_float_means(row[0], 1);
    RC_ASSERT(arma::abs(arma::conv_to<arma::vec>::from(arma::fvec(row[0].data(), size)) - kind.means(logits))
                  .max() < 1e-5);
  }));
}

TEST_CASE("states keep their values and their kind through a drawn layer and a checkpoint") {
  REQUIRE(rc::check([] {
    const UnitKind& kind = any_kind();
    const Examples states = kind.all_states(*rc::gen::element(1, 3), *rc::gen::element(1, 2));
    std::vector<Stream> streams = Stream(1, "unused").successive(states.rows());
    const auto drawn = kind.drawn_layer(states.columns(), kind.lengths(states));
    drawn->set(states, streams);
    RC_ASSERT(drawn->values() == states);
    NamedArrays saved;
    save_states({{states}}, "states", saved);
    RC_ASSERT(restore_states("states", saved)[0] == states);
  }));
}

TEST_CASE("a name stands for one distribution") {
  struct Copy final : testing::Trinomial {};
  struct Other final : testing::Trinomial {
    double unit_normalizer(double a) const override { return softplus(a); }
  };
  CHECK(units_of<Copy>() == units_of<testing::Trinomial>());
  CHECK_THROWS_AS(units_of<Other>(), InputError);
  CHECK_THROWS_WITH_AS(kind_of(units_named("unheard of")), doctest::Contains("--plugin-path"), InputError);
}
