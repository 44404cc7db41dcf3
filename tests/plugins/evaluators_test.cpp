#include <doctest/doctest.h>

#include <map>
#include <mutex>

#include <schatten/numerics/logs.hpp>
#include <schatten/numerics/parallel.hpp>

#include "support/models.hpp"
#include "support/registry.hpp"

using namespace schatten;
using namespace schatten::testing;

namespace {

Fixture trained(const ModelKind& kind, std::size_t rows = 60) {
  Fixture fixture(kind, clustered_examples(kind.counts(), rows, 15, 30));
  const double before = fixture.evaluate({"exact"}).value;
  fixture.train({"adam", {{"rate", 0.05}}}, 200, 30, "enumerate");
  REQUIRE(fixture.evaluate({"exact"}).value > before + 1);
  return fixture;
}

bool warns(const Result& result, std::string_view words) {
  return std::ranges::any_of(result.warnings,
                             [&](const std::string& text) { return text.find(words) != std::string::npos; });
}

ResultKind kind_of_ais(const ModelKind& kind) {
  if (kind.directed()) return ResultKind::lower_bound;
  return kind.hidden.size() == 1 ? ResultKind::upper_bound : ResultKind::estimate;
}

}  // namespace

TEST_CASE("ais and raise land within 0.1 nat of exact on trained models, and say what they are") {
  for (const ModelKind& kind : nine_models()) {
    CAPTURE(kind.name());
    const Fixture fixture = trained(kind);
    const Result exact = fixture.evaluate({"exact"});
    std::vector<Result> results{fixture.evaluate({"ais", {{"enumerate", 0.0}}}), fixture.evaluate({"raise"})};
    CHECK(results[0].kind == kind_of_ais(kind));
    CHECK(results[1].kind == ResultKind::estimate);
    cross_check(results);
    for (const Result& result : results) {
      CHECK(std::abs(result.value - exact.value) < 0.1);
      CHECK(result.warnings == std::vector<Warning>());
      CHECK(result.effective_sample_size.value() > 1);
      CHECK(result.standard_error ==
            doctest::Approx(std::hypot(result.spread_error.value(), result.monte_carlo_error.value())));
      CHECK(result.perplexity_per_word.has_value() == kind.counts());
    }
  }
}

TEST_CASE("three steps give unbiased weights") {
  for (const ModelKind& kind : nine_models()) {
    CAPTURE(kind.name());
    Fixture fixture(kind, clustered_examples(kind.counts(), 2, 5, 4));
    fixture.randomize(0.6);
    const Result annealed = fixture.evaluate({"ais", {{"steps", 3.0}, {"chains", 40000.0}, {"search", 0.0}}});
    CHECK(annealed.monte_carlo_error.value() < 0.02);
    CHECK(std::abs(annealed.value - fixture.evaluate({"exact"}).value) <
          4 * annealed.monte_carlo_error.value());
  }
}

TEST_CASE("example_steps anneals the examples and leaves Z its own steps") {
  Fixture fixture({"dbn", {30, 25}}, clustered_examples(false, 10, 15));
  fixture.randomize(0.6);
  const auto log_f = [](const Result& result) { return result.value + result.log_z.value(); };
  const Result few = fixture.evaluate({"ais", {{"steps", 5.0}}});
  const Result many = fixture.evaluate({"ais", {{"steps", 50.0}}});
  const Result both = fixture.evaluate({"ais", {{"steps", 50.0}, {"example_steps", 5.0}}});
  REQUIRE(std::abs(log_f(few) - log_f(many)) > 1e-6);
  REQUIRE(few.log_z != many.log_z);
  CHECK(both.log_z == many.log_z);
  CHECK(std::abs(log_f(both) - log_f(few)) < 1e-9);
}

TEST_CASE("one chain gives a sparse deep sbn a tighter bound than by the plain path") {
  Fixture fixture({"sbn", {7, 6}}, clustered_examples(false, 3000, 9));
  fixture.randomize(1.5);
  for (const std::size_t bias : {2, 4}) fixture.parameters[bias] -= 4;
  fixture.bind();
  const double exact = fixture.evaluate({"exact"}).value;
  const auto gap = [&](bool plain) {
    return exact - fixture
                       .evaluate({"ais",
                                  {{"steps", 20.0},
                                   {"chains", 1.0},
                                   {"plain_path", plain},
                                   {"coins", std::string("prior")}}})
                       .value;
  };
  CHECK(gap(false) > 0);
  CHECK(gap(false) < 0.6 * gap(true));
}

