#pragma once

#include <schatten/core/errors.hpp>

namespace schatten {

/// The work was stopped by a signal, with everything saved.
class Interrupted : public Error {
 public:
  explicit Interrupted(int signal, std::string_view message = "interrupted")
      : Error("{}", message), signal_(signal) {}
  int exit_status() const { return 128 + signal_; }

 private:
  int signal_;
};

/// Until catch_interrupts(), SIGINT and SIGTERM end the program at once, with the status 128 + signal.
void exit_on_interrupt();
/// From now on SIGINT, SIGTERM and SIGHUP are only noted. Under nohup, SIGHUP stays ignored.
void catch_interrupts();
/// The signal that was noted, or 0.
int pending_interrupt();
/// How many SIGINTs were noted.
int keyboard_interrupts();
void throw_if_interrupted();

}  // namespace schatten
