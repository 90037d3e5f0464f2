#include "support.hpp"

#include <assay/sdk/backend.hpp>
#include <cstdlib>

namespace assay::pytorch {
namespace {

void require(bool possible, const char* reason) {
  if (!possible) throw sdk::Failure(ASSAY_UNSUPPORTED, reason);
}

/// Such as 90 for sm_90; 0 for other vendors' devices.
long capability_of(const Target& target) {
  if (!target.architecture.starts_with("sm_")) return 0;
  return std::strtol(target.architecture.c_str() + 3, nullptr, 10);
}

const char* gemm_call(const assay_work& work, const Target& target) {
  const bool recent = target.version >= kRecent;
  const bool mps = target.backend == "mps";
  switch (sdk::real_type_of(work.dtype)) {
    case ASSAY_FP32: break;
    case ASSAY_FP64: require(!mps, "Metal has no fp64"); break;
    case ASSAY_TF32:
      require(capability_of(target) >= 80, "PyTorch has tf32 from compute capability 8.0 on");
      break;
    case ASSAY_FP16:
    case ASSAY_BF16:
      require(recent || (target.is_cuda_or_hip() && target.version >= Version{2, 0}),
              "an older PyTorch may sum this type in 16 bits: 2.5 or later is needed");
      break;
    case ASSAY_FP8:
      require(target.is_cuda_or_hip(), "PyTorch has fp8 products only for CUDA and ROCm");
      require(recent, "fp8 needs PyTorch 2.5 or later");
      return "torch._scaled_mm";
    case ASSAY_INT8:
      require(recent, "int8 with int32 sums needs PyTorch 2.5 or later");
      require(!mps, "PyTorch has no int8 product with int32 sums on mps");
      return "torch._int_mm";
    case ASSAY_INT16:
    case ASSAY_INT32:
      require(target.backend == "cpu",
              "PyTorch guarantees wrapping integer products only on the CPU");
      break;
    default: throw sdk::Failure(ASSAY_UNSUPPORTED, "torch.mm does not support this type");
  }
  return work.batch > 1 ? "torch.bmm" : "torch.mm";
}

/// Matrix units truncate a sum instead of rounding it, which costs a bit. In fp8 they keep only 14
/// bits between promotions to fp32.
void adapt_to_matrix_units(const assay_work& work, const Target& target, assay_layout& layout) {
  if (work.dtype == ASSAY_TF32 || work.dtype == ASSAY_FP16 || work.dtype == ASSAY_BF16)
    layout.accumulator_bits = 23;
  if (work.dtype != ASSAY_FP8 && work.dtype != ASSAY_INT8) return;
  require(work.transposed_a == 0,
          "matrix units read 8-bit operands only along k, so A cannot be transposed");
  layout.transposed_b = 1;
  layout.pad_m = 32;  // torch._int_mm needs more than 16 rows
  layout.pad_n = layout.pad_k = 16;
  if (work.dtype == ASSAY_INT8) return;
  layout.accumulator_bits = 14;
  if (target.architecture.starts_with("gfx94")) layout.input = ASSAY_FORMAT_E4M3_FNUZ;
}

}  // namespace

const char* calls_for(const assay_work& work, const Target& target) {
  switch (work.op) {
    case ASSAY_OP_GEMM: return gemm_call(work, target);
    case ASSAY_OP_PERMUTE:
      require(work.axis_count <= ASSAY_MAX_AXES, "a permutation has too many axes");
      return "Tensor.copy_";
    case ASSAY_OP_COPY: return "Tensor.copy_";
    case ASSAY_OP_FILL: return "Tensor.fill_";
    case ASSAY_OP_READ:
      require(target.backend != "mps", "Metal does not guarantee wrapping integer sums");
      return "torch.sum";
    case ASSAY_OP_TRIAD: return "torch.add";
    case ASSAY_OP_FUSED:
    case ASSAY_OP_REDUCE: return "torch.add, addcmul, sum (not fused)";
    case ASSAY_OP_STAGED: return "torch.add, addcmul, sum";
    default: throw sdk::Failure(ASSAY_UNSUPPORTED, "PyTorch has no call for this work");
  }
}

assay_layout layout_for(const assay_work& work, const Target& target) {
  calls_for(work, target);
  const bool product = work.op == ASSAY_OP_GEMM;
  assay_layout layout = sdk::plain_layout(product ? work.dtype : ASSAY_FP32);
  if (work.op == ASSAY_OP_REDUCE) layout.scratch_bytes = work.n * sizeof(float);
  if (!product) return layout;
  layout.transposed_b = work.transposed_b;
  if (target.is_cuda_or_hip()) adapt_to_matrix_units(work, target, layout);
  return layout;
}

}  // namespace assay::pytorch
