#include <schatten/toolkit/mode_search.hpp>

#include <numeric>
#include <ranges>
#include <set>

#include <schatten/core/draws.hpp>
#include <schatten/numerics/logs.hpp>
#include <schatten/numerics/parallel.hpp>

namespace schatten {
namespace {

constexpr std::size_t kGreedySweeps = 2;
constexpr std::size_t kGibbsSweeps = 4;
constexpr std::size_t kMostGenerations = 12;
/// Breeding stops after this many generations without a gain of a nat.
constexpr std::size_t kPatience = 2;
constexpr std::size_t kParents = 8;
constexpr std::size_t kMostModes = 24;
/// Means that differ by less than this, summed over the units, are one mode.
constexpr double kSameMode = 0.75;
constexpr std::size_t kFewestVisits = 2;

double entropy(std::span<const float> means) {
  double sum = 0;
  for (const double mean : means) {
    if (mean > 0 && mean < 1) sum -= mean * std::log(mean) + (1 - mean) * std::log1p(-mean);
  }
  return sum;
}

double distance(std::span<const float> a, std::span<const float> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                               [](float x, float y) { return std::abs(x - y); });
}

Bits sorted(const Bits& points) {
  std::vector<std::size_t> order(points.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::ranges::lexicographical_compare,
                    [&](std::size_t row) { return points[row]; });
  return points.select(order);
}

/// Distinct points, with their heights.
class Population {
 public:
  explicit Population(std::size_t units) : points_(0, units) {}

  void add(const Bits& points, std::span<const Height> heights) {
    for (std::size_t row = 0; row < points.rows(); ++row) {
      if (!seen_.emplace(points[row].begin(), points[row].end()).second) continue;
      points_.push_back(points[row]);
      heights_.push_back(heights[row]);
    }
  }
  const Bits& points() const { return points_; }
  const std::vector<Height>& heights() const { return heights_; }

 private:
  std::set<std::vector<std::uint8_t>> seen_;
  Bits points_;
  std::vector<Height> heights_;
};

class Search {
 public:
  Search(const Landscape& landscape, const Examples& examples, Evaluation& evaluation)
      : landscape_(landscape),
        examples_(examples),
        evaluation_(evaluation),
        typical_(length_of(examples, typical_example(examples))),
        visited_(landscape.units()),
        peaks_(landscape.units()) {
    for (std::size_t row = 0; row < examples.rows(); ++row) {
      longest_ = std::max(longest_, length_of(examples, row));
    }
  }

  Modes run(std::size_t starts) {
    const std::size_t half = (starts + 1) / 2;
    const Examples some = examples_.select(random_subset(examples_.rows(), half, stream("examples")));
    const Bits at_data = landscape_.points_of(some, streams("data points", some.rows()));
    explore(at_data, 0);
    explore(random_points(landscape_.units(), streams("random points", 2 * half - some.rows())),
            kGreedySweeps);
    for (std::size_t generation = 0, idle = 0; generation < kMostGenerations && idle < kPatience;
         ++generation) {
      const double before = summit();
      explore(children((half + 1) / 2), kGreedySweeps);
      idle = summit() > before + 1 ? 0 : idle + 1;
    }

    Modes modes{.data_mean = std::vector<float>(landscape_.units())};
    for (std::size_t row = 0; row < at_data.rows(); ++row) {
      for (std::size_t unit = 0; unit < at_data.columns(); ++unit) {
        modes.data_mean[unit] += static_cast<float>(at_data[row][unit]) / at_data.rows();
      }
    }
    // A low peak can be a heavy mode, by its width.
    const std::vector<Height> bounds =
        fit_modes(highest(peaks_, std::max(kMostModes, starts)),
                  std::clamp<std::size_t>(starts / 8, 8, 3 * kMostModes), modes);
    modes.points = sorted(highest(visited_, starts));
    modes.heights = exact_heights(converted<float>(modes.points));
    modes.log_floors = floors(modes.heights, bounds);
    return modes;
  }

 private:
  Stream stream(std::string_view purpose) {
    return {evaluation_.seed(), fmt::format("search {}: {}", ++draws_, purpose)};
  }
  std::vector<Stream>& streams(std::string_view purpose, std::size_t count) {
    return streams_ = stream(purpose).successive(count);
  }

