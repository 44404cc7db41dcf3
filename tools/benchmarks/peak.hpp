#pragma once

namespace schatten::bench {

/// Runs fused multiply-adds on registers alone, and returns how many floating-point operations that was.
double burn_operations();

}  // namespace schatten::bench
