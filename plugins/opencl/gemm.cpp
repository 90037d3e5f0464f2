// The `native` engine, and the ceiling of every GEMM.
#include <algorithm>
#include <bit>
#include <memory>
#include <sources.hpp>

#include "work.hpp"

namespace assay::opencl {
namespace {

struct Type {
  assay_dtype dtype;
  const char* macro;
  const char* arithmetic;
  std::uint32_t number_bytes;
  /// The type whose register-only loop is this one's ceiling. A compiler may pack narrow integers
  /// into instructions that a plain loop does not get, so they have none.
  std::optional<assay_dtype> bounded_by;
};

constexpr Type kTypes[] = {
    {ASSAY_FP64, "TYPE_FP64", "fp64 multiply-add", 8, ASSAY_FP64},
    {ASSAY_FP32, "TYPE_FP32", "fp32 multiply-add", 4, ASSAY_FP32},
    {ASSAY_FP16, "TYPE_FP16", "fp32 multiply-add", 4, ASSAY_FP32},
    {ASSAY_BF16, "TYPE_BF16", "fp32 multiply-add", 4, ASSAY_FP32},
    {ASSAY_INT8, "TYPE_INT8", "int32 multiply-add", 4, std::nullopt},
    {ASSAY_INT16, "TYPE_INT16", "int16 multiply-add", 2, std::nullopt},
    {ASSAY_INT32, "TYPE_INT32", "int32 multiply-add", 4, ASSAY_INT32},
    {ASSAY_BOOL, "TYPE_BOOL", "byte and-or", 1, std::nullopt},
};

const Type& type_of(assay_dtype dtype) {
  for (const Type& type : kTypes) {
    if (type.dtype == dtype) return type;
  }
  throw sdk::Failure(ASSAY_UNSUPPORTED,
                     sdk::is_complex(dtype)
                         ? "on OpenCL, complex types need --engine clblast"
                         : "OpenCL has no portable way to reach matrix units for this type");
}

/// A work-group of side x side items computes a tile of C. At most 24 KiB of the 32 KiB of local
/// memory that every device has are used.
struct Tiling {
  static constexpr std::uint64_t kItemCols = 8;
  static constexpr std::uint64_t kDepth = 16;
  std::uint64_t side, item_rows;

  [[nodiscard]] std::uint64_t rows() const { return side * item_rows; }
  [[nodiscard]] std::uint64_t cols() const { return side * kItemCols; }
};

Tiling tiling_of(const Facts& facts) {
  // On a CPU, a barrier between several items would move their sums out of registers.
  std::uint64_t side = 16;
  while (side * side > facts.group_size) side /= 2;
  return {side, side == 1 ? 12U : 4U};
}

// Enough to hide the latency of two pipelines, and few enough for AVX2's 16 registers.
constexpr std::uint64_t kPeakChains = 12;

/// At least 2, since some GPUs only reach their peak with packed pairs.
std::uint64_t peak_width(const Facts& facts, const Type& type) {
  return std::bit_floor(std::clamp(facts.vector_bytes / type.number_bytes, 2U, 16U));
}

Source source_of(const Facts& facts, const Type& type, const assay_work& work = {}) {
  const Tiling tiling = tiling_of(facts);
  return {{sources::kGemm},
          define(type.macro, 1) + define("SIDE", tiling.side) + define("ROWS", tiling.item_rows) +
              define("DEPTH", Tiling::kDepth) + define("TRANSPOSED_A", work.transposed_a) +
              define("TRANSPOSED_B", work.transposed_b) + define("PEAK_CHAINS", kPeakChains) +
              define("PEAK_WIDTH", peak_width(facts, type))};
}

}  // namespace

assay_layout native_gemm_layout(const assay_work& work) {
  type_of(work.dtype);
  assay_layout layout = sdk::plain_layout(work.dtype);
  layout.deterministic = 1;
  return layout;
}

JobSpec native_gemm_spec(Queue& queue, const assay_work& work) {
  const Type& type = type_of(work.dtype);
  const Tiling tiling = tiling_of(queue.facts());
  const Grid grid = {std::max<std::uint64_t>(work.batch, 1) * divide_up(work.m, tiling.rows()) *
                         divide_up(work.n, tiling.cols()),
                     tiling.side * tiling.side};
  cl_kernel kernel = queue.kernel(source_of(queue.facts(), type, work), "gemm");
  return {std::to_string(tiling.rows()) + 'x' + std::to_string(tiling.cols()) + " tiles, " +
              type.arithmetic,
          [&queue, kernel, grid, work](const assay_matrix* operands, bool /*first*/) {
            queue.launch(kernel, grid, operands[0], operands[1], operands[2], work.batch_strides[0],
                         work.batch_strides[1], work.batch_strides[2]);
            return 0;
          },
          gemm_probes(queue, work.dtype)};
}

std::vector<CeilingProbe> gemm_probes(Queue& queue, assay_dtype dtype) {
  const std::optional<assay_dtype> bound = type_of(dtype).bounded_by;
  if (!bound) return {};
  const Type& type = type_of(*bound);
  const Source source = source_of(queue.facts(), type);
  const Grid grid = queue.widest_grid();
  const std::uint64_t lanes = grid.groups * grid.group_size * peak_width(queue.facts(), type);
  // A few milliseconds a launch on a CPU core and on a GPU's unit alike.
  const auto rounds = static_cast<cl_uint>((1U << 19) / grid.group_size);
  const cl_float spread = *bound == ASSAY_INT32 ? 3.0F : 0x1p-40F;
  const auto sink = std::make_shared<Buffer>();
  const auto enqueue = [&queue, source, grid, spread, rounds, sink,
                        bytes = lanes * type.number_bytes] {
    if (!*sink) *sink = queue.create_buffer(bytes);
    queue.launch(queue.kernel(source, "peak"), grid, spread, rounds, sink->get());
  };
  return {{enqueue, 2.0 * kPeakChains * rounds * static_cast<double>(lanes)}};
}

}  // namespace assay::opencl
