#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <schatten/data/memory.hpp>
#include <schatten/host/run/task.hpp>

namespace schatten {

/// The processor's model name.
std::string cpu_name();
std::string host_name();
/// The cores that this process may use.
std::size_t available_cores();
/// Throws InputError unless `bytes` fit in available_memory().
void check_fits_in_memory(double bytes, std::string_view what, std::string_view fix);

/// Every update allocates matrices of the same large sizes. Mapping them afresh would fault in each page
/// again.
void keep_freed_memory();

/// The program and its libraries, without any plugins.
Software running_software();

}  // namespace schatten
