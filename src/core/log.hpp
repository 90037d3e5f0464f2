// The log of --verbose.
#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>

namespace assay {

struct Log {
  bool enabled = false;

  /// Writes one line to standard error, with the time in UTC. The pid keeps ranks apart.
  template <class... Args>
  void operator()(fmt::format_string<Args...> format, Args&&... args) const {
    if (!enabled) return;
    write(fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  static void write(const std::string& message);
};

}  // namespace assay
