#include "host/installation.hpp"

#include <dlfcn.h>
#if defined(__linux__)
#include <sys/auxv.h>
#endif

#include <assay/assay.hpp>

#include "core/text.hpp"
#include "host/files.hpp"
#include "host/machine.hpp"

namespace assay {
namespace {

/// The file that contains this code: libassay, or a program that is linked with the same code.
Path own_file() {
  static const char anchor = 0;
  Dl_info file{};
  dladdr(&anchor, &file);
#if defined(__linux__)
  // For a program, dladdr gives argv[0], which need not be a path.
  Dl_info program{};
  dladdr(reinterpret_cast<void*>(getauxval(AT_PHDR)), &program);
  if (file.dli_fbase == program.dli_fbase) return std::filesystem::read_symlink("/proc/self/exe");
#endif
  return std::filesystem::weakly_canonical(file.dli_fname);
}

/// lib/assay, as seen from lib/assay/assay-worker, lib/libassay.so or a program in bin/.
Path own_folder() {
  const Path file = own_file();
  if (file.filename().string().starts_with("assay-worker")) return file.parent_path();
  if (file.filename().string().starts_with("libassay.")) return file.parent_path() / "assay";
  return (file.parent_path() / ASSAY_LIB_FROM_BIN / "assay").lexically_normal();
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

bool is_installed_plugin(const std::string& file) {
  return Path(file).parent_path() == own_folder();
}

}  // namespace assay
