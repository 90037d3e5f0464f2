#include "core/log.hpp"

#include <unistd.h>

#include <cstdio>
#include <ctime>

#include "core/text.hpp"

namespace assay {

void Log::write(const std::string& message) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  const std::string line = fmt::format(
      "assay[{}] {:02}:{:02}:{:02}.{:03} {}\n", getpid(), now.tv_sec / 3600 % 24,
      now.tv_sec / 60 % 60, now.tv_sec % 60, now.tv_nsec / 1'000'000, printable(message));
  std::fputs(line.c_str(), stderr);
}

}  // namespace assay
