// What is particular to cuBLASLt. Only lt.cpp includes this.
#pragma once

#include <cublasLt.h>

#include <cstdlib>
#include <optional>
#include <string>

#include "../gemm.hpp"
#include "../library.hpp"
#include "../vendor.hpp"

#define LT(name) cublasLt##name
#define BLAS(name) CUBLAS##name

namespace assay::gpu::lt {

constexpr const char* kName = "cublaslt";
constexpr const char* kTitle = "cuBLASLt";
constexpr const char* kHowToDebug = "Set CUBLASLT_LOG_LEVEL=1 to see why.";
/// What NVIDIA asks for from Hopper on.
constexpr std::uint64_t kWorkspaceBytes = 32 << 20;
constexpr std::uint64_t kHandleBytes = 0;
/// NVIDIA promises this where the caller owns the workspace, even beside other streams.
constexpr bool kIsDeterministic = true;

using Status = cublasStatus_t;
using DataType = cudaDataType;

struct Types {
  cublasComputeType_t compute;
  DataType scale, input, output;
};

struct Candidate {
  std::string name;
  cublasLtMatmulAlgo_t algorithm;
};

inline Library load() {
  const std::string major = std::to_string(CUBLAS_VER_MAJOR);
  return {"libcublasLt.so." + major, ASSAY_VENDOR_LIBRARY_FOLDER,
          "Install cuBLAS " + major + " (`pip install nvidia-cublas" +
              (CUBLAS_VER_MAJOR < 13 ? "-cu" + major : "==" + major + ".*") +
              "`), or add its folder to LD_LIBRARY_PATH."};
}

inline std::string version() {
  const std::size_t number = ASSAY_NEED(load(), cublasLtGetVersion)();
  return std::to_string(number / 10000) + "." + std::to_string(number / 100 % 100) + "." +
         std::to_string(number % 100);
}

inline bool means_no_kernel(Status status) {
  return status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH;
}

inline Types types_of(const Product& product) {
  switch (product.dtype) {
    case ASSAY_FP64: return {CUBLAS_COMPUTE_64F, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F};
    case ASSAY_FP32: return {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F};
    case ASSAY_TF32: return {CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F};
    case ASSAY_FP16: return {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16F, CUDA_R_16F};
    case ASSAY_BF16: return {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16BF, CUDA_R_16BF};
    case ASSAY_FP8: return {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_8F_E4M3, CUDA_R_16BF};
    case ASSAY_INT8: return {CUBLAS_COMPUTE_32I, CUDA_R_32I, CUDA_R_8I, CUDA_R_32I};
    case ASSAY_C64: return {CUBLAS_COMPUTE_32F, CUDA_C_32F, CUDA_C_32F, CUDA_C_32F};
    case ASSAY_C128: return {CUBLAS_COMPUTE_64F, CUDA_C_64F, CUDA_C_64F, CUDA_C_64F};
    default: throw sdk::Failure(ASSAY_UNSUPPORTED, "cuBLASLt has no GEMM in this type");
  }
}

inline long capability_of(const Card& card) {
  return std::strtol(card.architecture.c_str() + sizeof "sm", nullptr, 10);
}

/// From NVIDIA's release notes. For a card that came after these, the first release is not known.
inline bool is_too_old(const Card& card, assay_dtype dtype) {
  const std::size_t version = ASSAY_NEED(load(), cublasLtGetVersion)();
  const long capability = capability_of(card);
  if (capability > 121) return true;
  if (capability == 110) return version < 130000;
  if (capability == 103 || capability == 121) return version < 120900;
  if (capability >= 100) return version < 120804;
  return capability == 89 && dtype == ASSAY_FP8 && version < 120103;
}

/// Declines a type that would be emulated, because its rate would get the wrong ceiling.
inline const char* refusal(const Card& card, assay_dtype dtype) {
  const long capability = capability_of(card);
  switch (sdk::real_type_of(dtype)) {
    case ASSAY_FP64:
      if (number_in("CUBLAS_EMULATE_DOUBLE_PRECISION", 0) == 0) return nullptr;
      return "CUBLAS_EMULATE_DOUBLE_PRECISION replaces fp64 arithmetic. Unset it.";
    case ASSAY_FP32:
      if (number_in("NVIDIA_TF32_OVERRIDE", 0) != 0) {
        return "NVIDIA_TF32_OVERRIDE may replace fp32 arithmetic with tf32. Unset it.";
      }
      if (number_in("CUBLAS_EMULATE_SINGLE_PRECISION", 0) == 0) return nullptr;
      return "CUBLAS_EMULATE_SINGLE_PRECISION replaces fp32 arithmetic. Unset it.";
    case ASSAY_TF32:
      if (capability < 80) return "tf32 needs compute capability 8.0";
      if (number_in("NVIDIA_TF32_OVERRIDE", 1) != 0) return nullptr;
      return "NVIDIA_TF32_OVERRIDE=0 turns tf32 off. Unset it.";
    case ASSAY_BF16: return capability < 80 ? "bf16 needs compute capability 8.0" : nullptr;
    case ASSAY_FP8: return capability < 89 ? "fp8 needs compute capability 8.9" : nullptr;
    case ASSAY_INT8: return capability < 75 ? "int8 needs compute capability 7.5" : nullptr;
    case ASSAY_FP16: return nullptr;
    default: return "it has no GEMM in this type; use --engine native";
  }
}

template <class Prefer>
void restrict_algorithms(const Product& product, bool may_split, const Prefer& prefer) {
  // The other schemes round the parts of a split sum to the output's type.
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         std::uint32_t{may_split ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
                                 : CUBLASLT_REDUCTION_SCHEME_NONE});
  if (sdk::is_complex(product.dtype)) {
    // Gauss's trick does three real products where four are counted.
    prefer(CUBLASLT_MATMUL_PREF_IMPL_MASK, ~std::uint64_t{CUBLASLT_NUMERICAL_IMPL_FLAGS_GAUSSIAN});
  }
}

/// Leaves out what NVIDIA lists as giving wrong results, for which a healthy GPU would be blamed:
/// from cuBLAS 12.6.3 on, algorithm 66 with an uneven split of k, or on a share of an MPS server.
inline std::optional<Candidate> filter_algorithm(const Library& library, const Product& product,
                                                 const cublasLtMatmulAlgo_t& algorithm) {
  const auto setting = [&](cublasLtMatmulAlgoConfigAttributes_t attribute) {
    std::int32_t value = 0;
    std::size_t written = 0;
    const Status status = ASSAY_NEED(library, cublasLtMatmulAlgoConfigGetAttribute)(
        &algorithm, attribute, &value, sizeof value, &written);
    return status == CUBLAS_STATUS_SUCCESS ? value : -1;
  };
  const std::int32_t id = setting(CUBLASLT_ALGO_CONFIG_ID);
  const std::int32_t splits = setting(CUBLASLT_ALGO_CONFIG_SPLITK_NUM);
  constexpr std::uint64_t kWidestSlab = 256;
  const bool split = splits != 0 && splits != 1;
  const bool uneven = split && (splits < 0 || product.k % (splits * kWidestSlab) != 0);
  if (id == 66 && (uneven || number_in("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", 100) < 100)) {
    return std::nullopt;
  }
  return Candidate{"cuBLASLt algorithm " + std::to_string(id) + ", tile " +
                       std::to_string(setting(CUBLASLT_ALGO_CONFIG_TILE_ID)) +
                       (split ? ", split-k " + std::to_string(splits) : ""),
                   algorithm};
}

}  // namespace assay::gpu::lt