TEST_CASE("the Monte Carlo error is the spread over seeds") {
  for (const ModelKind& kind :
       std::vector<ModelKind>{{"sbn", {4}}, {"rbm", {4}}, {"rs_rbm", {4}}, {"dbm", {3, 2}}}) {
    CAPTURE(kind.name());
    Fixture fixture(kind, clustered_examples(kind.counts(), 10, 15, 30));
    fixture.randomize(0.5);
    arma::vec values(60);
    arma::vec errors(60);
    for (std::size_t seed = 0; seed < values.n_elem; ++seed) {
      const Result result = fixture.evaluate(
          {"ais", {{"steps", 100.0}, {"chains", 20.0}, {"tolerance", 1.0}, {"search", 0.0}}}, seed);
      values[seed] = result.value;
      errors[seed] = result.monte_carlo_error.value();
    }
    const double ratio = arma::stddev(values) / arma::mean(errors);
    CHECK(ratio > 0.7);
    CHECK(ratio < 1.35);
  }
}

TEST_CASE("bdmc brackets the exact mean of its simulated data") {
  for (const ModelKind& kind : nine_models()) {
    CAPTURE(kind.name());
    if (!kind.directed()) {
      CHECK_THROWS_AS(Fixture(kind, clustered_examples(kind.counts(), 4, 5)).evaluate({"bdmc"}), Unsupported);
      continue;
    }
    const Fixture fixture = trained(kind, 300);
    for (const double steps : {3.0, 300.0}) {
      const auto results = fixture.evaluate_all({"bdmc", {{"steps", steps}, {"chains", 2.0}}});
      REQUIRE(results.size() == 3);
      CHECK(results[0].value - 3 * results[0].monte_carlo_error.value() < results[2].value);
      CHECK(results[1].value + 3 * results[1].monte_carlo_error.value() > results[2].value);
      CHECK((results[1].value - results[0].value < 0.1) == (steps > 3));
    }
  }
}

TEST_CASE("elbo is below the likelihood, close to it, and equal for an rbm") {
  for (const ModelKind& kind : nine_models()) {
    CAPTURE(kind.name());
    const Fixture fixture = trained(kind);
    const Result bound = fixture.evaluate({"elbo"});
    const double gap = fixture.evaluate({"exact"}).value - bound.value;
    CHECK(bound.kind == ResultKind::lower_bound);
    CHECK(gap > -1e-6 - 3 * bound.monte_carlo_error.value());
    CHECK(gap < (!kind.directed() && kind.hidden.size() == 1 ? 1e-6 : 1));
  }
  CHECK(Fixture({"rbm", {30}}, clustered_examples(false, 4, 30)).evaluate({"elbo"}).kind ==
        ResultKind::estimate);
}

TEST_CASE("pseudo_likelihood follows from the exact likelihoods of an example's neighbours") {
  for (const ModelKind& kind : nine_models()) {
    CAPTURE(kind.name());
    Fixture fixture(kind, clustered_examples(kind.counts(), 1, 19));
    fixture.randomize(1);
    if (kind.counts()) {
      CHECK_THROWS_AS(fixture.evaluate({"pseudo_likelihood"}), Unsupported);
      continue;
    }
    Examples flipped = fixture.data.examples().select(std::vector<std::size_t>(19));
    for (std::size_t unit = 0; unit < 19; ++unit) flipped.as<Bits>()[unit][unit] ^= 1;
    Fixture neighbours(kind, flipped);
    neighbours.randomize(1);
    double expected = 0;
    for (const double log_p : neighbours.evaluate({"exact"}).per_example)
      expected -= softplus(log_p - fixture.evaluate({"exact"}).value);
    CHECK(fixture.evaluate({"pseudo_likelihood"}).value == doctest::Approx(expected).epsilon(1e-5));
  }
}

TEST_CASE("a uniform topic model has both perplexities equal to the vocabulary's size") {
  Fixture fixture({"rsbn", {2}}, clustered_examples(true, 10, 17));
  fixture.randomize(0);
  const Result result = fixture.evaluate({"exact"});
  CHECK(result.perplexity_per_word.value() == doctest::Approx(17));
  CHECK(result.perplexity_per_document.value() == doctest::Approx(17));
}

