// What a vendor asks about a part that a finding names.
#pragma once

#include <assay/report.hpp>
#include <string>
#include <vector>

#include "report/listings.hpp"

namespace assay {

struct SuspectPart {
  std::string title;  // such as "cuda:1 in node7"
  Listing facts;      // serial number, firmware, driver, the failing result and its sensors
  std::vector<LoggedFault> faults;
  std::string command;  // that shows the fault again; can be empty
};

/// Those with a warning or a failure, in the order of the findings, and at most `most`.
std::vector<SuspectPart> suspect_parts(const Report& report, std::size_t most);

}  // namespace assay
