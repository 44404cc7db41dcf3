#pragma once

// Text for people. Results go to standard output; progress, notes and warnings to standard error.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <schatten/system/listener.hpp>
#include <schatten/system/text.hpp>

namespace schatten {

/// One line on standard error, in place of the progress line if one is showing.
void note(std::string_view message);
void warn(std::string_view message);

/// A line that is redrawn in place on a terminal. Elsewhere it is a plain line, now and then.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  /// Whether it is time to show() again.
  bool due() const { return std::chrono::steady_clock::now() >= next_; }
  void show(std::string_view text);

 private:
  std::chrono::steady_clock::time_point next_;
};

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  void restart() { start_ = Clock::now(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Follows work through its stages, to tell its rate and the time left in the present one.
class Pace {
 public:
  void observe(const std::string& stage, double fraction, std::uint64_t updates = 0);
  /// "training 45%, 92 updates/s, 20 s left"
  std::string text() const;

 private:
  struct Point {
    double fraction = 0;
    std::uint64_t updates = 0;
  };

  std::string stage_;
  Point first_;
  Point last_;
  Stopwatch since_first_;
};

/// The listener that writes to standard error.
Listener& console();

/// "ais, -197.20 so far", or the name alone.
std::string with_figure_so_far(const std::string& name, std::optional<double> figure);
/// "4.2 s", "3 min 05 s", "2 h 10 min".
std::string duration_text(double seconds);

/// Columns aligned under the first row. `alignment` has 'l' or 'r' for each. A column that is empty below its
/// heading is left out.
std::string table_text(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);

}  // namespace schatten
