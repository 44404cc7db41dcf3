// A path must not refer to the capability that gave it.

#include "suite.hpp"

namespace schatten::checks {
namespace {

using Paths = std::vector<std::unique_ptr<Path>>;

Paths paths_of(const GibbsChains& gibbs, const Toy& toy) {
  Paths paths;
  paths.push_back(gibbs.clamped());
  if (!toy.model->normalized()) paths.push_back(gibbs.free(toy.data.summary()));
  return paths;
}

Paths paths_of(const Annealing& annealing, const Toy& toy) {
  Paths paths = annealing.free(toy.data.summary());
  paths.push_back(annealing.clamped());
  return paths;
}

/// The log weights of one short run along each path.
arma::vec short_runs(const Paths& paths, const Toy& toy) {
  const Examples& examples = toy.oracle.examples();
  const std::vector<double> start(examples.rows(), 0.5);
  const std::vector<double> end(examples.rows(), 1);
  arma::vec all;
  for (const auto& path : paths) {
    const auto chains = path->chains(States::clamped(examples, toy.model->layers().size()),
                                     Stream(1, "lifetimes").successive(examples.rows()));
    std::vector<double> logs(examples.rows(), path->log_base(examples, 0));
    chains->sweep(start, Order::forward);
    chains->add_log_ratio(start, end, logs);
    all = arma::join_cols(all, arma::vec(logs));
  }
  return all;
}

/// The allocator gives a new capability the place of the one just destroyed. So a path that refers to its
/// capability finds that of other parameters there, and gives other figures rather than crash.
template <class C>
bool check_paths_of(const Toy& toy) {
  const Point point(toy, 1, 1, 1);
  const Point other(toy, 1, 1, 2);
  std::unique_ptr<Capability> capability = point.bound->offer(C::kName);
  if (!capability) return false;
  const Paths paths = paths_of(static_cast<const C&>(*capability), toy);
  const arma::vec before = short_runs(paths, toy);
  capability.reset();
  // The allocator hands out other freed blocks first, so it takes several to be sure of the same place.
  std::vector<std::unique_ptr<Capability>> successors(32);
  for (auto& successor : successors) successor = other.bound->offer(C::kName);
  if (!same_bits(before, short_runs(paths, toy))) {
    throw Error(
        "a path of its \"{}\" changes once that capability is destroyed; let it refer to the bound model, or "
        "keep copies",
        C::kName);
  }
  return true;
}

}  // namespace

std::string check_lifetimes(const Toy& toy) {
  const bool has_chains = check_paths_of<GibbsChains>(toy);
  if (!check_paths_of<Annealing>(toy) && !has_chains) throw NotApplicable("it offers no path of its own");
  return "its paths outlive their capabilities";
}

}  // namespace schatten::checks
