// What each engine gives engines.cpp, which has already checked the work's sizes and strides.
#pragma once

#include <memory>
#include <string>

#include "engines.hpp"

namespace assay::cpu::gemm {

struct LibraryVersion {
  std::string library, version;
  const char* threading = nullptr;  // of a BLAS: "OpenMP", "pthreads", "none" or "unknown"
  std::uint64_t thread_limit = 0;   // that it was built with; 0 if none is known
};

// A `find` throws ASSAY_UNAVAILABLE with what to do, and a `layout` throws ASSAY_UNSUPPORTED for
// work that its engine declines.

assay_layout native_layout(const GemmContext& context, const assay_work& work);
std::unique_ptr<sdk::Job> prepare_native(const GemmContext& context, const assay_work& work);

LibraryVersion find_blas(const std::string& path);
assay_layout blas_layout(const GemmContext& context, const assay_work& work);
std::unique_ptr<sdk::Job> prepare_blas(const GemmContext& context, const assay_work& work);

LibraryVersion find_onednn();
assay_layout onednn_layout(const GemmContext& context, const assay_work& work);
std::unique_ptr<sdk::Job> prepare_onednn(const GemmContext& context, const assay_work& work);

}  // namespace assay::cpu::gemm