TEST_CASE("too little annealing is warned of") {
  Fixture fixture({"rbm", {40}}, clustered_examples(false, 10, 100));
  fixture.randomize(1.5);
  const Result few = fixture.evaluate({"ais", {{"steps", 5.0}, {"search", 0.0}}});
  CHECK(warns(few, "collapsed"));
  CHECK(warns(fixture.evaluate({"ais", {{"max_steps", 8.0}, {"search", 0.0}}}), "has not settled"));
  CHECK(warns(fixture.evaluate({"ais", {{"steps", 5.0}, {"chains", 1.0}}}), "one chain"));
  std::vector<Result> both{few, fixture.evaluate({"raise", {{"steps", 5.0}, {"search", 0.0}}})};
  cross_check(both);
  CHECK(warns(both[0], "disagree"));
  CHECK(warns(both[1], "disagree"));
}

TEST_CASE("the second base finds a mode that the data's frequencies hide") {
  // One hidden unit switches every pixel on, and that mode has nearly all of Z. The data are blank.
  constexpr std::size_t kPixels = 200;
  Fixture fixture({"rbm", {1}}, Bits(50, kPixels));
  fixture.parameters = {arma::vec(kPixels).fill(-4), arma::mat(kPixels, 1).fill(8), arma::vec{-780}};
  fixture.bind();
  const double exact = fixture.evaluate({"exact"}).value;
  CHECK(fixture.evaluate({"ais", {{"steps", 1000.0}, {"search", 0.0}}}).value > exact + 15);
  const Result automatic = fixture.evaluate({"ais", {{"search", 0.0}, {"enumerate", 0.0}}});
  CHECK(std::abs(automatic.value - exact) < 0.5);
  CHECK(warns(automatic, "missed a mode"));
}

TEST_CASE("the search corrects an rs_rbm's annealing") {
  Fixture fixture({"rs_rbm", {12}}, clustered_examples(true, 200, 30, 500));
  fixture.randomize(1);
  const Result plain = fixture.evaluate({"ais", {{"steps", 2.0}, {"chains", 2.0}, {"search", 0.0}}}, 2);
  const Result hasty = fixture.evaluate({"ais", {{"steps", 2.0}, {"chains", 2.0}}}, 2);
  const double exact = fixture.evaluate({"exact"}).value;
  CHECK(plain.value > exact + 0.5);
  CHECK(std::abs(hasty.value - exact) < 0.5);
}

TEST_CASE("exact refuses a model too big to enumerate") {
  const Fixture fixture({"sbn", {40}}, clustered_examples(false, 4, 5));
  CHECK_THROWS_WITH_AS(fixture.evaluate({"exact"}), doctest::Contains("2^40"), Unsupported);
}

TEST_CASE("an evaluation gives the same bits on one thread, and from what it remembered") {
  struct Remembering : Evaluation {
    using Evaluation::Evaluation;
    std::vector<double> remember(const std::string& key,
                                 const std::function<std::vector<double>()>& compute) override {
      const std::lock_guard lock(mutex);
      if (!memory.contains(key)) memory[key] = compute();
      return memory[key];
    }
    std::mutex mutex;
    std::map<std::string, std::vector<double>> memory;
  };
  const auto check = [](const Fixture& fixture, const Choice& choice) {
    const std::vector<double> expected = fixture.evaluate(choice).per_example;
    set_threads(1);
    Remembering evaluation(1);
    // From nothing, from everything, and from every other piece.
    for (int pass = 0; pass < 3; ++pass) {
      bool forget = false;
      std::erase_if(evaluation.memory,
                    [&](const auto&) { return pass == 2 && !std::exchange(forget, !forget); });
      CHECK(registry()
                .make_evaluator(choice)
                ->evaluate(*fixture.bound, fixture.data.examples(), evaluation)[0]
                .per_example == expected);
    }
    set_threads(2);
  };
  for (const ModelKind& kind : nine_models()) {
    Fixture fixture(kind, clustered_examples(kind.counts(), 9, 15));
    fixture.randomize(0.5);
    check(fixture, {"ais", {{"max_steps", 16.0}, {"chains", 30.0}, {"enumerate", 0.0}}});
    check(fixture, {"raise", {{"max_steps", 16.0}, {"chains", 30.0}}});
  }
  // On rounded weights, as many blocks of chains run together as the threads allow.
  Fixture wide({"rbm", {150}}, clustered_examples(false, 9, 600));
  wide.randomize(0.1);
  for (const double chains : {100, 190})
    check(wide, {"ais", {{"steps", 16.0}, {"chains", chains}, {"search", 0.0}}});
}
