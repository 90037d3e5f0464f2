#pragma once

#include <sys/mman.h>

#include <assay/sdk/backend.hpp>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>

namespace assay::nccl {

/// NCCL tells only its log which network it chose, and why a call failed. This keeps the log in
/// memory, and must be made before NCCL is first called.
class Log {
 public:
  Log() {
    const int file = memfd_create("nccl-log", MFD_CLOEXEC);
    if (file < 0) throw sdk::Failure(ASSAY_ERROR, "cannot make a file for NCCL's log");
    path_ = "/proc/self/fd/" + std::to_string(file);
    setenv("NCCL_DEBUG", "INFO", 1);
    setenv("NCCL_DEBUG_SUBSYS", "INIT,NET", 1);
    setenv("NCCL_DEBUG_FILE", path_.c_str(), 1);
  }

  /// The rest of the last line that has these words; empty if none has.
  [[nodiscard]] std::string after(std::string_view words) const {
    std::ifstream file(path_);
    std::string rest;
    for (std::string line; std::getline(file, line);) {
      if (const std::size_t at = line.find(words); at != std::string::npos)
        rest = line.substr(at + words.size());
    }
    return rest;
  }

 private:
  std::string path_;
};

}  // namespace assay::nccl
