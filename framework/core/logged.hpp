#pragma once

#include <map>
#include <string>

namespace schatten {

/// Numbers that a plugin wants recorded as training goes. They are asked for at each point of the learning
/// curve, and reach metrics.jsonl and the report as PLUGIN.NAME.
using LoggedNumbers = std::map<std::string, double>;

}  // namespace schatten
