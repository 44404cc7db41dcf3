#include <schatten/data/memory.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace schatten {

double available_memory() {
  static const double bytes = [] {
    double least = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
    for (const char* file : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
      if (double limit = 0; std::ifstream(file) >> limit) least = std::min(least, limit);
    }
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA, RLIMIT_RSS}) {
      if (rlimit limit{}; getrlimit(resource, &limit) == 0) least = std::min<double>(least, limit.rlim_cur);
    }
    return least;
  }();
  return bytes;
}

}  // namespace schatten
