// `assay placement -- COMMAND`: runs the user's program, and reports where its threads ran.
#pragma once

#include <assay/report.hpp>
#include <optional>

namespace assay::watch {

struct Watched {
  int status = 0;                // the program's, as `waitpid` gives it
  std::optional<Report> report;  // of this host, on its first rank only
};

/// It handles all signals until it returns. Throws StartError if the program cannot be started.
Watched watch_program(const Plan& plan);

}  // namespace assay::watch
