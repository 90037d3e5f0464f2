// GEMM through rocBLAS, for the cards and types that hipBLASLt does not serve.
#include <rocblas/rocblas.h>

#include <memory>
#include <string>

#include "../gemm.hpp"
#include "../library.hpp"
#include "../vendor.hpp"

namespace assay::gpu {
namespace {

/// An allowance for the workspace that a handle allocates for itself.
constexpr std::uint64_t kHandleBytes = 256 << 20;

Library load() {
  return {"librocblas.so." + std::to_string(ROCBLAS_VERSION_MAJOR), ASSAY_VENDOR_LIBRARY_FOLDER,
          "Install this ROCm's rocblas package, or add its folder to LD_LIBRARY_PATH."};
}

std::string version() { return load().file_version("rocblas_gemm_ex"); }

struct Types {
  rocblas_datatype input, output, compute;
};

Types types_of(assay_dtype dtype) {
  const auto all = [](rocblas_datatype type) { return Types{type, type, type}; };
  // Accumulating in 16 bits would be both narrower than the name says and far slower.
  const auto half = [](rocblas_datatype type) { return Types{type, type, rocblas_datatype_f32_r}; };
  switch (dtype) {
    case ASSAY_FP64: return all(rocblas_datatype_f64_r);
    case ASSAY_FP32:
    case ASSAY_TF32: return all(rocblas_datatype_f32_r);
    case ASSAY_FP16: return half(rocblas_datatype_f16_r);
    case ASSAY_BF16: return half(rocblas_datatype_bf16_r);
    case ASSAY_INT8: return {rocblas_datatype_i8_r, rocblas_datatype_i32_r, rocblas_datatype_i32_r};
    case ASSAY_C64: return all(rocblas_datatype_f32_c);
    case ASSAY_C128: return all(rocblas_datatype_f64_c);
    default: throw sdk::Failure(ASSAY_UNSUPPORTED, "rocBLAS has no GEMM in this type");
  }
}

const char* refusal(const Card& card, assay_dtype dtype) {
  if (has_native_kernel(dtype)) return "it has no GEMM in this type; use --engine native";
  if (dtype == ASSAY_TF32 && !card.architecture.starts_with("gfx94")) {
    return "only gfx942 has tf32 in hardware";
  }
  if (dtype == ASSAY_FP8) return "fp8 needs hipBLASLt";
  types_of(dtype);  // declines a type that it does not list
  return nullptr;
}

/// Column-major, like the Lt libraries, so it is asked for C' = B' A'.
class Gemm {
 public:
  Gemm(const Product& product, const Stream& stream)
      : product_(product), stream_(stream), types_(types_of(product.dtype)) {
    auto* destroy = ASSAY_NEED(library_, rocblas_destroy_handle);
    rocblas_handle handle = nullptr;
    check(ASSAY_NEED(library_, rocblas_create_handle)(&handle));
    handle_.reset(handle, destroy);
    check(ASSAY_NEED(library_, rocblas_set_stream)(handle,
                                                   static_cast<hipStream_t>(stream.native())));
    // Atomics add the parts of a split sum in any order, and round each to the output's type.
    check(ASSAY_NEED(library_, rocblas_set_atomics_mode)(handle, rocblas_atomics_not_allowed));
    if (product.dtype == ASSAY_TF32) {
      check(ASSAY_NEED(library_, rocblas_set_math_mode)(handle, rocblas_xf32_xdl_math_op));
    }
    wait_for_device();
  }

  void enqueue(const assay_matrix* operands) const {
    const auto size = [](std::uint64_t value) { return static_cast<rocblas_int>(value); };
    const Product& p = product_;
    void* c = sdk::data_of<char>(operands[2]);
    const auto operation = [](bool transposed) {
      return transposed ? rocblas_operation_transpose : rocblas_operation_none;
    };
    const auto apart = [&](int operand) {
      return static_cast<rocblas_stride>(p.batch_strides[operand]);
    };
    const void* a = sdk::data_of<char>(operands[0]);
    const void* b = sdk::data_of<char>(operands[1]);
    if (p.batch == 1) {
      return check(gemm_(handle_.get(), operation(p.transposed_b), operation(p.transposed_a),
                         size(p.n), size(p.m), size(p.k), one_in(p.dtype), b, types_.input,
                         size(p.b_stride), a, types_.input, size(p.a_stride), zero_in_any_type(), c,
                         types_.output, size(p.c_stride), c, types_.output, size(p.c_stride),
                         types_.compute, rocblas_gemm_algo_standard, 0, rocblas_gemm_flags_none));
    }
    check(batched_(handle_.get(), operation(p.transposed_b), operation(p.transposed_a), size(p.n),
                   size(p.m), size(p.k), one_in(p.dtype), b, types_.input, size(p.b_stride),
                   apart(1), a, types_.input, size(p.a_stride), apart(0), zero_in_any_type(), c,
                   types_.output, size(p.c_stride), apart(2), c, types_.output, size(p.c_stride),
                   apart(2), size(p.batch), types_.compute, rocblas_gemm_algo_standard, 0,
                   rocblas_gemm_flags_none));
  }

 private:
  void check(rocblas_status status) const {
    if (status == rocblas_status_success || status == rocblas_status_perf_degraded) return;
    const std::string reason = std::string("rocBLAS failed with ") +
                               ASSAY_NEED(library_, rocblas_status_to_string)(status);
    if (status == rocblas_status_not_implemented) throw sdk::Failure(ASSAY_UNSUPPORTED, reason);
    if (status == rocblas_status_memory_error) throw sdk::Failure(ASSAY_NO_MEMORY, reason);
    // If the GPU itself failed, the runtime says how.
    stream_.wait();
    throw sdk::Failure(ASSAY_ERROR, reason + ". Set ROCBLAS_LAYER=1 to see its calls.");
  }

  Library library_ = load();
  decltype(&rocblas_gemm_ex) gemm_ = ASSAY_NEED(library_, rocblas_gemm_ex);
  decltype(&rocblas_gemm_strided_batched_ex) batched_ =
      ASSAY_NEED(library_, rocblas_gemm_strided_batched_ex);
  Product product_;
  const Stream& stream_;
  Types types_;
  std::shared_ptr<std::remove_pointer_t<rocblas_handle>> handle_;
};

std::vector<Variant> variants(const Product& product, const Stream& stream) {
  const auto gemm = std::make_shared<const Gemm>(product, stream);
  return {{product.batch == 1 ? "rocblas_gemm_ex" : "rocblas_gemm_strided_batched_ex",
           [gemm](const assay_matrix* operands) { gemm->enqueue(operands); }}};
}

/// The published rates of the narrower types are hipBLASLt's.
bool is_judged(assay_dtype dtype) {
  return sdk::real_type_of(dtype) == ASSAY_FP64 || sdk::real_type_of(dtype) == ASSAY_FP32;
}

}  // namespace

Engine rocblas_engine() { return {"rocblas", version, refusal, variants, kHandleBytes, is_judged}; }

}  // namespace assay::gpu
