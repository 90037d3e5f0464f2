// A user's OpenMP program: spin cpu|wall SECONDS [SLEEPERS]
// Each thread computes until it has had that much CPU time, or for that long. The sleepers are
// threads that do nothing. It prints the CPU time that it got.
#include <unistd.h>

#include <cstdio>
#include <ctime>
#include <string>
#include <thread>
#include <vector>

namespace {

double seconds_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  if (words.size() < 3) return 2;
  const clockid_t clock = words[1] == "cpu" ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
  const double seconds = std::stod(words[2]);
  for (int i = words.size() > 3 ? std::stoi(words[3]) : 0; i > 0; --i) std::thread(pause).detach();
#pragma omp parallel
  for (const double end = seconds_on(clock) + seconds; seconds_on(clock) < end;) continue;
  std::printf("%.6f\n", seconds_on(CLOCK_PROCESS_CPUTIME_ID));
  return 0;
}
