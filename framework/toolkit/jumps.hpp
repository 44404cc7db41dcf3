#pragma once

#include <schatten/core/landscape.hpp>

namespace schatten {

/// Metropolis moves between modes. Each chain proposes hidden states x' from q, a mixture of independent
/// units around the batch's posteriors and the scouts' states, and takes them with probability
///     min(1, f(x') q(x) / (f(x) q(x'))),
/// where f has the visible units summed out. So chains share themselves among clusters as the model does.
/// Each of the `chains` makes so many tries. Returns the share of those that were accepted.
double jump(const BoundModel& bound, States& chains, const States& posterior, const States& scouts,
            std::size_t tries, std::uint64_t seed, std::uint64_t position);

}  // namespace schatten
