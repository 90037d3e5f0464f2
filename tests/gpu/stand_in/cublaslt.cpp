// The stand-in's cuBLASLt, after the requirements in the reference of cublasLtMatmul.
#include <cublasLt.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "machine.hpp"
#include "multiply.hpp"

namespace stand_in {
namespace {

struct Description {
  cublasComputeType_t compute;
  cudaDataType scale;
  std::int32_t transpose_a = CUBLAS_OP_N, transpose_b = CUBLAS_OP_N;
};

struct Preference {
  std::uint64_t workspace_bytes = 0;
  std::uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::uint64_t implementations = ~std::uint64_t{0};
};

struct Algorithm {
  std::int32_t id, splits;
  std::uint32_t reduction;
  double slowness;
  std::uint64_t workspace_bytes;
};

/// All that are faster than algorithm 6 are ones that must not be chosen.
constexpr std::int32_t kRefused = 13, kGaussian = 40, kDropsTheTail = 66, kFailed = 99;
constexpr Algorithm kAlgorithms[] = {
    {21, 1, CUBLASLT_REDUCTION_SCHEME_NONE, 1.3, 0},
    {kRefused, 1, CUBLASLT_REDUCTION_SCHEME_NONE, 0.1, 0},
    {kDropsTheTail, 3, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 0.5, 1 << 20},
    {30, 2, CUBLASLT_REDUCTION_SCHEME_INPLACE, 0.6, 0},
    {kGaussian, 1, CUBLASLT_REDUCTION_SCHEME_NONE, 0.75, 0},
    {kFailed, 1, CUBLASLT_REDUCTION_SCHEME_NONE, 0.2, 0},
    {6, 1, CUBLASLT_REDUCTION_SCHEME_NONE, 1, 32 << 20},
};

struct Combination {
  cublasComputeType_t compute;
  cudaDataType scale, input, output;
  int capability;
  std::uint64_t multiple;  // for the types that have only "TN" kernels
};

constexpr Combination kCombinations[] = {
    {CUBLAS_COMPUTE_64F, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, 0, 0},
    {CUBLAS_COMPUTE_64F, CUDA_C_64F, CUDA_C_64F, CUDA_C_64F, 0, 0},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, 0, 0},
    {CUBLAS_COMPUTE_32F, CUDA_C_32F, CUDA_C_32F, CUDA_C_32F, 0, 0},
    {CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, 0, 0},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16F, CUDA_R_16F, 0, 0},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16BF, CUDA_R_16BF, 80, 0},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_8F_E4M3, CUDA_R_16BF, 89, 16},
    {CUBLAS_COMPUTE_32I, CUDA_R_32I, CUDA_R_8I, CUDA_R_32I, 0, 4},
};

template <class Object, class Handle>
cublasStatus_t create(Handle* handle, Object object) {
  *handle = reinterpret_cast<Handle>(new Object(object));
  ++counters().alive;
  return CUBLAS_STATUS_SUCCESS;
}

template <class Object, class Handle>
Object& as(Handle handle) {
  return *reinterpret_cast<Object*>(handle);
}

template <class Object, class Handle>
cublasStatus_t destroy(Handle handle) {
  delete &as<Object>(handle);
  --counters().alive;
  return CUBLAS_STATUS_SUCCESS;
}

template <class Value>
cublasStatus_t assign(Value& value, const void* from, std::size_t bytes) {
  if (bytes != sizeof value) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&value, from, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t validate(const Description& description, const Layout& a, const Layout& b,
                        const Layout& c, const Layout& d) {
  const bool transposed = description.transpose_a == CUBLAS_OP_T;
  const std::uint64_t m = transposed ? a.cols : a.rows;
  const std::uint64_t k = transposed ? a.rows : a.cols;
  const bool b_by_rows = description.transpose_b == CUBLAS_OP_T;
  if ((b_by_rows ? b.cols : b.rows) != k || d.rows != m ||
      d.cols != (b_by_rows ? b.rows : b.cols) || c != d || a.batch != d.batch ||
      b.batch != d.batch) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  for (const Combination& row : kCombinations) {
    if (row.compute != description.compute || row.scale != description.scale ||
        row.input != a.type || row.input != b.type || row.output != d.type) {
      continue;
    }
    const bool aligned =
        row.multiple == 0 ||
        (transposed && !b_by_rows && (m | k | a.stride | b.stride | d.stride) % row.multiple == 0);
    if (aligned && number("CAPABILITY", current_gpu(), 90) >= row.capability) {
      return CUBLAS_STATUS_SUCCESS;
    }
  }
  return CUBLAS_STATUS_NOT_SUPPORTED;
}

bool is_offered(const Algorithm& algorithm, const Preference& preference, const Layout& a) {
  if (number("NO_KERNELS", current_gpu(), 0) != 0) return false;
  if (number("ONLY_SPLIT", current_gpu(), 0) != 0 && preference.reductions != 0 &&
      algorithm.splits == 1) {
    return false;
  }
  const bool gaussian = (preference.implementations & CUBLASLT_NUMERICAL_IMPL_FLAGS_GAUSSIAN) != 0;
  if (algorithm.id == kGaussian) return gaussian && is_complex(a.type);
  return algorithm.workspace_bytes <= preference.workspace_bytes &&
         (algorithm.reduction & ~preference.reductions) == 0;
}

/// Units take the elements of a product in turn, starting after those that are busy.
void spoil_on_bad_unit(void* result, const Layout& layout, unsigned busy_units) {
  const auto units = static_cast<unsigned>(number("UNITS", current_gpu(), 4));
  const auto unit = static_cast<int>(number("BAD_UNIT", current_gpu(), -1));
  if (unit < 0 || layout.type != CUDA_R_32F) return;
  float& value = static_cast<float*>(result)[(unit + units - busy_units) % units];
  if (value == std::trunc(value)) return;
  value = std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) ^ 1);
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

