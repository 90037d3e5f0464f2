// The engines that multiply matrices.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "job.hpp"

namespace assay::gpu {

/// Row-major C = A B over the padded sizes. Strides count elements, so a complex number is one.
struct Product {
  assay_dtype dtype;
  assay_format input;
  std::uint64_t m, n, k;
  std::uint64_t a_stride, b_stride, c_stride;
  bool transposed_a, transposed_b;
  std::uint64_t batch;
  std::uint64_t batch_strides[3];  // of A, B and C
};

/// The factors in C = 1 A B + 0 C, which BLAS wants in the type that it computes in.
const void* one_in(assay_dtype dtype);
const void* zero_in_any_type();

struct Engine {
  const char* name;
  /// Loads its library, or throws ASSAY_UNAVAILABLE. Null for an engine that needs none.
  std::string (*version)();
  /// Why it cannot compute in that type on that card, or null.
  const char* (*refusal)(const Card& card, assay_dtype dtype);
  std::vector<Variant> (*variants)(const Product& product, const Stream& stream);
  std::uint64_t scratch_bytes;
  /// Whether it is the card's best engine for the type, whose rate says how healthy the card is.
  bool (*is_judged)(assay_dtype dtype);
  /// Whether the library is older than the card or the type. Null for one that never is.
  bool (*is_too_old)(const Card& card, assay_dtype dtype) = nullptr;
  /// Whether its maker promises the same bits from every run.
  bool is_deterministic = false;
};

/// The types that no vendor library has.
inline bool has_native_kernel(assay_dtype dtype) {
  return dtype == ASSAY_INT16 || dtype == ASSAY_INT32 || dtype == ASSAY_BOOL;
}

inline bool in_every_type(assay_dtype /*dtype*/) { return true; }

/// cuBLASLt or hipBLASLt.
Engine lt_engine();
Engine rocblas_engine();
/// The vendor's libraries, the best first.
std::vector<Engine> library_engines();
/// `native`, then those.
std::vector<Engine> all_engines();

/// Throws where the engine declines the work.
assay_layout gemm_layout(const Card& card, const assay_work& work);
std::unique_ptr<sdk::Job> gemm_job(Queue& queue, const JobRequest& request);

}  // namespace assay::gpu
