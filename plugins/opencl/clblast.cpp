// The `clblast` engine.
#include <clblast.h>

#include <algorithm>
#include <climits>
#include <complex>
#include <memory>
#include <unordered_map>

#include "work.hpp"

namespace assay::opencl {
namespace {

constexpr auto kRowMajor = clblast::Layout::kRowMajor;
constexpr auto kTooLarge = "CLBlast indexes in 32 bits. Try a smaller size or --engine native";

/// A matrix as CLBlast counts it, in elements.
struct Placement {
  std::size_t offset, stride;
  clblast::Transpose order = clblast::Transpose::kNo;
  std::size_t batch_stride = 0;

  [[nodiscard]] std::size_t offset_of(std::size_t product) const {
    return offset + product * batch_stride;
  }
};

struct Product {
  std::size_t m, n, k;
  Placement a, b, c;
  std::size_t batch = 1;
};

template <class T>
clblast::StatusCode ask_scratch(cl_command_queue queue, const Product& p, std::size_t& bytes) {
  return clblast::GemmTempBufferSize<T>(kRowMajor, p.a.order, p.b.order, p.m, p.n, p.k, p.a.offset,
                                        p.a.stride, p.b.offset, p.b.stride, p.c.offset, p.c.stride,
                                        &queue, bytes);
}

/// With beta 0, CLBlast never reads C, so that its poison does not spread.
///
/// Only products that need no scratch go to the batched routine. For larger ones it allocates
/// copies in every call, and where it needs no copy it ignores the offset and the batch's stride.
template <class T>
clblast::StatusCode multiply(cl_command_queue queue, const Product& p, const assay_matrix* operands,
                             cl_mem scratch) {
  // NVIDIA's limit for the third side of a grid.
  constexpr std::size_t kMostAtOnce = 65535;
  const bool batched = p.batch > 1 && scratch == nullptr;
  cl_mem a = buffer_of(operands[0]), b = buffer_of(operands[1]), c = buffer_of(operands[2]);
  auto code = clblast::StatusCode::kSuccess;
  for (std::size_t at = 0; at < p.batch && code == clblast::StatusCode::kSuccess;
       at += batched ? kMostAtOnce : 1) {
    code = batched
               ? clblast::GemmStridedBatched<T>(
                     kRowMajor, p.a.order, p.b.order, p.m, p.n, p.k, T{1}, a, p.a.offset_of(at),
                     p.a.stride, p.a.batch_stride, b, p.b.offset_of(at), p.b.stride,
                     p.b.batch_stride, T{0}, c, p.c.offset_of(at), p.c.stride, p.c.batch_stride,
                     std::min(kMostAtOnce, p.batch - at), &queue)
               : clblast::Gemm<T>(kRowMajor, p.a.order, p.b.order, p.m, p.n, p.k, T{1}, a,
                                  p.a.offset_of(at), p.a.stride, b, p.b.offset_of(at), p.b.stride,
                                  T{0}, c, p.c.offset_of(at), p.c.stride, &queue, nullptr, scratch);
  }
  return code;
}

struct Routine {
  assay_dtype dtype;
  const char* name;
  clblast::Precision precision;
  std::size_t element_bytes;
  decltype(&ask_scratch<float>) scratch;
  decltype(&multiply<float>) gemm;
};

template <class T>
constexpr Routine routine(assay_dtype dtype, const char* name, clblast::Precision precision) {
  return {dtype, name, precision, sizeof(T), ask_scratch<T>, multiply<T>};
}

// Hgemm is left out: it sums in fp16.
constexpr Routine kRoutines[] = {
    routine<float>(ASSAY_FP32, "Sgemm", clblast::Precision::kSingle),
    routine<double>(ASSAY_FP64, "Dgemm", clblast::Precision::kDouble),
    routine<std::complex<float>>(ASSAY_C64, "Cgemm", clblast::Precision::kComplexSingle),
    routine<std::complex<double>>(ASSAY_C128, "Zgemm", clblast::Precision::kComplexDouble),
};

[[noreturn]] void decline(const std::string& reason) {
  throw sdk::Failure(ASSAY_UNSUPPORTED, reason);
}

const Routine& routine_of(assay_dtype dtype) {
  for (const Routine& routine : kRoutines) {
    if (routine.dtype == dtype) return routine;
  }
  decline(dtype == ASSAY_FP16 ? "CLBlast sums fp16 in fp16; use --engine native, which sums in fp32"
                              : "CLBlast has no GEMM for this type");
}

/// CLBlast passes OpenCL's codes on, and adds its own.
void check_clblast(clblast::StatusCode code, const Routine& routine) {
  if (code == clblast::StatusCode::kInvalidLocalMemUsage ||
      code == clblast::StatusCode::kInvalidLocalThreadsTotal ||
      code == clblast::StatusCode::kInvalidLocalThreadsDim) {
    decline("CLBlast's kernel is too large for this device. Try --engine native");
  }
  check(static_cast<cl_int>(code), std::string("CLBlast's ") + routine.name);
}

/// The operands as the core stores them. Matrices at an offset need the most scratch.
Product dense_product(const assay_work& work) {
  const auto place = [](std::uint32_t transposed, std::size_t rows, std::size_t cols) {
    return transposed != 0 ? Placement{1, rows, clblast::Transpose::kYes} : Placement{1, cols};
  };
  return {work.m,
          work.n,
          work.k,
          place(work.transposed_a, work.m, work.k),
          place(work.transposed_b, work.k, work.n),
          place(0, work.m, work.n),
          std::max<std::size_t>(work.batch, 1)};
}

Product product_of(const assay_work& work, const Routine& routine, const assay_matrix* operands) {
  Product product = dense_product(work);
  const auto place = [&](Placement& placement, int operand) {
    const assay_matrix& matrix = operands[operand];
    const bool by_rows = placement.order == clblast::Transpose::kNo;
    placement.offset = matrix.offset / routine.element_bytes;
    placement.stride =
        (by_rows ? matrix.row_stride : matrix.col_stride) / sdk::parts_of(routine.dtype);
    placement.batch_stride = work.batch_strides[operand] / routine.element_bytes;
    const std::size_t lines = by_rows ? matrix.rows : matrix.cols;
    if (placement.offset_of(product.batch - 1) + lines * placement.stride > INT_MAX)
      decline(kTooLarge);
  };
  place(product.a, 0);
  place(product.b, 1);
  place(product.c, 2);
  return product;
}

/// A wrong answer from the library would be reported as a device fault.
void decline_known_fault(const Queue& queue, const Routine& routine) {
  if (CLBLAST_VERSION_MAJOR * 10000 + CLBLAST_VERSION_MINOR * 100 + CLBLAST_VERSION_PATCH >=
      10603) {
    return;
  }
  std::unordered_map<std::string, std::size_t> tuning;
  check_clblast(
      clblast::RetrieveParameters(queue.facts().device, "Xgemm", routine.precision, tuning),
      routine);
  if (tuning["GEMMK"] == 1 && tuning["MWG"] != tuning["NWG"]) {
    decline(
        "CLBlast before 1.6.3 has a bug in the kernel that it picks for this device. Update "
        "it, or use --engine native");
  }
}

/// Above a size, CLBlast works on padded copies of all three matrices in one buffer.
std::size_t scratch_bytes(const Queue& queue, const Routine& routine, const Product& product) {
  std::size_t bytes = 0;
  check_clblast(routine.scratch(queue.handle(), product, bytes), routine);
  if (bytes > queue.facts().buffer_bytes || bytes / routine.element_bytes > INT_MAX) {
    decline(
        "CLBlast's copies of the matrices do not fit one buffer with 32-bit indices. Try a "
        "smaller size or --engine native");
  }
  if (bytes != 0) decline_known_fault(queue, routine);
  return bytes;
}

}  // namespace

assay_layout clblast_layout(const Queue& queue, const assay_work& work) {
  const Routine& routine = routine_of(work.dtype);
  if (std::max({work.m, work.n, work.k}) > INT_MAX ||
      std::max({work.m * work.k, work.k * work.n, work.m * work.n}) >
          INT_MAX / std::max<std::uint64_t>(work.batch, 1)) {
    decline(kTooLarge);
  }
  assay_layout layout = sdk::plain_layout(work.dtype);
  layout.scratch_bytes = scratch_bytes(queue, routine, dense_product(work));
  return layout;
}

JobSpec clblast_spec(Queue& queue, const assay_work& work, const assay_matrix* operands) {
  const Routine& routine = routine_of(work.dtype);
  const std::size_t bytes = scratch_bytes(queue, routine, product_of(work, routine, operands));
  const auto scratch = std::make_shared<Buffer>(bytes != 0 ? queue.create_buffer(bytes) : nullptr);
  return {std::string("CLBlast ") + routine.name,
          [&queue, &routine, work, scratch](const assay_matrix* matrices, bool /*first*/) {
            const Product product = product_of(work, routine, matrices);
            check_clblast(routine.gemm(queue.handle(), product, matrices, scratch->get()), routine);
            return 0;
          },
          gemm_probes(queue, sdk::real_type_of(routine.dtype))};
}

std::string clblast_version() {
  return std::to_string(CLBLAST_VERSION_MAJOR) + '.' + std::to_string(CLBLAST_VERSION_MINOR) + '.' +
         std::to_string(CLBLAST_VERSION_PATCH);
}

void clear_clblast() { clblast::ClearCache(); }

}  // namespace assay::opencl