  /// How far each lies below the highest, at a typical length or at the longest, whichever is less.
  std::vector<double> log_shares(std::span<const Height> heights) const {
    std::vector<double> shares(heights.size(), -INFINITY);
    for (const double length : {typical_, longest_}) {
      double top = -INFINITY;
      for (const Height& height : heights) top = std::fmax(top, height.at(length));
      for (std::size_t i = 0; i < shares.size(); ++i)
        shares[i] = std::fmax(shares[i], heights[i].at(length) - top);
    }
    return shares;
  }

  std::vector<std::size_t> ranking(std::span<const Height> heights) const {
    const std::vector<double> shares = log_shares(heights);
    std::vector<std::size_t> order(shares.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return shares[i]; });
    return order;
  }

  Bits highest(const Population& population, std::size_t count) const {
    std::vector<std::size_t> order = ranking(population.heights());
    order.resize(std::min(count, order.size()));
    return population.points().select(order);
  }

  double summit() const {
    double top = -INFINITY;
    for (const Height& height : peaks_.heights()) top = std::fmax(top, height.at(longest_));
    return top;
  }

  /// Climbs, wanders at some example's length, and climbs again.
  void explore(const Bits& starts, std::size_t first_climb) {
    struct Visit {
      Bits points;
      std::vector<Height> heights;
    };
    std::vector<std::vector<Visit>> blocks((starts.rows() + kRowsPerBlock - 1) / kRowsPerBlock);
    std::vector<double> lengths(starts.rows());
    Stream picks = stream("lengths");
    for (double& length : lengths) length = length_of(examples_, picks.below(examples_.rows()));
    const std::vector<Stream>& all = streams("walk", starts.rows());
    std::atomic<std::size_t> done = 0;
    parallel_for(starts.rows(), kRowsPerBlock, [&](std::size_t begin, std::size_t end) {
      const auto walkers =
          landscape_.walkers(starts.slice(begin, end), {all.begin() + begin, all.begin() + end});
      const std::span own = std::span(lengths).subspan(begin, end - begin);
      const auto visit = [&] {
        blocks[begin / kRowsPerBlock].push_back({walkers->points(), walkers->heights()});
      };
      climb(*walkers, own, first_climb);
      visit();
      for (std::size_t sweep = 0; sweep < kGibbsSweeps; ++sweep) {
        walkers->sweep(nullptr, 1, own);
        visit();
      }
      climb(*walkers, own, kGreedySweeps);
      visit();
      evaluation_.progress("searching for modes", static_cast<double>(done += end - begin) / starts.rows());
    });
    for (const std::vector<Visit>& visits : blocks) {
      for (const auto& [points, heights] : visits) visited_.add(points, heights);
      peaks_.add(visits.back().points, visits.back().heights);
    }
  }

  /// One of the highest peaks, with a random share of its units from any other peak or from a random point.
  /// Where a model has loosely coupled parts, few starts reach the best mode of every part at once.
  Bits children(std::size_t count) {
    const Bits parents = highest(peaks_, kParents);
    std::vector<Stream>& own = streams("children", count);
    Bits children = random_points(landscape_.units(), own);
    for (std::size_t row = 0; row < count; ++row) {
      const auto parent = parents[row % 2 == 0 ? 0 : own[row].below(parents.rows())];
      const auto mate = row % 4 < 3 ? peaks_.points()[own[row].below(peaks_.points().rows())] : children[row];
      const double share = 0.2 + 0.6 * own[row].uniform();
      for (std::size_t unit = 0; unit < parent.size(); ++unit) {
        children[row][unit] = own[row].uniform() < share ? mate[unit] : parent[unit];
      }
    }
    return children;
  }

  std::vector<Height> exact_heights(const Means& points) const {
    std::vector<Height> heights(points.rows());
    parallel_for(points.rows(), 2 * kRowsPerBlock, [&](std::size_t begin, std::size_t end) {
      std::ranges::copy(landscape_.heights(points.slice(begin, end)), heights.begin() + begin);
    });
    return heights;
  }

  /// How often chains that start in one mode are nearest to each, at the longest length.
  Rows<std::size_t> visits_between(const Means& modes) {
    constexpr std::size_t kChains = 4;
    constexpr std::size_t kSweeps = 16;
    Rows<std::size_t> visits(modes.rows(), modes.rows());
    std::vector<Stream>& all = streams("visits", kChains * modes.rows());
    parallel_for(modes.rows(), kRowsPerBlock / kChains, [&](std::size_t begin, std::size_t end) {
      const std::span own = std::span(all).subspan(kChains * begin, kChains * (end - begin));
      const Bits start =
          draw_from_means(repeat_rows({{modes.slice(begin, end)}}, kChains), own)[0].as<Bits>();
      const auto walkers = landscape_.walkers(start, branches(own));
      for (std::size_t sweep = 0; sweep < kSweeps; ++sweep) {
        walkers->sweep(nullptr, 1, std::vector(own.size(), longest_));
        const Means points = converted<float>(walkers->points());
        for (std::size_t row = 0; row < points.rows(); ++row) {
          const auto nearest =
              std::ranges::min(std::views::iota(std::size_t{0}, modes.rows()), {},
                               [&](std::size_t mode) { return distance(modes[mode], points[row]); });
          ++visits[begin + row / kChains][nearest];
        }
      }
    });
    return visits;
  }

