// Preloaded, it gives each of Hydra's ranks a host name of its own: n0, n1 and so on.
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's is reserved.
int uname(utsname* system) noexcept {
  const long result = syscall(SYS_uname, system);
  if (const char* rank = std::getenv("PMI_RANK"))
    std::snprintf(system->nodename, sizeof system->nodename, "n%s", rank);
  return static_cast<int>(result);
}
