#pragma once

#include <vector>

#include "command.hpp"

namespace schatten::cli {

Command data_command();
Command plugins_command();

/// In the order of the help.
inline std::vector<Command> commands() {
  return {
      data_command(),     //
      plugins_command(),  //
  };
}

}  // namespace schatten::cli