  /// Keeps the heaviest mean-field solutions, less those that chains reach from a heavier one: such a pair is
  /// one mode. Returns the bounds on log Z of them all, if those are certain.
  std::vector<Height> fit_modes(const Bits& peaks, std::size_t most, Modes& modes) {
    const States fitted = in_blocks(peaks.rows(), stream("mean field"), [&](const RowBlock& block) {
      return States{{landscape_.mean_field(peaks.slice(block.begin, block.end), longest_, block.streams)}};
    });
    const Means& means = fitted[0].as<Means>();
    std::vector<Height> masses =
        exact_heights(landscape_.bounds_by_means() ? means : converted<float>(peaks));
    for (std::size_t row = 0; row < means.rows(); ++row) masses[row].constant += entropy(means[row]);
    const std::vector<double> shares = log_shares(masses);
    std::vector<std::size_t> distinct;
    for (const std::size_t row : ranking(masses)) {
      const auto is_same = [&](std::size_t known) { return distance(means[known], means[row]) <= kSameMode; };
      if (distinct.size() < most && std::isfinite(shares[row]) && std::ranges::none_of(distinct, is_same)) {
        distinct.push_back(row);
      }
    }
    const Rows<std::size_t> visits = visits_between(means.select(distinct));
    std::vector<std::size_t> kept;
    modes.means = Means(0, means.columns());
    for (std::size_t i = 0; i < distinct.size() && kept.size() < kMostModes; ++i) {
      if (std::ranges::any_of(kept, [&](std::size_t heavier) { return visits[heavier][i] >= kFewestVisits; }))
        continue;
      kept.push_back(i);
      modes.means.push_back(means[distinct[i]]);
      modes.log_shares.push_back(shares[distinct[i]]);
    }
    return landscape_.bounds_by_means() ? masses : std::vector<Height>{};
  }

  /// The larger of the sum over distinct points and the best mean-field bound.
  std::vector<double> floors(std::span<const Height> distinct, std::span<const Height> bounds) const {
    std::map<double, double> by_length;
    std::vector<double> floors;
    for (std::size_t row = 0; row < examples_.rows(); ++row) {
      const double length = length_of(examples_, row);
      const auto [floor, is_new] = by_length.try_emplace(length);
      if (is_new) {
        floor->second = log_sum(distinct, length);
        for (const Height& bound : bounds) floor->second = std::max(floor->second, bound.at(length));
      }
      floors.push_back(floor->second);
    }
    return floors;
  }

  const Landscape& landscape_;
  const Examples& examples_;
  Evaluation& evaluation_;
  double typical_;
  double longest_ = 0;
  Population visited_;
  Population peaks_;
  /// How many sets of streams have been made, and the last of them.
  std::size_t draws_ = 0;
  std::vector<Stream> streams_;
};

}  // namespace

Modes search_modes(const Landscape& landscape, const Examples& examples, std::size_t starts,
                   Evaluation& evaluation) {
  return Search(landscape, examples, evaluation).run(starts);
}

void climb(Walkers& walkers, std::span<const double> lengths, std::size_t sweeps) {
  constexpr double kFrozen = 100;
  for (std::size_t sweep = 0; sweep < sweeps; ++sweep) walkers.sweep(nullptr, kFrozen, lengths);
}

double log_sum(std::span<const Height> heights, double length) {
  LogSum sum;
  for (const Height& height : heights) sum.add(height.at(length));
  return sum.value();
}

std::size_t typical_example(const Examples& examples) {
  std::vector<std::pair<double, std::size_t>> lengths;
  for (std::size_t row = 0; row < examples.rows(); ++row) lengths.emplace_back(length_of(examples, row), row);
  std::ranges::nth_element(lengths, lengths.begin() + lengths.size() / 2);
  return lengths[lengths.size() / 2].second;
}

}  // namespace schatten
