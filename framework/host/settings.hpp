#pragma once

// The values of --set.

#include <map>
#include <string>
#include <vector>

#include <schatten/host/json.hpp>

namespace schatten {

/// For commands without a manifest: each GROUP.KEY=VALUE, with an entry for every one of `groups`.
std::map<std::string, OptionValues> group_settings(const std::vector<std::string>& settings,
                                                   const std::vector<std::string>& groups);

}  // namespace schatten
