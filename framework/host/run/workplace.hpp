#pragma once

#include <cstdint>
#include <string>

#include <schatten/host/console.hpp>

namespace schatten {

class Registry;

/// Hears how a task is going. It may be called from any thread.
class Listener {
 public:
  virtual ~Listener() = default;
  /// How much of a stage is done, and, in training, the updates made so far.
  virtual void progress(const std::string& stage, double fraction, std::uint64_t updates) = 0;
  virtual void warn(const std::string& message) = 0;
};

/// What every part of a task needs.
struct Workplace {
  const Registry& registry;
  Listener& listener;
  double checkpoint_seconds;
};

}  // namespace schatten
