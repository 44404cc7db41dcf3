#pragma once

#include <vector>

#include "command.hpp"

namespace schatten::cli {

Command plugins_command();

/// In the order of the help.
inline std::vector<Command> commands() {
  return {
      plugins_command(),  //
  };
}

}  // namespace schatten::cli
