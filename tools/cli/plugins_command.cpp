#include <schatten/host/console.hpp>
#include <schatten/host/registry.hpp>

#include "commands.hpp"

namespace schatten::cli {
namespace {

std::string origin_of(const LoadedPlugin& plugin) {
  return plugin.built_in() ? "built in" : plugin.file.string();
}

int run(const Arguments& arguments) {
  const Registry registry = arguments.registry();
  std::vector<std::vector<std::string>> rows{{"kind", "name", "origin", "summary"}};
  for (const LoadedPlugin& plugin : registry.plugins()) {
    rows.push_back({std::string(name_of(plugin.kind())), plugin.name(), origin_of(plugin),
                    plugin.description().summary});
  }
  fmt::print("{}", table_text(rows, "llll"));
  return 0;
}

}  // namespace

Command plugins_command() {
  return {.name = "plugins",
          .usage = "",
          .summary = "List the plugins",
          .details = "Plugins are found beside the program, then in --plugin-path and SCHATTEN_PLUGIN_PATH.",
          .fewest_operands = 0,
          .most_operands = 0,
          .flags = {plugin_path_flag()},
          .run = run};
}

}  // namespace schatten::cli
