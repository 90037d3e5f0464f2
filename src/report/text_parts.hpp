#pragma once

#include <assay/report.hpp>
#include <string>
#include <vector>

#include "report/summary.hpp"
#include "report/table.hpp"

namespace assay {

std::string host_summary(const Host& host);
std::string device_summary(const Device& device);

std::string notice_text(const Notice& notice, bool color);

std::string machine_text(const Report& report, bool color);

std::string results_text(const std::vector<const Result*>& results, bool color);
/// What a table of results has no room for; failures have findings.
std::string reasons_text(const std::vector<const Result*>& results);
/// The tables of the checks that have their own: those about links, or the others.
std::string own_tables(const Report& report, bool of_links, bool color);

}  // namespace assay
