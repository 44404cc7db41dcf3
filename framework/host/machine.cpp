#include <schatten/host/machine.hpp>

#include <dlfcn.h>
#include <malloc.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>

#include <schatten/data/files.hpp>
#include <schatten/host/registry.hpp>
#include <schatten/host/version.hpp>
#include <schatten/numerics/parallel.hpp>

namespace schatten {

std::string cpu_name() {
  std::ifstream information("/proc/cpuinfo");
  for (std::string line; std::getline(information, line);) {
    const std::size_t colon = line.find(": ");
    if (colon == std::string::npos) continue;
    if (line.starts_with("model name")) return line.substr(colon + 2);
    if (line.starts_with("CPU part")) return "Arm part " + line.substr(colon + 2);
  }
  return "unknown";
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::size_t available_cores() {
  cpu_set_t allowed;
  double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                     : sysconf(_SC_NPROCESSORS_ONLN);
  double quota = 0;
  double period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)
    cores = std::min(cores, std::ceil(quota / period));
  return std::max(cores, 1.0);
}

void check_fits_in_memory(double bytes, std::string_view what, std::string_view fix) {
  if (bytes <= available_memory()) return;
  throw InputError("{} needs about {:.1f} GB of memory, and this machine has {:.1f} GB; {}", what,
                   bytes / 1e9, available_memory() / 1e9, fix);
}

void keep_freed_memory() {
  constexpr int kLargestAllowed = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kLargestAllowed);
  mallopt(M_TRIM_THRESHOLD, 4 * kLargestAllowed);
}

Software running_software() {
  Dl_info core{};
  if (dladdr(reinterpret_cast<void*>(&set_threads), &core) == 0) throw Error("cannot find the core library");
  const std::string number(version());
  return {.program = {program_file().string(), "", number},
          .core = {std::filesystem::weakly_canonical(core.dli_fname).string(),
                   checksum_of_file(core.dli_fname), number},
          .host = {host_library_file().string(), checksum_of_file(host_library_file()), number}};
}

}  // namespace schatten
