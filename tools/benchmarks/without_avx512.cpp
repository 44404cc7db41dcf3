// Preloaded into the program, it makes the kernels choose as they would on a processor with only AVX2.

#include <hwy/targets.h>

namespace {

[[gnu::constructor]] void disable() { hwy::DisableTargets(HWY_AVX2 - 1); }

}  // namespace
