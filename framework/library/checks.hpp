#pragma once

#include <schatten/schatten.hpp>

namespace schatten {

/// Throws InputError unless the examples are sound, and are of these units and, if it is given, this width.
void check_examples(const Examples& examples, Units units, std::optional<std::size_t> columns = {});
void check_examples(const Examples& examples, const StoredModel& model);

/// Tells the listener when the work ends, however it does.
class BusyScope {
 public:
  explicit BusyScope(Listener& listener) : listener_(listener) {}
  BusyScope(const BusyScope&) = delete;
  BusyScope& operator=(const BusyScope&) = delete;
  ~BusyScope() { listener_.idle(); }

 private:
  Listener& listener_;
};

}  // namespace schatten
