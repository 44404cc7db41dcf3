#include <schatten/host/interrupt.hpp>

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace schatten {
namespace {

std::atomic<int> noted_signal{0};
std::atomic<int> noted_sigints{0};

}  // namespace

void exit_on_interrupt() {
  for (const int signal : {SIGINT, SIGTERM})
    std::signal(signal, [](int caught) { std::_Exit(128 + caught); });
}

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int signal) {
    noted_signal = signal;
    noted_sigints += signal == SIGINT ? 1 : 0;
  };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    sigaction(signal, nullptr, &before);
    if (signal != SIGHUP || before.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

int pending_interrupt() { return noted_signal; }

int keyboard_interrupts() { return noted_sigints; }

void throw_if_interrupted() {
  if (const int signal = pending_interrupt()) throw Interrupted(signal);
}

}  // namespace schatten
