// What is particular to hipBLASLt, as of ROCm 6. Only lt.cpp includes this.
#pragma once

#include <hipblaslt/hipblaslt.h>

#include <cstring>
#include <optional>
#include <string>

#include "../gemm.hpp"
#include "../library.hpp"
#include "../vendor.hpp"

#define LT(name) hipblasLt##name
#define BLAS(name) HIPBLAS##name

namespace assay::gpu::lt {

constexpr const char* kName = "hipblaslt";
constexpr const char* kTitle = "hipBLASLt";
constexpr const char* kHowToDebug =
    "Set HIPBLASLT_LOG_LEVEL=1 to see why, or try --engine rocblas.";
constexpr std::uint64_t kWorkspaceBytes = 128 << 20;
/// An allowance for the counters that a handle keeps on the device.
constexpr std::uint64_t kHandleBytes = 32 << 20;
constexpr bool kIsDeterministic = false;

using Status = hipblasStatus_t;
using DataType = hipDataType;

struct Types {
  hipblasComputeType_t compute;
  DataType scale, input, output;
};

struct Candidate {
  std::string name;
  hipblasLtMatmulAlgo_t algorithm;
};

inline Library load() {
  return {"libhipblaslt.so." + std::to_string(HIPBLASLT_VERSION_MAJOR), ASSAY_VENDOR_LIBRARY_FOLDER,
          "Install this ROCm's hipblaslt package, or add its folder to LD_LIBRARY_PATH."};
}

inline std::string version() { return load().file_version("hipblasLtMatmul"); }

/// The library turns its own "not implemented" into an internal error.
inline bool means_no_kernel(Status status) {
  return status == HIPBLAS_STATUS_NOT_SUPPORTED || status == HIPBLAS_STATUS_ARCH_MISMATCH ||
         status == HIPBLAS_STATUS_INTERNAL_ERROR;
}

inline Types types_of(const Product& product) {
  // HIP_R_8F_E4M3, which the headers of early ROCm 6 do not name.
  constexpr auto kE4m3 = static_cast<DataType>(28);
  const DataType fp8 = product.input == ASSAY_FORMAT_E4M3_FNUZ ? HIP_R_8F_E4M3_FNUZ : kE4m3;
  switch (product.dtype) {
    case ASSAY_FP32: return {HIPBLAS_COMPUTE_32F, HIP_R_32F, HIP_R_32F, HIP_R_32F};
    case ASSAY_TF32: return {HIPBLAS_COMPUTE_32F_FAST_TF32, HIP_R_32F, HIP_R_32F, HIP_R_32F};
    case ASSAY_FP16: return {HIPBLAS_COMPUTE_32F, HIP_R_32F, HIP_R_16F, HIP_R_16F};
    case ASSAY_BF16: return {HIPBLAS_COMPUTE_32F, HIP_R_32F, HIP_R_16BF, HIP_R_16BF};
    case ASSAY_FP8: return {HIPBLAS_COMPUTE_32F, HIP_R_32F, fp8, HIP_R_16BF};
    case ASSAY_INT8: return {HIPBLAS_COMPUTE_32I, HIP_R_32I, HIP_R_8I, HIP_R_32I};
    default: throw sdk::Failure(ASSAY_UNSUPPORTED, "hipBLASLt has no GEMM in this type");
  }
}

/// On a card that it has no kernels for, the library fails in ways that look like a fault.
inline const char* refusal(const Card& card, assay_dtype dtype) {
  const auto is = [&](const char* family) { return card.architecture.starts_with(family); };
  const bool instinct = is("gfx90a") || is("gfx94") || is("gfx95");
  if (!instinct && !is("gfx1100") && !is("gfx1101") && !is("gfx120")) {
    return "it does not support this card; try --engine rocblas";
  }
  switch (dtype) {
    case ASSAY_FP16:
    case ASSAY_BF16:
    case ASSAY_INT8: return nullptr;
    case ASSAY_FP32:
      if (number_in("HIPBLASLT_EMULATE_SINGLE_PRECISION", 0) != 0) {
        return "HIPBLASLT_EMULATE_SINGLE_PRECISION replaces fp32 arithmetic. Unset it.";
      }
      return instinct ? nullptr : "on a Radeon, fp32 needs --engine rocblas";
    case ASSAY_TF32: return is("gfx94") ? nullptr : "only gfx942 has tf32 in hardware";
    case ASSAY_FP8:
      return is("gfx94") || is("gfx95") || is("gfx120") ? nullptr : "this card has no fp8";
    default: return "it has no GEMM in this type; use --engine rocblas or native";
  }
}

/// Before version 1, each release added types and cards.
inline bool is_too_old(const Card& card, assay_dtype dtype) {
  const bool mature = (card.architecture == "gfx90a" || card.architecture == "gfx942") &&
                      (dtype == ASSAY_FP32 || dtype == ASSAY_FP16 || dtype == ASSAY_BF16);
  return HIPBLASLT_VERSION_MAJOR == 0 && !mature;
}

/// hipBLASLt has no preference but the workspace.
template <class Prefer>
void restrict_algorithms(const Product& /*product*/, bool /*may_split*/, const Prefer& /*prefer*/) {
}

inline std::optional<Candidate> filter_algorithm(const Library& /*library*/,
                                                 const Product& /*product*/,
                                                 const hipblasLtMatmulAlgo_t& algorithm) {
  // An algorithm begins with the index that hipblaslt-bench calls its solution.
  std::int32_t solution = 0;
  std::memcpy(&solution, algorithm.data, sizeof solution);
  return Candidate{"hipBLASLt solution " + std::to_string(solution), algorithm};
}

}  // namespace assay::gpu::lt
