#pragma once

// Text for people. Results go to standard output; progress, notes and warnings to standard error.

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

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

/// "4.2 s", "3 min 05 s", "2 h 10 min".
std::string duration_text(double seconds);
/// "1 run", "3 runs".
std::string count_text(std::size_t count, std::string_view noun);

/// Columns aligned under the first row. `alignment` has 'l' or 'r' for each. A column that is empty below its
/// heading is left out.
std::string table_text(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);

}  // namespace schatten
