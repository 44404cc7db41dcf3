#include <schatten/data/readers/limits.hpp>

#include <fmt/ranges.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include <schatten/core/errors.hpp>

namespace schatten::readers {
namespace {

double usable_memory() {
  double bytes = 1.0 * ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA, RLIMIT_RSS}) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) == 0) bytes = std::min<double>(bytes, limit.rlim_cur);
  }
  if (double group = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> group) bytes = std::min(bytes, group);
  return bytes;
}

}  // namespace

void require_size(std::uint64_t rows, std::uint64_t columns) {
  if (rows > kMostRows) throw InputError("{} rows are more than the limit of {}", rows, kMostRows);
  if (columns > kMostColumns)
    throw InputError("{} columns are more than the limit of {}", columns, kMostColumns);
}

void require_memory(double bytes) {
  static const double usable = usable_memory();
  if (bytes > usable) {
    throw InputError(
        "it needs {:.3g} GB of memory and there are {:.3g} GB; use a part of it, or a larger machine",
        bytes / 1e9, usable / 1e9);
  }
}

std::size_t element_count(std::span<const std::size_t> shape) {
  if (shape.size() > kMostAxes)
    throw InputError("{} axes are more than the limit of {}", shape.size(), kMostAxes);
  double bound = 1;
  std::size_t count = 1;
  for (const std::size_t size : shape) {
    bound *= std::max<std::size_t>(size, 1);
    count *= size;
  }
  if (bound > 0x1p53) {
    throw InputError("the header promises {} values, more than any file holds; it is corrupt",
                     shape_text(shape));
  }
  return count;
}

std::string shape_text(std::span<const std::size_t> shape) {
  return shape.empty() ? "1" : fmt::format("{}", fmt::join(shape, " x "));
}

}  // namespace schatten::readers
