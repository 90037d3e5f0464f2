// The JSON that the common PyTorch ROCm benchmark script writes.
#pragma once

#include <assay/report.hpp>
#include <string>

#include "reading/decode.hpp"

namespace assay {

/// With --device-info, the script prints some lines before its JSON. Other text is not changed.
std::string without_script_banner(std::string text);

bool is_script_output(Element json);
/// Its figures become unverified results. The file has no host name, so the caller gives one.
Report report_of_script(Element json, const std::string& host, ListBudget& budget);

}  // namespace assay
