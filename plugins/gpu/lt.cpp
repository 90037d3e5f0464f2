// GEMM through cuBLASLt or hipBLASLt, whose interfaces differ in little but their names.
#include <memory>
#include <string>

#include "gemm.hpp"
#include "library.hpp"

#ifdef __HIP_PLATFORM_AMD__
#include "hip/hipblaslt.hpp"
#else
#include "cuda/cublaslt.hpp"
#endif

namespace assay::gpu {
namespace {

/// The heuristic's first choice is often not the fastest, and its ninth hardly ever is.
constexpr int kCandidates = 8;

template <class Native>
using Owned = std::shared_ptr<std::remove_pointer_t<Native>>;

/// One product, described to the library. The library is column-major, and the same bytes read
/// that way are the transposes, so it is asked for C' = B' A'.
class Matmul {
 public:
  Matmul(const Product& product, const Stream& stream)
      : product_(product),
        stream_(stream),
        types_(lt::types_of(product)),
        handle_(create<LT(Handle_t)>(ASSAY_NEED(library_, LT(Create)),
                                     ASSAY_NEED(library_, LT(Destroy)))),
        description_(create<LT(MatmulDesc_t)>(ASSAY_NEED(library_, LT(MatmulDescCreate)),
                                              ASSAY_NEED(library_, LT(MatmulDescDestroy)),
                                              types_.compute, types_.scale)),
        first_(product.transposed_b ? layout(1, product.k, product.n, product.b_stride)
                                    : layout(1, product.n, product.k, product.b_stride)),
        second_(product.transposed_a ? layout(0, product.m, product.k, product.a_stride)
                                     : layout(0, product.k, product.m, product.a_stride)),
        result_(layout(2, product.n, product.m, product.c_stride)),
        workspace_(device_memory(lt::kWorkspaceBytes)) {
    const auto transpose = [&](LT(MatmulDescAttributes_t) side, bool transposed) {
      const std::int32_t operation = transposed ? BLAS(_OP_T) : BLAS(_OP_N);
      check(ASSAY_NEED(library_, LT(MatmulDescSetAttribute))(description_.get(), side, &operation,
                                                             sizeof operation),
            "describing the product");
    };
    transpose(BLAS(LT_MATMUL_DESC_TRANSA), product.transposed_b);
    transpose(BLAS(LT_MATMUL_DESC_TRANSB), product.transposed_a);
    wait_for_device();
  }

  /// Asks again without split-k if every algorithm of the first answer is filtered out.
  [[nodiscard]] std::vector<lt::Candidate> candidates() const {
    std::vector<lt::Candidate> found = propose(true);
    if (found.empty()) found = propose(false);
    if (found.empty()) {
      throw sdk::Failure(ASSAY_UNSUPPORTED,
                         std::string(lt::kTitle) + " has no kernel for this type and size");
    }
    return found;
  }

  void enqueue(const LT(MatmulAlgo_t) & algorithm, const assay_matrix* operands) const {
    void* c = sdk::data_of<char>(operands[2]);
    check(matmul_(handle_.get(), description_.get(), one_in(product_.dtype),
                  sdk::data_of<char>(operands[1]), first_.get(), sdk::data_of<char>(operands[0]),
                  second_.get(), zero_in_any_type(), c, result_.get(), c, result_.get(), &algorithm,
                  workspace_.get(), lt::kWorkspaceBytes,
                  static_cast<GPU(Stream_t)>(stream_.native())),
          "a product");
  }

 private:
  void check(lt::Status status, const char* doing) const {
    if (status == BLAS(_STATUS_SUCCESS)) return;
    const std::string reason = std::string(lt::kTitle) + ": " + doing + " failed with status " +
                               std::to_string(static_cast<int>(status));
    // The library only says that a launch failed. If the GPU failed, the runtime gives the cause.
    stream_.wait();
    if (lt::means_no_kernel(status)) {
      throw sdk::Failure(ASSAY_UNSUPPORTED,
                         reason + ": it has no kernel for this work on this GPU");
    }
    if (status == BLAS(_STATUS_ALLOC_FAILED)) {
      throw sdk::Failure(ASSAY_NO_MEMORY, reason + ": no memory. Use a smaller size.");
    }
    throw sdk::Failure(ASSAY_ERROR, reason + ". " + lt::kHowToDebug);
  }

