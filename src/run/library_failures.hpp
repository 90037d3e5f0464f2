// Telling a library's crash from the machine's, so that the other engines can go on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/worker_handle.hpp"

namespace assay {

/// Whether the end of a worker that was using `engine` is the library's fault. `signal` is 0 if the
/// worker exited, and absent if it hung.
bool is_library_failure(const Assignment& assignment, const std::string& engine,
                        std::optional<int> signal, const std::string& exit_reason);

/// After the CPU's plug-in has died while listing its engines: lists them again, without loading
/// the libraries that kill it. Those are the outcome's `failed_libraries`.
std::optional<Outcome> discover_without_libraries(Assignment assignment, const std::string& reason,
                                                  double timeout_seconds, const Observer& observer);

}  // namespace assay
