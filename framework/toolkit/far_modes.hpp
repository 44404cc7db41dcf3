#pragma once

#include <schatten/core/result.hpp>
#include <schatten/toolkit/mode_search.hpp>

namespace schatten {

/// The modes that have `shares` of Z, as visible states, and whether any example is near each. An example is
/// near if it lies at least half of the way from the examples' mean to the mode's, along the line between the
/// two.
HeavyModes describe_modes(const Landscape& landscape, const Modes& modes, std::span<const double> shares,
                          const Examples& examples);

}  // namespace schatten
