#include "requests.hpp"

#include <assay/sdk/scalar.hpp>
#include <vector>

#include "bytes.hpp"

namespace assay::pytorch {
namespace {

const char* type_name(assay_format format, bool complex = false) {
  switch (format) {
    case ASSAY_FORMAT_F64: return complex ? "complex128" : "float64";
    case ASSAY_FORMAT_F32: return complex ? "complex64" : "float32";
    case ASSAY_FORMAT_F16: return "float16";
    case ASSAY_FORMAT_BF16: return "bfloat16";
    case ASSAY_FORMAT_E4M3: return "float8_e4m3fn";
    case ASSAY_FORMAT_E4M3_FNUZ: return "float8_e4m3fnuz";
    case ASSAY_FORMAT_I8: return "int8";
    case ASSAY_FORMAT_I16: return "int16";
    case ASSAY_FORMAT_I32: return "int32";
    case ASSAY_FORMAT_BOOL: break;
  }
  return "bool";
}

/// Both are in elements.
Argument axis(std::uint64_t size, std::uint64_t stride) { return Argument::list({size, stride}); }

/// A tensor from the matrix's first scalar on.
Argument view(const assay_matrix& matrix, const char* type, const std::vector<Argument>& axes) {
  return Argument::list({bytes_of(matrix).handle(), matrix.offset, type, Argument::list(axes)});
}

std::uint64_t padded(std::uint64_t size, std::uint64_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

Request product_views(const assay_work& work, const assay_layout& layout,
                      const assay_matrix* operands) {
  const std::uint64_t parts = sdk::parts_of(work.dtype);
  const auto matrix_view = [&](int index, std::uint64_t rows, std::uint64_t cols) {
    const assay_matrix& matrix = operands[index];
    std::vector<Argument> axes;
    if (work.batch > 1) {
      const std::uint64_t element_bytes = parts * sdk::size_of(matrix.format);
      axes.push_back(axis(work.batch, work.batch_strides[index] / element_bytes));
    }
    axes.push_back(axis(rows, matrix.row_stride / parts));
    axes.push_back(axis(cols, matrix.col_stride));
    return view(matrix, type_name(matrix.format, parts == 2), axes);
  };
  const std::uint64_t m = padded(work.m, layout.pad_m);
  const std::uint64_t n = padded(work.n, layout.pad_n);
  const std::uint64_t k = padded(work.k, layout.pad_k);
  return {matrix_view(0, m, k), matrix_view(1, k, n), matrix_view(2, m, n)};
}

/// Scalars move as integers of their size, which every device has.
Argument permuted_view(const assay_matrix& matrix, const assay_work& work,
                       std::uint64_t assay_axis::*stride) {
  std::vector<Argument> axes;
  for (std::uint32_t i = 0; i < work.axis_count; ++i)
    axes.push_back(axis(work.axes[i].extent, work.axes[i].*stride));
  const std::string type = "int" + std::to_string(8 * sdk::size_of(matrix.format));
  return view(matrix, type.c_str(), axes);
}

}  // namespace

Request prepare_product_request(const assay_work& work, const assay_layout& layout) {
  const bool complex = sdk::is_complex(work.dtype);
  return {"prepare_product", type_name(layout.input, complex), type_name(layout.output, complex),
          work.dtype == ASSAY_TF32 ? 1 : 0, work.repeatable};
}

Request run_request(const assay_work& work, const assay_layout& layout,
                    const assay_matrix* operands, const assay_matrix& scratch,
                    std::uint64_t iterations) {
  const auto run = [&](const char* name, Request views) {
    views.insert(views.begin(), {"run", name, iterations, double{work.scalar}});
    return views;
  };
  const auto vector = [&](const assay_matrix& matrix, const char* type = "float32") {
    return view(matrix, type, {axis(work.n, 1)});
  };
  switch (work.op) {
    case ASSAY_OP_GEMM: return run("product", product_views(work, layout, operands));
    case ASSAY_OP_PERMUTE:
      return run("copy", {permuted_view(operands[0], work, &assay_axis::from_stride),
                          permuted_view(operands[1], work, &assay_axis::to_stride)});
    case ASSAY_OP_FILL: return run("fill", {vector(operands[0])});
    case ASSAY_OP_COPY: return run("copy", {vector(operands[0]), vector(operands[1])});
    case ASSAY_OP_READ: return run("read", {vector(operands[0], "int32")});
    case ASSAY_OP_TRIAD:
      return run("triad", {vector(operands[0]), vector(operands[1]), vector(operands[2])});
    default: break;
  }
  const bool stored = work.op != ASSAY_OP_REDUCE;
  return run("pipeline",
             {vector(operands[0]), vector(operands[1]), vector(operands[2]),
              vector(stored ? operands[3] : scratch), vector(stored ? operands[4] : scratch)});
}

}  // namespace assay::pytorch
