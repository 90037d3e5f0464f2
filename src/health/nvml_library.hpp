// Calls into NVML, which comes with NVIDIA's driver.
#pragma once

#include <dlfcn.h>

#include <string>

#include "health/nvml_api.hpp"

namespace assay::health::nvml {

/// It is never unloaded, and is only for a worker: a call can hang.
class Library {
 public:
  Library() : handle_(dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL)) {}

  [[nodiscard]] bool loaded() const { return handle_ != nullptr; }

  /// The arguments must have the types that NVIDIA's header gives them.
  template <class... Arguments>
  Status call(const char* function, Arguments... arguments) const {
    auto* found = reinterpret_cast<Status (*)(Arguments...)>(dlsym(handle_, function));
    return found != nullptr ? found(arguments...) : kFunctionNotFound;
  }

  [[nodiscard]] std::string explain(Status status) const {
    if (status == kFunctionNotFound || status == kVersionMismatch) return "the driver is too old";
    auto* text_of = reinterpret_cast<const char* (*)(Status)>(dlsym(handle_, "nvmlErrorString"));
    const char* text = text_of != nullptr ? text_of(status) : nullptr;
    return "NVML error " + std::to_string(status) +
           (text != nullptr ? std::string(", ") + text : "");
  }

 private:
  void* handle_;
};

}  // namespace assay::health::nvml
