// What a host is called, and what tells it from another of the same name.
#pragma once

#include <assay/report.hpp>
#include <optional>
#include <string>

#include "host/files.hpp"

namespace assay {

/// The node's name in Slurm or Kubernetes, where this process has been told it.
std::optional<std::string> scheduler_name(const Texts& variables);

/// The plan's name for this host, or the scheduler's, or the kernel's.
std::string host_name(const Plan& plan);

/// Sets the host's `id` and `boot_id`, where they are known.
void identify_host(Host& host, const Path& root, const Texts& variables);

bool is_container(const Path& root, const Texts& variables);

/// Renames the host of one rank's report, before anything is measured.
void set_host_name(Report& report, const std::string& name);

}  // namespace assay
