// The names under which the plug-in `torch` describes the user's PyTorch.
#pragma once

#include <assay/report.hpp>
#include <string>

namespace assay {

inline constexpr const char* kTorch = "torch";  // the engine and its plug-in

// In Host::libraries.
inline constexpr const char* kTorchVersion = "PyTorch";
inline constexpr const char* kTorchBlas = "PyTorch BLAS";           // such as "mkl" or "generic"
inline constexpr const char* kTorchBuiltFor = "PyTorch built for";  // such as "CUDA 12.8"

/// In Host::absent: why PyTorch does not work on a device that it lists.
inline std::string torch_on(const std::string& device) { return "PyTorch on " + device; }
/// Likewise: why it lists no GPU, if it says so.
inline constexpr const char* kTorchOnGpus = "PyTorch on GPUs";

inline std::string text_or_empty(const Texts& texts, const std::string& key) {
  const auto found = texts.find(key);
  return found == texts.end() ? "" : found->second;
}

}  // namespace assay
