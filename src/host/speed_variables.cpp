#include "host/speed_variables.hpp"

#include <array>
#include <string_view>

#include "core/text.hpp"

namespace assay {
namespace {

// clang-format off
constexpr auto kSpeedVariables = std::to_array<std::string_view>({
    // OpenMP
    "OMP_DYNAMIC", "OMP_MAX_ACTIVE_LEVELS", "OMP_NESTED", "OMP_NUM_THREADS", "OMP_PLACES",
    "OMP_PROC_BIND", "OMP_SCHEDULE", "OMP_STACKSIZE", "OMP_THREAD_LIMIT", "OMP_WAIT_POLICY",
    "GOMP_CPU_AFFINITY", "GOMP_SPINCOUNT", "GOMP_STACKSIZE",
    "KMP_AFFINITY", "KMP_ALL_THREADS", "KMP_BLOCKTIME", "KMP_HW_SUBSET", "KMP_LIBRARY",
    // BLAS, oneDNN and PyTorch
    "OPENBLAS_CORETYPE", "OPENBLAS_DEFAULT_NUM_THREADS", "OPENBLAS_L2_SIZE", "OPENBLAS_MAIN_FREE",
    "OPENBLAS_NUM_THREADS", "OPENBLAS_THREAD_TIMEOUT", "GOTO_NUM_THREADS",
    "MKL_CBWR", "MKL_DEBUG_CPU_TYPE", "MKL_DOMAIN_NUM_THREADS", "MKL_DYNAMIC",
    "MKL_ENABLE_INSTRUCTIONS", "MKL_NUM_THREADS", "MKL_THREADING_LAYER",
    "BLIS_ARCH_TYPE", "BLIS_IC_NT", "BLIS_IR_NT", "BLIS_JC_NT", "BLIS_JR_NT", "BLIS_NUM_THREADS",
    "DNNL_CPU_ISA_HINTS", "DNNL_DEFAULT_FPMATH_MODE", "DNNL_MAX_CPU_ISA",
    "ONEDNN_CPU_ISA_HINTS", "ONEDNN_DEFAULT_FPMATH_MODE", "ONEDNN_MAX_CPU_ISA",
    "ATEN_CPU_CAPABILITY", "PYTORCH_TUNABLEOP_ENABLED", "TORCH_BLAS_PREFER_HIPBLASLT",
    // NVIDIA
    "CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_DEVICE_ORDER", "CUDA_LAUNCH_BLOCKING",
    "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "CUDA_VISIBLE_DEVICES", "CUBLAS_WORKSPACE_CONFIG",
    "CUBLASLT_LOG_LEVEL", "NVIDIA_TF32_OVERRIDE",
    // AMD
    "GPU_DEVICE_ORDINAL", "HIP_LAUNCH_BLOCKING", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
    "HSA_CU_MASK", "HSA_ENABLE_SDMA", "HSA_FORCE_FINE_GRAIN_PCIE", "HSA_NO_SCRATCH_RECLAIM",
    "HSA_OVERRIDE_GFX_VERSION", "HSA_XNACK", "ROCBLAS_LAYER", "ROCBLAS_TENSILE_LIBPATH",
    "ROCBLAS_USE_HIPBLASLT", "HIPBLASLT_ALLOW_TF32", "HIPBLASLT_TENSILE_LIBPATH",
    "HIPBLASLT_TUNING_OVERRIDE_FILE",
    // OpenCL and Level Zero
    "POCL_AFFINITY", "POCL_CPU_MAX_CU_COUNT", "POCL_DEVICES", "POCL_MAX_PTHREAD_COUNT",
    "POCL_MEMORY_LIMIT", "ZE_AFFINITY_MASK",
    // The topology, the loader and assay itself
    "HWLOC_COMPONENTS", "HWLOC_FSROOT", "HWLOC_SYNTHETIC", "HWLOC_THISSYSTEM", "HWLOC_XMLFILE",
    "LD_PRELOAD",
    "ASSAY_HEALTH_ROOT", "ASSAY_MPI", "ASSAY_ONEDNN", "ASSAY_PLUGIN_PATH", "ASSAY_WORKER_WRAPPER",
});
// clang-format on

}  // namespace

Texts speed_variables(const std::vector<std::string>& environment) {
  Texts recorded;
  for (const std::string& each : environment) {
    const std::size_t equals = each.find('=');
    const std::string name = each.substr(0, equals);
    if (equals != std::string::npos && contains(kSpeedVariables, name))
      recorded[name] = each.substr(equals + 1);
  }
  return recorded;
}

}  // namespace assay
