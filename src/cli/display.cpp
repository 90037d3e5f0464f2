#include "cli/display.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "cli/output_file.hpp"
#include "core/clock.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "host/machine.hpp"
#include "report/text_parts.hpp"

namespace assay::cli {
namespace {

/// Between the lines about one long case, where they cannot be redrawn.
constexpr double kLogSeconds = 5;

struct ScreenSize {
  std::size_t columns = kLineWidth, rows = 24;
};

/// A serial console, and some containers, give a size of 0.
ScreenSize screen_size(int fd) {
  constexpr unsigned short kLeastColumns = 20;
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) return {};
  return {std::max(size.ws_col, kLeastColumns), size.ws_row};
}

/// A file or a pipe gets one line for each record, however long, so that it can be searched.
void write_record(int fd, const std::string& line) {
  write_all(fd, isatty(fd) != 0 ? fold_lines(line, screen_size(fd).columns) : line);
}

/// Lines that have scrolled off the screen cannot be redrawn, and the cursor takes one more.
std::string cut_to_screen(std::string_view text, const ScreenSize& screen) {
  std::size_t end = 0;
  for (std::size_t lines = 1; lines < screen.rows && end < text.size(); ++lines)
    end = text.find('\n', end) + 1;
  return std::string(text.substr(0, end));
}

std::string progress_line(const Progress& progress) {
  std::string line = printable(fmt::format("[{}/{}] {}: {}", progress.done + 1, progress.total,
                                           progress.device, progress.activity));
  if (!progress.stage.empty()) line += ", " + printable(progress.stage);
  if (progress.seconds_left)
    line += fmt::format(", about {} left", format_clock(*progress.seconds_left));
  return line + "\n";
}

}  // namespace

// Open MPI gives its ranks a terminal, wherever its own output goes.
bool is_live(int fd) {
  return isatty(fd) != 0 && variable("TERM") != "dumb" && variable("OMPI_COMM_WORLD_SIZE").empty();
}

bool wants_color(int fd) { return is_live(fd) && variable("NO_COLOR").empty(); }

void complain(const std::string& message) {
  write_record(STDERR_FILENO, "assay: " + printable(message) + "\n");
}

void Display::progress(const Progress& progress) {
  progress_ = progress;
  if (live_) return redraw();
  const bool is_new =
      std::exchange(announced_[progress.device], progress.done + 1) != progress.done + 1;
  if (is_new || (!progress.stage.empty() && now_seconds() - logged_at_ >= kLogSeconds)) {
    write_record(STDERR_FILENO, progress_line(progress));
    logged_at_ = now_seconds();
  }
}

void Display::interval(const Result& result, const Interval& interval) {
  if (live_table_) {
    table_.add(result, interval);
    return redraw();
  }
  draw("");
  write_record(lines_fd_, interval_line(result, interval));
}

void Display::alarm(const Finding& finding) {
  Notice notice = notice_of(finding);
  notice.where = finding.device.value_or(finding.host);
  draw("");
  write_all(STDERR_FILENO, notice_text(notice, wants_color(STDERR_FILENO)));
}

void Display::warn(const std::string& message) {
  draw("");
  complain(message);
}

void Display::redraw() {
  const ScreenSize screen = screen_size(STDERR_FILENO);
  const std::string status = progress_ ? fold_lines(progress_line(*progress_), screen.columns) : "";
  const auto others = static_cast<std::size_t>(std::ranges::count(status, '\n')) + 1;
  const std::string table = table_.text(screen.columns, screen.rows - std::min(screen.rows, others),
                                        wants_color(STDERR_FILENO));
  draw(cut_to_screen(table + status, screen));
}

void Display::draw(const std::string& text) {
  if (text == drawn_) return;
  const auto lines = std::count(drawn_.begin(), drawn_.end(), '\n');
  // Long lines are cut off, not wrapped, so that the line count stays correct.
  write_all(STDERR_FILENO, fmt::format("\r{}\x1b[J\x1b[?7l{}\x1b[?7h",
                                       lines > 0 ? fmt::format("\x1b[{}A", lines) : "", text));
  drawn_ = text;
}

}  // namespace assay::cli
