#pragma once

#include <schatten/core/capabilities.hpp>
#include <schatten/layers/tables.hpp>

/// The posterior of a network with directed links, by flips of single units.
namespace schatten::layers {

/// Where Z = 1 the path is f = p(h) p(v | h)^t, from the prior. Under an undirected top, whose prior cannot
/// be drawn from, it is f = exp(-t E), from fair coins; or, if `warm`, for sampling only, from a bottom-up
/// pass.
std::unique_ptr<Path> belief_path(const Tables& tables, bool warm);

std::unique_ptr<MeanField> belief_mean_field(const Tables& tables);

}  // namespace schatten::layers
