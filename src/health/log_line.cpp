#include "health/log_line.hpp"

#include <array>
#include <chrono>

#include "core/text.hpp"
#include "health/scan.hpp"

namespace assay::health {
namespace {

using Clock = Stamp::Clock;

/// A file's name, a date and a host's name all fit in this.
constexpr std::size_t kLongestPrefix = 160;

/// Where the first "hh:mm:ss" starts.
std::optional<std::size_t> find_time_of_day(std::string_view text) {
  for (std::size_t at = text.find(':', 2); at != std::string_view::npos;
       at = text.find(':', at + 1)) {
    if (has_shape(text.substr(at - 2), "99:99:99")) return at - 2;
  }
  return std::nullopt;
}

/// "6,3964,206764307,-;message"
std::optional<LogLine> as_kmsg_record(std::string_view line) {
  if (!take_number(line) || !take(line, ",")) return std::nullopt;
  const auto record = take_number(line);
  if (!record || !take(line, ",")) return std::nullopt;
  const std::string_view start = line;
  if (!take_number(line)) return std::nullopt;
  const Stamp stamp{Clock::kMicroseconds, start.substr(0, start.size() - line.size())};
  const bool has_flag = line.size() > 2 && line[0] == ',' && has("-c+", line.substr(1, 1));
  if (!(has_flag || line.starts_with(';')) || !take_through(line, ";")) return std::nullopt;
  return LogLine{true, stamp, line, record};
}

/// "[  12.345678] ", "[Sun Feb 23 16:24:18 2025] ", and the two forms of `dmesg -H`.
std::optional<Stamp> take_bracketed_stamp(std::string_view& text) {
  const std::size_t end = text.starts_with('[') ? text.substr(0, 64).find(']') : 0;
  if (end == 0 || end == std::string_view::npos) return std::nullopt;
  std::string_view inside = text.substr(1, end - 1);
  take_blanks(inside);
  const auto ends_like = [&](std::string_view shape) {
    return inside.size() > shape.size() &&
           has_shape(inside.substr(inside.size() - shape.size()), shape);
  };
  std::string_view rest = inside;
  const bool relative = take(rest, "+");
  Stamp stamp;
  if (take_number(rest) && take(rest, ".") && take_number(rest)) {
    if (!relative) stamp = {Clock::kSeconds, inside};
  } else if (ends_like("99:99:99 9999") || (ends_like("9 99:99") && !is_digit(inside[0]))) {
    stamp = {Clock::kCalendar, inside};
  } else {
    return std::nullopt;
  }
  text.remove_prefix(end + 1);
  // With CONFIG_PRINTK_CALLER, "[  T123]" follows.
  if (text.starts_with('[')) take_through(text, "]");
  take_blanks(text);
  return stamp;
}

/// "TIME HOST kernel: message". A line of another program has its own name before the first ": ".
std::optional<LogLine> as_syslog_line(std::string_view line) {
  constexpr std::string_view kTag = "kernel: ";
  const std::size_t tag = line.substr(0, kLongestPrefix).find(kTag);
  if (tag == std::string_view::npos || (tag > 0 && line[tag - 1] != ' ')) return std::nullopt;
  std::string_view prefix = trim(line.substr(0, tag));
  if (has(prefix.substr(find_time_of_day(prefix).value_or(0)), ": ") || prefix.ends_with(':'))
    return std::nullopt;
  LogLine parsed{true, {}, line.substr(tag + kTag.size())};
  take_blanks(parsed.message);
  const auto inner = take_bracketed_stamp(parsed.message);
  if (const auto outer = take_bracketed_stamp(prefix)) {
    parsed.stamp = *outer;
  } else if (const auto time = find_time_of_day(prefix)) {
    parsed.stamp = {Clock::kCalendar, prefix.substr(0, prefix.find(' ', *time))};
  } else if (inner) {
    parsed.stamp = *inner;
  }
  return parsed;
}

/// The stamp may follow a level (`dmesg -x` or `-r`), a host's name (pdsh) or a quote mark.
std::optional<LogLine> as_dmesg_line(std::string_view line) {
  const std::string_view head = line.substr(0, kLongestPrefix);
  const std::size_t bracket = head.find('[');
  const auto time = find_time_of_day(head.substr(0, bracket));
  if (!time) {
    if (bracket == std::string_view::npos) return std::nullopt;
    line.remove_prefix(bracket);
    const auto stamp = take_bracketed_stamp(line);
    return stamp ? std::optional(LogLine{true, *stamp, line}) : std::nullopt;
  }
  constexpr std::string_view kIso = "9999-99-99T99:99:99,999999";
  const std::size_t date = kIso.find('T') + 1;
  if (*time < date || !has_shape(line.substr(*time - date), kIso)) return std::nullopt;
  line.remove_prefix(*time - date);
  const Stamp stamp{Clock::kCalendar, line.substr(0, line.find(' '))};
  return LogLine{true, stamp, trim(line.substr(stamp.text.size()))};
}

std::optional<std::chrono::year_month_day> date_in(std::string_view before,
                                                   std::string_view after) {
  constexpr auto kMonths = std::to_array<std::string_view>(
      {"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"});
  const auto number = [](std::string_view text) {
    return static_cast<int>(take_number(text).value_or(0) % 10000);
  };
  if (before.size() >= 11 && has_shape(before.substr(before.size() - 11), "9999-99-99")) {
    before = before.substr(before.size() - 11);
    return std::chrono::year(number(before)) / number(before.substr(5)) / number(before.substr(8));
  }
  for (std::size_t month = 0; month < kMonths.size(); ++month) {
    if (!take_through(before, kMonths[month])) continue;
    const int year = has_shape(after, " 9999") ? number(after.substr(1)) : 1972;
    return std::chrono::year(year) / static_cast<int>(month + 1) / number(trim(before));
  }
  return std::nullopt;
}

std::optional<double> calendar_seconds(std::string_view text) {
  const auto time = find_time_of_day(text);
  if (!time) return std::nullopt;
  const auto date = date_in(text.substr(0, *time), text.substr(*time + 8));
  if (!date || !date->ok()) return std::nullopt;
  auto seconds = static_cast<double>(std::chrono::sys_days(*date).time_since_epoch().count());
  for (const auto& [offset, base] : {std::pair{0, 24}, {3, 60}, {6, 60}})
    seconds = seconds * base + 10 * (text[*time + offset] - '0') + (text[*time + offset + 1] - '0');
  return seconds;
}

}  // namespace

LogLine parse_log_line(std::string_view line) {
  take_blanks(line);
  for (const auto form : {as_kmsg_record, as_syslog_line, as_dmesg_line}) {
    if (const auto parsed = form(line)) return *parsed;
  }
  return {false, {}, line};
}

std::optional<double> seconds_of(const Stamp& stamp) {
  if (stamp.clock == Clock::kCalendar) return calendar_seconds(stamp.text);
  std::string_view text = stamp.text;
  const auto number = take_number(text);
  if (!number) return std::nullopt;
  return static_cast<double>(*number) * (stamp.clock == Clock::kMicroseconds ? 1e-6 : 1);
}

}  // namespace assay::health
