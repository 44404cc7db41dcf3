#pragma once

// Include before Highway. The kernels keep vectors in structs and arrays, which sizeless vectors do not
// allow; SSSE3 would add a build of every kernel for processors that predate 2008.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
