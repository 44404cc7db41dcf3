#pragma once

#include <limits>

#include <schatten/system/listener.hpp>

namespace schatten {

class Registry;

/// What every part of a run needs.
struct RunContext {
  const Registry& registry;
  Listener& listener;
  StopToken stop;
  double checkpoint_seconds = std::numeric_limits<double>::infinity();
};

}  // namespace schatten
