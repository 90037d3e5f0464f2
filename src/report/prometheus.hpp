#pragma once

#include <assay/report.hpp>
#include <string>

namespace assay {

/// As `to_prometheus`. If the path ends in .prom, the label `run` is the file's name in place of
/// the command's, so that no two files in node_exporter's folder have a series in common.
std::string prometheus_file(const Report& report, const std::string& path);

}  // namespace assay
