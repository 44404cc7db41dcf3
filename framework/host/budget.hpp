#pragma once

#include <string>

namespace schatten {

/// How long to train.
struct Budget {
  /// "updates", "epochs" or "seconds".
  std::string unit = "updates";
  double amount = 1000;
};

}  // namespace schatten
