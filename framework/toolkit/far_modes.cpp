#include <schatten/toolkit/far_modes.hpp>

#include <numeric>

#include <schatten/core/units.hpp>

namespace schatten {
namespace {

constexpr std::size_t kMostExamples = 2000;
/// With fewer, a heavy mode could lack an example by chance.
constexpr std::size_t kFewestExamples = 20;

/// The share of the examples that is near each mode.
arma::vec shares_near(const Means& modes, const Examples& examples) {
  const DataSummary data = summarize(examples);
  const arma::vec centre = arma::vec(data.means) / data.mean_length();
  arma::mat directions = to_columns(modes);
  directions.each_col() -= centre;
  const arma::vec halfway = directions.t() * centre + arma::sum(arma::square(directions)).t() / 2;
  arma::vec near(modes.rows(), arma::fill::zeros);
  double words = 0;
  for (std::size_t row = 0; row < examples.rows(); ++row) {
    const arma::vec along =
        directions.t() * to_columns(examples.slice(row, row + 1)) / length_of(examples, row);
    // By length, since a document of one word is near any mode that is full of that word.
    near += arma::conv_to<arma::vec>::from(along >= halfway) * length_of(examples, row);
    words += length_of(examples, row);
  }
  return near / words;
}

}  // namespace

HeavyModes describe_modes(const Landscape& landscape, const Modes& modes, std::span<const double> shares,
                          const Examples& examples) {
  if (shares.empty() || !std::ranges::all_of(shares, [](double share) { return std::isfinite(share); }))
    return {};
  const Means means = landscape.visible_means(modes.means.slice(0, shares.size()));
  const Examples some = examples.select(random_subset(examples.rows(), kMostExamples, {0, "near modes"}));
  const arma::vec near = shares_near(means, some);
  const double length = length_of(examples, typical_example(examples));

  std::vector<std::size_t> order(shares.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t mode) { return shares[mode]; });
  HeavyModes heavy;
  for (const std::size_t mode : order) {
    heavy.visible.append(kind_of(examples.units()).nearest_state(means[mode], length));
    heavy.shares.push_back(shares[mode]);
    if (some.rows() >= kFewestExamples) heavy.far.push_back(near[mode] < 0.01);
  }
  return heavy;
}

}  // namespace schatten
