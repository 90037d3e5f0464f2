#include "engines.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <string_view>

#include "catalog.hpp"
#include "engine.hpp"

namespace assay::cpu {
namespace {

struct Engine {
  const char* name;
  gemm::LibraryVersion (*find)(const assay_options&);  // null for the one that needs no library
  assay_layout (*layout)(const GemmContext&, const assay_work&);
  std::unique_ptr<sdk::Job> (*prepare)(const GemmContext&, const assay_work&);
};

constexpr std::array<Engine, 3> kEngines = {{
    {"native", nullptr, gemm::native_layout, gemm::prepare_native},
    {"blas",
     [](const assay_options& options) {
       return gemm::find_blas(options.blas != nullptr ? options.blas : "");
     },
     gemm::blas_layout, gemm::prepare_blas},
    {"onednn", [](const assay_options&) { return gemm::find_onednn(); }, gemm::onednn_layout,
     gemm::prepare_onednn},
}};

/// The supervisor names the libraries whose loading has killed an earlier worker.
bool has_failed(const Engine& engine) {
  const char* failed = std::getenv("ASSAY_FAILED_ENGINES");
  return failed != nullptr && std::string_view(failed).find(engine.name) != std::string_view::npos;
}

/// No machine holds 2^56 elements, and below that no count of bytes overflows.
bool is_addressable(std::uint64_t rows, std::uint64_t cols) {
  return rows <= (std::uint64_t{1} << 56) / cols;
}

const Engine& engine_for(const assay_work& work) {
  const std::string_view name = work.engine != nullptr ? work.engine : kEngines[0].name;
  const auto* engine = std::find_if(kEngines.begin(), kEngines.end(),
                                    [&](const Engine& one) { return name == one.name; });
  if (engine == kEngines.end()) {
    throw sdk::Failure(ASSAY_UNSUPPORTED, "the CPU has no engine called " + std::string(name));
  }
  if (gemm::kernels_for(work.dtype, usable_isas(nullptr)).empty()) {
    throw sdk::Failure(ASSAY_UNSUPPORTED, std::string("this CPU has no ") +
                                              sdk::traits_of(work.dtype).name +
                                              " instructions that assay can use");
  }
  if (work.m == 0 || work.n == 0 || work.k == 0) {
    throw sdk::Failure(ASSAY_UNSUPPORTED, "a product needs sizes of at least 1");
  }
  if (!is_addressable(work.m, work.k) || !is_addressable(work.k, work.n) ||
      !is_addressable(work.m, work.n)) {
    throw sdk::Failure(ASSAY_NO_MEMORY, "an operand is larger than any address space");
  }
  if (sdk::is_complex(work.dtype) && (work.transposed_a != 0 || work.transposed_b != 0)) {
    throw sdk::Failure(ASSAY_UNSUPPORTED, "complex operands cannot be transposed");
  }
  if (work.repeatable != 0 && engine->find != nullptr) {
    throw sdk::Failure(
        ASSAY_UNSUPPORTED,
        "a burn must move work from core to core, which a library cannot do; use --engine native");
  }
  return *engine;
}

}  // namespace

std::string find_gemm_engines(const assay_options& options, const assay_inventory& inventory) {
  std::string names;
  for (const Engine& engine : kEngines) {
    try {
      if (engine.find != nullptr && !has_failed(engine)) {
        const gemm::LibraryVersion found = engine.find(options);
        inventory.library(inventory.context, found.library.c_str(), found.version.c_str());
        if (found.threading != nullptr)
          inventory.library(inventory.context, "BLAS threading", found.threading);
        if (found.thread_limit != 0 && found.thread_limit < options.threads) {
          inventory.library(inventory.context, "BLAS thread limit",
                            std::to_string(found.thread_limit).c_str());
        }
      }
      names.append(names.empty() ? "" : ",").append(engine.name);
    } catch (const sdk::Failure& failure) {
      inventory.absent(inventory.context, engine.name, failure.what());
    }
  }
  return names;
}

assay_layout gemm_layout(const GemmContext& context, const assay_work& work) {
  return engine_for(work).layout(context, work);
}

std::unique_ptr<sdk::Job> prepare_gemm(const GemmContext& context, const assay_work& work,
                                       const assay_matrix* operands) {
  const assay_layout layout = gemm_layout(context, work);
  const std::uint64_t parts = sdk::parts_of(work.dtype);
  const auto fits = [&](const assay_matrix& matrix, std::uint64_t rows, std::uint64_t cols,
                        assay_format format, bool transposed) {
    return matrix.format == format && matrix.rows == rows && matrix.cols == cols * parts &&
           matrix.col_stride == (transposed ? rows : 1) &&
           matrix.row_stride == (transposed ? 1 : matrix.cols);
  };
  if (!fits(operands[0], work.m, work.k, layout.input, work.transposed_a != 0) ||
      !fits(operands[1], work.k, work.n, layout.input, work.transposed_b != 0) ||
      !fits(operands[2], work.m, work.n, layout.output, false)) {
    throw sdk::Failure(ASSAY_ERROR, "the operands do not have the layout that was asked for");
  }
  return engine_for(work).prepare(context, work);
}

}  // namespace assay::cpu
