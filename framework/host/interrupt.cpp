#include <schatten/host/interrupt.hpp>

#include <atomic>
#include <csignal>

namespace schatten {
namespace {

std::atomic<int> noted_signal{0};

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { noted_signal = signal; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    sigaction(signal, nullptr, &before);
    if (signal != SIGHUP || before.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

int pending_interrupt() { return noted_signal; }

void throw_if_interrupted() {
  if (const int signal = pending_interrupt()) throw Interrupted(signal);
}

}  // namespace schatten
