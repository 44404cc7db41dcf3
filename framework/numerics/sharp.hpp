#pragma once

#include <armadillo>
#include <cstddef>
#include <string_view>

#include <schatten/numerics/norm.hpp>

namespace schatten {

/// "l2", "linf", "spectral" or "row".
std::string_view name_of(Norm norm);

/// Sets `result` to scale * g#, where g# maximises <g, x> - |x|^2 / 2, and returns g's dual norm d:
///
///     l2        g
///     linf      d sign(g)
///     spectral  d U V', over the singular values above 1e-12 of the largest
///     row       d sign(g) at each row's largest entry (the first, in a tie)
///
/// If g is not finite, nor are the result and d. `result` is another matrix than g.
double sharp(Norm norm, const arma::mat& g, arma::mat& result, double scale = 1);

/// The spectral sharp in float, on all threads, with the same bits at any thread count.
/// The dual norm is within 1%, and U V' has a spectral norm below 1.1. A singular pair is within 1% if its
/// value is above 1e-2 of g's Frobenius norm, and within 10% above 1e-3; below that, pairs fade out.
double fast_spectral_sharp(const arma::mat& g, arma::mat& result, double scale = 1);

/// Whether a matrix is large enough for approximations in float to repay their error.
inline bool is_large(std::size_t rows, std::size_t columns) { return rows * columns >= 4096; }

}  // namespace schatten
