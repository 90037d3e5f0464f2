#include "cli/version.hpp"

#include <fmt/format.h>

#include <assay/assay.hpp>

#include "core/text.hpp"
#include "host/installation.hpp"
#include "report/table.hpp"

namespace assay::cli {

std::string version_text() {
  std::vector<std::string> plugins;
  for (const std::string folder : {"", "link/", "mpi/", "transport/"}) {
    for (const auto& [name, file] : find_plugins(folder)) plugins.push_back(folder + name);
  }
  const std::string list = wrapped("plug-ins: " + (plugins.empty() ? "none" : join(plugins)), 0);
  return fmt::format("assay {} (commit {})\n{}", version(), commit(), trim(list));
}

}  // namespace assay::cli
