#pragma once

#include <cmath>
#include <string>

namespace schatten {

/// How long to train.
struct Budget {
  /// So many updates as suit the data and the model.
  static constexpr double kAutomatic = INFINITY;

  /// "updates", "epochs" or "seconds".
  std::string unit = "updates";
  double amount = kAutomatic;
};

}  // namespace schatten
