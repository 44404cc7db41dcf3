#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace schatten {

/// A child process, started by exec: after a bare fork, the thread pool would have one thread.
class Process {
 public:
  struct Request {
    /// A name without a slash is looked up in PATH.
    std::string program;
    /// Its own name first.
    std::vector<std::string> arguments;
    /// What it reads from standard input.
    std::string input;
    /// If set, its standard output and error are appended here, and the channel is its descriptor kChannel.
    /// Otherwise they are the channel.
    std::filesystem::path log;
    /// Each NAME=VALUE, in place of this process's own.
    std::vector<std::string> environment;
    /// If set, it inherits no variable whose name starts with this.
    std::string withheld{};
  };
  static constexpr int kChannel = 3;

  explicit Process(const Request& request);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Kills it if it has not been waited for.
  ~Process();

  /// For poll().
  int channel() const { return channel_; }
  /// Waits for more from the channel, and appends it. False once it is closed.
  bool read(std::string& text) const;
  void signal(int signal) const;
  /// The status, as waitpid() gives it.
  int wait();

 private:
  pid_t id_ = 0;
  int channel_ = -1;
};

/// Runs a program to its end and returns what it printed. Throws Error, with that text, if it fails.
std::string output_of(const std::string& program, std::vector<std::string> arguments,
                      std::string withheld = {});

}  // namespace schatten
