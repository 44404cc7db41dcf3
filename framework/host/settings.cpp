#include <schatten/host/settings.hpp>

#include <nlohmann/json.hpp>

#include <schatten/core/errors.hpp>

namespace schatten {
namespace {

/// JSON, or else a bare string. What opens with a bracket is meant as JSON, and its mistakes are reported.
Json value_of(const std::string& text, const std::string& setting) {
  if (text.starts_with('{') || text.starts_with('[')) return parse_json(text, "--set " + setting);
  return Json::accept(text) ? Json::parse(text) : Json(text);
}

}  // namespace

std::map<std::string, OptionValues> group_settings(const std::vector<std::string>& settings,
                                                   const std::vector<std::string>& groups) {
  std::map<std::string, OptionValues> grouped;
  for (const std::string& group : groups) grouped[group];
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    const std::size_t dot = setting.find('.');
    if (equals == std::string::npos || dot > equals) {
      throw InputError("--set {}: expected GROUP.KEY=VALUE; for the group, {}", setting,
                       suggestion("", groups));
    }
    const std::string group = setting.substr(0, dot);
    if (!grouped.contains(group)) {
      throw InputError("--set {}: unknown group \"{}\"; {}", setting, group, suggestion(group, groups));
    }
    const auto value = option_value_of(value_of(setting.substr(equals + 1), setting));
    if (!value)
      throw InputError("--set {}: expected a number, a word, true, false or a list of integers", setting);
    grouped[group][setting.substr(dot + 1, equals - dot - 1)] = *value;
  }
  return grouped;
}

}  // namespace schatten
