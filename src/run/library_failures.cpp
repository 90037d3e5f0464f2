#include "run/library_failures.hpp"

#include <array>
#include <csignal>

#include "core/text.hpp"
#include "model/pytorch.hpp"
#include "run/supervisor.hpp"

namespace assay {

bool is_library_failure(const Assignment& assignment, const std::string& engine,
                        std::optional<int> signal, const std::string& exit_reason) {
  const Device& device = assignment.target.device;
  if (engine.empty() || assignment.plan.inject) return false;
  if (engine != kTorch && engine == device.engines.front()) return false;  // the back end's own
  if (signal && contains(std::array{0, SIGILL}, *signal)) return true;
  // SIGKILL comes from outside, and SIGBUS is how the kernel reports bad memory.
  if (signal && !contains(std::array{SIGSEGV, SIGABRT, SIGFPE, SIGTRAP}, *signal)) return false;
  // A GPU's runtime also aborts or hangs when the card fails. rocBLAS aborts if it lacks a file.
  return device.backend == "cpu" || engine == kTorch ||
         exit_reason.find("rocBLAS error") != std::string::npos;
}

std::optional<Outcome> discover_without_libraries(Assignment assignment, const std::string& reason,
                                                  double timeout_seconds,
                                                  const Observer& observer) {
  for (const char* suspects : {"blas", "onednn", "blas,onednn"}) {
    assignment.environment["ASSAY_FAILED_ENGINES"] = suspects;
    Outcome outcome = supervise({assignment}, timeout_seconds, observer)[0];
    if (!outcome.inventory) continue;
    for (const std::string& engine : split(suspects, ',')) {
      const std::string file = engine == "blas" ? assignment.plan.blas.value_or("") : "";
      outcome.failed_libraries.push_back(
          {"", engine, "when " + (file.empty() ? "it" : file) + " was loaded, " + reason,
           assignment.plan.engine == engine, Cause::kLibraryFailed});
    }
    return outcome;
  }
  return std::nullopt;
}

}  // namespace assay