size_t cublasLtGetVersion() {
  return static_cast<size_t>(number("CUBLAS_VERSION", 0, CUBLAS_VER_MAJOR * 10000 + 203));
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  if (current_gpu() < 0) undefined("a handle is made before a device is chosen");
  return create(handle, 0);
}
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy<int>(handle); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* description,
                                        cublasComputeType_t compute, cudaDataType_t scale) {
  return create(description, Description{compute, scale});
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t description) {
  return destroy<Description>(description);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t description,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  if (attribute == CUBLASLT_MATMUL_DESC_TRANSB) {
    return assign(as<Description>(description).transpose_b, value, bytes);
  }
  if (attribute != CUBLASLT_MATMUL_DESC_TRANSA) undefined("an attribute that is not modelled");
  return assign(as<Description>(description).transpose_a, value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t cols, int64_t stride) {
  if (stride < static_cast<std::int64_t>(rows)) return CUBLAS_STATUS_INVALID_VALUE;
  return create(layout, Layout{type, rows, cols, static_cast<std::uint64_t>(stride)});
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy<Layout>(layout);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void* value, size_t bytes) {
  auto& layout = as<Layout>(handle);
  switch (attribute) {
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return assign(layout.batch, value, bytes);
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET:
      return assign(layout.batch_stride, value, bytes);
    default: undefined("an attribute of a layout that is not modelled");
  }
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return create(preference, Preference{});
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy<Preference>(preference);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, size_t bytes) {
  auto& preference = as<Preference>(handle);
  switch (attribute) {
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES:
      return assign(preference.workspace_bytes, value, bytes);
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK:
      return assign(preference.reductions, value, bytes);
    case CUBLASLT_MATMUL_PREF_IMPL_MASK: return assign(preference.implementations, value, bytes);
    default: undefined("a preference that is not modelled");
  }
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t /*handle*/,
                                              cublasLtMatmulDesc_t description,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int* count) {
  if (refuse_in_capture() != cudaSuccess) return CUBLAS_STATUS_EXECUTION_FAILED;
  const cublasStatus_t status = validate(as<Description>(description), as<Layout>(a), as<Layout>(b),
                                         as<Layout>(c), as<Layout>(d));
  if (status != CUBLAS_STATUS_SUCCESS) return status;
  *count = 0;
  for (const Algorithm& algorithm : kAlgorithms) {
    if (*count == wanted || !is_offered(algorithm, as<Preference>(preference), as<Layout>(a))) {
      continue;
    }
    cublasLtMatmulHeuristicResult_t& result = results[(*count)++];
    result = {};
    std::memcpy(&result.algo, &algorithm, sizeof algorithm);
    result.workspaceSize = algorithm.workspace_bytes;
    if (algorithm.id == kFailed) result.state = CUBLAS_STATUS_NOT_SUPPORTED;
  }
  return *count == 0 ? CUBLAS_STATUS_NOT_SUPPORTED : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t* handle,
                                                    cublasLtMatmulAlgoConfigAttributes_t attribute,
                                                    void* value, size_t bytes, size_t* written) {
  if (bytes != sizeof(std::int32_t)) return CUBLAS_STATUS_INVALID_VALUE;
  const auto& algorithm = as<const Algorithm>(handle);
  *static_cast<std::int32_t*>(value) = attribute == CUBLASLT_ALGO_CONFIG_ID ? algorithm.id
                                       : attribute == CUBLASLT_ALGO_CONFIG_SPLITK_NUM
                                           ? algorithm.splits
                                           : CUBLASLT_MATMUL_TILE_128x128;
  *written = bytes;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t handle,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* algo,
                              void* workspace, size_t workspace_bytes, cudaStream_t stream) {
  if (has("ABORT", current_gpu())) std::abort();
  if (algo == nullptr) undefined("without a fixed algorithm, bits need not repeat");
  const auto& algorithm = as<const Algorithm>(algo);
  const auto& description = as<Description>(handle);
  Multiplication product{{a, as<Layout>(a_layout)},
                         {b, as<Layout>(b_layout)},
                         {d, as<Layout>(d_layout)},
                         description.transpose_a == CUBLAS_OP_T,
                         description.transpose_b == CUBLAS_OP_T,
                         description.compute == CUBLAS_COMPUTE_32F_FAST_TF32,
                         description.transpose_b == CUBLAS_OP_T ? as<Layout>(b_layout).cols
                                                                : as<Layout>(b_layout).rows};
  const cublasStatus_t status = validate(description, product.a.layout, product.b.layout,
                                         as<Layout>(c_layout), product.d.layout);
  if (status != CUBLAS_STATUS_SUCCESS) return status;
  if (algorithm.id == kRefused) return CUBLAS_STATUS_NOT_SUPPORTED;
  if (workspace_bytes < algorithm.workspace_bytes) return CUBLAS_STATUS_INVALID_VALUE;
  if (number("NO_CAPTURE", current_gpu(), 0) != 0 && refuse_in_capture() != cudaSuccess) {
    return CUBLAS_STATUS_EXECUTION_FAILED;
  }
  // The heuristic assumes 256 bytes unless it is told otherwise.
  const auto usable = [](const void* address, std::size_t bytes) {
    return is_on_device(address, bytes) && reinterpret_cast<std::uintptr_t>(address) % 256 == 0;
  };
  if (!usable(a, bytes_of(product.a.layout)) || !usable(b, bytes_of(product.b.layout)) ||
      !usable(d, bytes_of(product.d.layout)) || !usable(workspace, workspace_bytes) || c != d) {
    undefined("an operand is misaligned, or not wholly in device memory");
  }
  if (!is_scalar(alpha, description.scale, 1) || !is_scalar(beta, description.scale, 0)) {
    undefined("alpha and beta are not 1 and 0 in the scale type");
  }

  const double flops =
      (is_complex(description.scale) ? 8.0 : 2.0) * product.d.layout.batch *
      static_cast<double>(product.d.layout.rows * product.d.layout.cols * product.k);
  const auto bytes = static_cast<double>(bytes_of(product.a.layout) + bytes_of(product.b.layout) +
                                         bytes_of(product.d.layout));
  if (algorithm.id == kDropsTheTail) product.k -= product.k % (64 * algorithm.splits);
  std::string identity = "product";
  for (const void* part : {a, b, c, static_cast<const void*>(handle)}) {
    identity += " " + std::to_string(reinterpret_cast<std::uintptr_t>(part));
  }
  if (!is_capturing(stream)) ++counters().launches;
  const auto work = [product, d, busy_units = take_busy_units()] {
    multiply(product);
    spoil_on_bad_unit(d, product.d.layout, busy_units);
  };
  const cudaError_t error =
      enqueue(stream, {work,
                       seconds_for(std::max(flops, bytes) * algorithm.slowness),
                       {a, b, d},
                       d,
                       identity + " " + std::to_string(product.k)});
  return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

#define SYMBOL(function) \
  { #function, reinterpret_cast < void*>(function) }

Symbols stand_in::cublaslt_symbols() {
  return {SYMBOL(cublasLtGetVersion),
          SYMBOL(cublasLtCreate),
          SYMBOL(cublasLtDestroy),
          SYMBOL(cublasLtMatmulDescCreate),
          SYMBOL(cublasLtMatmulDescDestroy),
          SYMBOL(cublasLtMatmulDescSetAttribute),
          SYMBOL(cublasLtMatrixLayoutCreate),
          SYMBOL(cublasLtMatrixLayoutDestroy),
          SYMBOL(cublasLtMatrixLayoutSetAttribute),
          SYMBOL(cublasLtMatmulPreferenceCreate),
          SYMBOL(cublasLtMatmulPreferenceDestroy),
          SYMBOL(cublasLtMatmulPreferenceSetAttribute),
          SYMBOL(cublasLtMatmulAlgoGetHeuristic),
          SYMBOL(cublasLtMatmulAlgoConfigGetAttribute),
          SYMBOL(cublasLtMatmul)};
}
