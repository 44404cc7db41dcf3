#pragma once

#include <doctest/doctest.h>

#include <schatten/numerics/simd_targets.hpp>

#include <hwy/targets.h>

#include <string>

namespace schatten::testing {

/// Runs the test once for each SIMD target that is both built and supported here.
template <class Test>
void on_every_simd_target(const Test& test) {
  struct Restore {
    ~Restore() { hwy::SetSupportedTargetsForTest(0); }
  } restore;
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    const std::string target_name = hwy::TargetName(target);
    CAPTURE(target_name);
    test();
  }
}

}  // namespace schatten::testing
