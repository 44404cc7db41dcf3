#pragma once

namespace schatten {

enum class Norm {
  l2,        ///< Euclidean, or Frobenius
  linf,      ///< the largest absolute entry
  spectral,  ///< the largest singular value
  row,       ///< the largest l1 norm of a row
};

}  // namespace schatten
