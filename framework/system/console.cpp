#include <schatten/system/console.hpp>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <mutex>

namespace schatten {
namespace {

using namespace std::chrono_literals;

std::mutex console_mutex;
bool progress_showing = false;

bool on_terminal() {
  static const bool terminal = isatty(STDERR_FILENO) != 0;
  return terminal;
}

void write_over_progress(std::string_view text, bool is_progress) {
  const std::scoped_lock lock(console_mutex);
  const std::string all = fmt::format("{}{}", progress_showing ? "\r\x1b[K" : "", text);
  // That nobody reads the messages any more is no reason to end the work.
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const timespec at_once{};
  if (std::fwrite(all.data(), 1, all.size(), stderr) < all.size())
    sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  progress_showing = is_progress;
}

std::size_t width_of(std::string_view text) { return code_points(printable(text)).size(); }

std::string cut_to_terminal(std::string_view text) {
  winsize size{};
  const std::size_t columns =
      ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
  return to_utf8(code_points(text).substr(0, columns - 1));
}

std::chrono::steady_clock::time_point next_showing() {
  return std::chrono::steady_clock::now() + (on_terminal() ? 200ms : 15000ms);
}

}  // namespace

void note(std::string_view message) { write_over_progress(printable(message, U"\n") + '\n', false); }
void warn(std::string_view message) { note(fmt::format("warning: {}", printable(message))); }

ProgressLine::ProgressLine() : next_(next_showing()) {}
ProgressLine::~ProgressLine() { write_over_progress("", false); }

void ProgressLine::show(std::string_view text) {
  next_ = next_showing();
  if (on_terminal()) {
    write_over_progress(cut_to_terminal(printable(text)), true);
  } else {
    note(printable(text));
  }
}

void Pace::observe(const std::string& stage, double fraction, std::uint64_t updates) {
  last_ = {fraction, updates};
  if (stage == stage_ && fraction >= first_.fraction) return;
  stage_ = stage;
  first_ = last_;
  since_first_.restart();
}

std::string Pace::text() const {
  std::string text = fmt::format("{} {:.0f}%", stage_, 100 * last_.fraction);
  const double seconds = since_first_.seconds();
  if (last_.updates > first_.updates) {
    const double rate = (last_.updates - first_.updates) / seconds;
    text += fmt::format(", {:.{}f} updates/s", rate, rate < 10 ? 1 : 0);
  }
  const double done = last_.fraction - first_.fraction;
  return done > 0 ? fmt::format("{}, {} left", text, duration_text(seconds * (1 - last_.fraction) / done))
                  : text;
}

Listener& console() {
  class Console final : public Listener {
   public:
    void progress(const std::string& stage, double fraction, std::uint64_t updates) override {
      const std::scoped_lock lock(mutex_);
      pace_.observe(stage, fraction, updates);
      if (line().due()) line().show(pace_.text());
    }
    void status(const std::string& text) override {
      const std::scoped_lock lock(mutex_);
      if (line().due()) line().show(text);
    }
    void idle() override {
      const std::scoped_lock lock(mutex_);
      line_.reset();
    }
    void note(const std::string& message) override { schatten::note(message); }
    void warn(const std::string& message) override { schatten::warn(message); }

   private:
    ProgressLine& line() { return line_ ? *line_ : line_.emplace(); }

    std::mutex mutex_;
    std::optional<ProgressLine> line_;
    Pace pace_;
  };
  static Console instance;
  return instance;
}

std::string with_figure_so_far(const std::string& name, std::optional<double> figure) {
  return figure ? fmt::format("{}, {:.2f} so far", name, *figure) : name;
}

std::string duration_text(double seconds) {
  const auto whole = std::llround(seconds);
  if (seconds < 10) return fmt::format("{:.1f} s", seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string table_text(const std::vector<std::vector<std::string>>& rows, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (std::size_t row = rows.size(); row-- > 0;) {
    for (std::size_t column = 0; column < rows[row].size(); ++column) {
      if (row > 0 || widths.at(column) > 0)
        widths.at(column) = std::max(widths.at(column), width_of(rows[row][column]));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (widths[column] == 0) continue;
      const std::string cell = printable(row[column]);
      const std::string padding(widths[column] - width_of(cell), ' ');
      line += alignment[column] == 'r' ? padding + cell : cell + padding;
      line += "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace schatten
