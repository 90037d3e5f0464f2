#pragma once

#include <assay/report.hpp>
#include <optional>

#include "model/check.hpp"
#include "model/names.hpp"

namespace assay {

/// The link test of the plan, from `assay link` or as a part of `assay check`.
std::optional<LinkTask> links_of(const Plan& plan);
bool measures_only_links(const Plan& plan);
/// Whether --via was given.
bool has_transports(const Plan& plan);
/// Whether the links between the GPUs of each host are measured.
bool measures_gpu_links(const Plan& plan);
bool uses(const LinkTask& task, Transport via);
/// Whether it is an error if the transport cannot be used. With `--via all` it is not.
bool insists_on(const LinkTask& task, Transport via);

/// A result between ranks has its transport as its `device`. Its `part` says which link it is
/// about.
inline std::optional<Transport> transport_of(const Result& result) {
  return named<Transport>(result.device);
}
inline bool is_between_ranks(const Result& result) { return transport_of(result).has_value(); }

/// Whether the ranks can talk through MPI. torchrun starts none.
inline bool has_mpi(const Report& report) {
  return !report.launch || report.launch->launcher != Launcher::kTorchrun;
}

Part link_part(const Report& report, const Result& result);
std::vector<Finding> link_findings(Report& report);
std::string links_text(const Report& report, const ResultList& results, bool color);

}  // namespace assay
