// Marks a report that comes from another program.
#pragma once

#include <assay/report.hpp>
#include <string>
#include <string_view>

#include "model/findings.hpp"

namespace assay {

inline constexpr std::string_view kScriptTool = "pytorch-benchmark-script";
inline constexpr std::string_view kNcclTestsTool = "nccl-tests";
/// The name of the device in a file of the script that lists none.
inline constexpr const char* kUnnamedGpu = "unnamed GPU";
/// The `op` of a log that does not say which collective it measured.
inline constexpr std::string_view kUnnamedCollective = "collective";
inline constexpr std::string_view kVerifiedCollectives = "assay link --via nccl";

inline bool is_foreign(const Report& report) {
  return report.tool.name == kScriptTool || report.tool.name == kNcclTestsTool;
}

inline Finding unverified_finding(const Report& report, const Host& host) {
  const bool script = report.tool.name == kScriptTool;
  return with_command(
      {name_of(Code::kUnverified), Severity::kWarn, host.name, std::nullopt,
       script ? "These figures come from the PyTorch benchmark script, which verifies no result."
              : "These figures come from a log of nccl-tests. assay did not verify them.",
       "Measure the same work with verified results:"},
      script ? "assay --all" : std::string(kVerifiedCollectives));
}

}  // namespace assay
