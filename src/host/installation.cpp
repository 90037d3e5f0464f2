#include "host/installation.hpp"

#include <dlfcn.h>

#include <assay/assay.hpp>

#include "core/text.hpp"
#include "host/files.hpp"
#include "host/machine.hpp"

namespace assay {
namespace {

Path own_folder() {
  Dl_info library{};
  static const char anchor = 0;
  dladdr(&anchor, &library);
  return std::filesystem::weakly_canonical(library.dli_fname).parent_path() / "assay";
}

}  // namespace

const char* version() { return ASSAY_VERSION; }

std::vector<std::string> worker_command() {
  std::vector<std::string> command{variable("ASSAY_WORKER_WRAPPER"), own_folder() / "assay-worker"};
  std::erase(command, "");
  return command;
}

std::map<std::string, std::string> find_plugins(const std::string& subfolder) {
  std::vector<std::string> folders = split(variable("ASSAY_PLUGIN_PATH"), ':');
  folders.push_back(own_folder());
  std::map<std::string, std::string> files;
  for (const Path folder : folders) {
    if (!folder.is_absolute()) continue;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder / subfolder, ignored)) {
      if (entry.path().extension() == ".so") files.try_emplace(entry.path().stem(), entry.path());
    }
  }
  return files;
}

}  // namespace assay