  template <class Native, class Create, class Destroy, class... Arguments>
  Owned<Native> create(Create* make, Destroy* destroy, Arguments... arguments) const {
    Native native = nullptr;
    check(make(&native, arguments...), "setting up");
    return {native, destroy};
  }

  /// Of A (0), B (1) or C (2).
  [[nodiscard]] Owned<LT(MatrixLayout_t)> layout(int operand, std::uint64_t rows,
                                                 std::uint64_t cols, std::uint64_t stride) const {
    auto made = create<LT(MatrixLayout_t)>(
        ASSAY_NEED(library_, LT(MatrixLayoutCreate)), ASSAY_NEED(library_, LT(MatrixLayoutDestroy)),
        operand == 2 ? types_.output : types_.input, rows, cols, static_cast<std::int64_t>(stride));
    if (product_.batch == 1) return made;
    const auto set = [&](LT(MatrixLayoutAttribute_t) attribute, auto value) {
      check(ASSAY_NEED(library_, LT(MatrixLayoutSetAttribute))(made.get(), attribute, &value,
                                                               sizeof value),
            "describing the batch");
    };
    set(BLAS(LT_MATRIX_LAYOUT_BATCH_COUNT), static_cast<std::int32_t>(product_.batch));
    set(BLAS(LT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET),
        static_cast<std::int64_t>(product_.batch_strides[operand]));
    return made;
  }

  [[nodiscard]] std::vector<lt::Candidate> propose(bool may_split) const {
    const auto preference =
        create<LT(MatmulPreference_t)>(ASSAY_NEED(library_, LT(MatmulPreferenceCreate)),
                                       ASSAY_NEED(library_, LT(MatmulPreferenceDestroy)));
    const auto prefer = [&](LT(MatmulPreferenceAttributes_t) attribute, auto value) {
      check(ASSAY_NEED(library_, LT(MatmulPreferenceSetAttribute))(preference.get(), attribute,
                                                                   &value, sizeof value),
            "stating preferences");
    };
    prefer(BLAS(LT_MATMUL_PREF_MAX_WORKSPACE_BYTES), lt::kWorkspaceBytes);
    lt::restrict_algorithms(product_, may_split, prefer);

    std::vector<LT(MatmulHeuristicResult_t)> results(kCandidates);
    int count = 0;
    const lt::Status status = ASSAY_NEED(library_, LT(MatmulAlgoGetHeuristic))(
        handle_.get(), description_.get(), first_.get(), second_.get(), result_.get(),
        result_.get(), preference.get(), kCandidates, results.data(), &count);
    if (lt::means_no_kernel(status)) return {};
    check(status, "choosing a kernel");

    std::vector<lt::Candidate> found;
    for (int rank = 0; rank < count; ++rank) {
      if (results[rank].state != BLAS(_STATUS_SUCCESS)) continue;
      if (auto accepted = lt::filter_algorithm(library_, product_, results[rank].algo))
        found.push_back(*accepted);
    }
    return found;
  }

  Library library_ = lt::load();
  decltype(&LT(Matmul)) matmul_ = ASSAY_NEED(library_, LT(Matmul));
  Product product_;
  const Stream& stream_;
  lt::Types types_;
  Owned<LT(Handle_t)> handle_;
  Owned<LT(MatmulDesc_t)> description_;
  Owned<LT(MatrixLayout_t)> first_, second_, result_;
  Handle workspace_;
};

/// One algorithm, stream and workspace for a job's whole life is what makes its bits repeat.
std::vector<Variant> variants(const Product& product, const Stream& stream) {
  const auto matmul = std::make_shared<const Matmul>(product, stream);
  std::vector<Variant> all;
  for (const lt::Candidate& candidate : matmul->candidates()) {
    all.push_back({candidate.name, [matmul, algorithm = candidate.algorithm](const auto* operands) {
                     matmul->enqueue(algorithm, operands);
                   }});
  }
  return all;
}

}  // namespace

Engine lt_engine() {
  return {lt::kName,
          lt::version,
          lt::refusal,
          variants,
          lt::kWorkspaceBytes + lt::kHandleBytes,
          in_every_type,
          lt::is_too_old,
          lt::kIsDeterministic};
}

}  // namespace assay::gpu
