// The engine `blas`: any library with the C interface to the BLAS.
#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <sstream>

#include "engine.hpp"
#include "library.hpp"
#include "operand.hpp"

namespace assay::cpu::gemm {
namespace {

// Integers are passed as 64 bits whatever the library was built with. On x86-64 and AArch64 Linux
// each takes a whole register or stack slot, low half first, so a 32-bit library reads the same
// value for as long as it fits.
using Int = std::int64_t;
constexpr Int kLargest = std::numeric_limits<std::int32_t>::max();
constexpr Int kRowMajor = 101;
constexpr Int kAsStored = 111;
constexpr Int kTransposed = 112;

/// Real factors are passed by value, and complex ones by address.
template <class Factor>
using Gemm = void(Int order, Int a_form, Int b_form, Int m, Int n, Int k, Factor alpha,
                  const void* a, Int lda, const void* b, Int ldb, Factor beta, void* c, Int ldc);

/// Builds with 64-bit integers often add a prefix or suffix to their symbols.
struct SymbolAffixes {
  const char* prefix;
  const char* suffix;
};
constexpr std::array<SymbolAffixes, 5> kAffixes = {
    {{"", ""}, {"", "64_"}, {"", "_64"}, {"scipy_", ""}, {"scipy_", "64_"}}};

enum class Reserving { kToLoad, kToMultiply };

/// OpenBLAS reserves 128 MiB for each thread when it is loaded and when it first multiplies, and
/// retries forever if it cannot. Each happens once in a process.
template <Reserving>
void require_address_space() {
  static bool had_room = false;
  if (had_room) return;
  const std::size_t mib =
      160 * std::size_t{1U + std::max(omp_get_max_threads(), omp_get_num_procs())};
  void* trial = mmap(nullptr, mib << 20, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (trial == MAP_FAILED) {
    throw sdk::Failure(ASSAY_UNAVAILABLE, "a BLAS may reserve " + std::to_string(mib) +
                                              " MiB of memory, and this process cannot. Raise "
                                              "`ulimit -v`, or use --engine native.");
  }
  munmap(trial, mib << 20);
  had_room = true;
}

std::vector<std::string> candidates(const std::string& path) {
  if (!path.empty()) return {path};
  // The OpenMP build shares the team's threads; the default build starts a competing pool.
  const char* openmp = "/usr/lib/" ASSAY_LIBRARY_ARCHITECTURE "/openblas-openmp/libopenblas.so.0";
  return {openmp,         "libopenblaso.so.0", "libopenblas.so.0", "libflexiblas.so.3",
          "libblis.so.4", "libcblas.so.3",     "libblas.so.3"};
}

Library load(const std::string& path) {
  require_address_space<Reserving::kToLoad>();
  return {candidates(path), path.empty()
                                ? "Install libopenblas0-openmp, or name a library with --blas."
                                : "--blas takes the path of a shared CBLAS library."};
}

/// The word after `mark`.
std::string word_after(const std::string& text, const std::string& mark) {
  const std::size_t at = text.find(mark);
  std::string word = "unknown";
  if (at != std::string::npos) std::istringstream(text.substr(at + mark.size())) >> word;
  return word;
}

class Blas {
 public:
  explicit Blas(const std::string& path) : library_(load(path)) {
    // By default, MKL loads Intel's OpenMP, whose threads would compete with the team's.
    constexpr int kGnuThreads = 3;
    if (auto* layer = find<int(int)>("MKL_Set_Threading_Layer")) layer(kGnuThreads);
    for (const SymbolAffixes& given : kAffixes) {
      affixes_ = given;
      if (find<void()>("cblas_sgemm") != nullptr) return;
    }
    throw sdk::Failure(
        ASSAY_UNAVAILABLE,
        library_.file() + " is not a CBLAS library: it lacks cblas_sgemm. " +
            "Use --blas with a library such as libopenblas.so, libblis.so or libmkl_rt.so.");
  }

  template <class Function>
  [[nodiscard]] Function* find(const std::string& name) const {
    return library_.find<Function>(affixes_.prefix + name + affixes_.suffix);
  }

  [[nodiscard]] LibraryVersion identity() const {
    if (auto* config = find<const char*()>("openblas_get_config")) {
      return {"OpenBLAS", word_after(config(), "OpenBLAS ")};
    }
    if (auto* version = find<const char*()>("bli_info_get_version_str")) return {"BLIS", version()};
    if (auto* describe = find<void(char*, int)>("MKL_Get_Version_String")) {
      std::array<char, 256> text{};
      describe(text.data(), text.size() - 1);
      return {"MKL", word_after(text.data(), "Version ")};
    }
    return {"CBLAS", library_.file()};
  }

  /// The library's name, and the CPU type that it has detected.
  [[nodiscard]] std::string kernel() const {
    std::string name = identity().library;
    if (auto* core = find<const char*()>("openblas_get_corename")) return name + " " + core();
    auto* architecture = find<int()>("bli_arch_query_id");
    auto* name_of_arch = find<const char*(int)>("bli_arch_string");
    if (architecture != nullptr && name_of_arch != nullptr)
      return name + " " + name_of_arch(architecture());
    return name;
  }

  [[nodiscard]] bool shares_the_teams_threads() const {
    return library_.find<void()>("GOMP_parallel") != nullptr || identity().library == "MKL";
  }

  [[nodiscard]] const char* threading() const {
    if (shares_the_teams_threads()) return "OpenMP";
    for (const char* name : {"openblas_get_parallel", "bli_info_get_enable_threading"}) {
      if (auto* threaded = find<int()>(name)) return threaded() != 0 ? "pthreads" : "none";
    }
    return "unknown";
  }

  /// OpenBLAS has buffers for a number of threads that is fixed when it is built.
  [[nodiscard]] std::uint64_t thread_limit() const {
    auto* config = find<const char*()>("openblas_get_config");
    if (config == nullptr) return 0;
    const std::string text = config();
    if (text.find("SINGLE_THREADED") != std::string::npos) return 1;
    return std::strtoull(word_after(text, "MAX_THREADS=").c_str(), nullptr, 10);
  }

  void use_threads(int threads) const {
    // An OpenMP library that hides its own call follows OpenMP's count, which the team has set.
    if (auto* dynamic = find<void(int)>("MKL_Set_Dynamic")) dynamic(0);
    for (const char* name : {"openblas_set_num_threads", "bli_thread_set_num_threads",
                             "MKL_Set_Num_Threads", "flexiblas_set_num_threads"}) {
      if (auto* set = find<void(Int)>(name)) set(threads);
    }
  }

 private:
  Library library_;
  SymbolAffixes affixes_ = kAffixes[0];
};

using Routine = void (*)();

Routine routine_for(const Blas& blas, assay_dtype dtype) {
  const char* name = dtype == ASSAY_FP32   ? "cblas_sgemm"
                     : dtype == ASSAY_FP64 ? "cblas_dgemm"
                     : dtype == ASSAY_C64  ? "cblas_cgemm"
                     : dtype == ASSAY_C128 ? "cblas_zgemm"
                                           : nullptr;
  if (name == nullptr) {
    throw sdk::Failure(ASSAY_UNSUPPORTED, "a BLAS has only fp32, fp64, c64 and c128");
  }
  Routine routine = blas.find<void()>(name);
  if (routine == nullptr)
    throw sdk::Failure(ASSAY_UNSUPPORTED, std::string("the BLAS lacks ") + name);
  return routine;
}

class BlasJob : public sdk::Job {
 public:
  BlasJob(const GemmContext& context, const assay_work& work)
      : team_(*context.team),
        blas_(context.blas),
        routine_(routine_for(blas_, work.dtype)),
        work_(work),
        has_own_threads_(!blas_.shares_the_teams_threads()) {
    require_address_space<Reserving::kToMultiply>();
    blas_.use_threads(team_.size());
  }

  [[nodiscard]] std::string kernel() const override { return blas_.kernel(); }

  void run(const assay_matrix* operands, std::uint64_t iterations, std::uint64_t) override {
    static constexpr std::array<float, 3> kFloats = {1, 0, 0};
    static constexpr std::array<double, 3> kDoubles = {1, 0, 0};
    // The team's idle threads would spin for milliseconds on the CPUs that the library needs.
    if (has_own_threads_) omp_pause_resource_all(omp_pause_soft);
    for (std::uint64_t done = 0; done < iterations; ++done) {
      switch (work_.dtype) {
        case ASSAY_FP32: call<float>(operands, 1, 0); break;
        case ASSAY_FP64: call<double>(operands, 1, 0); break;
        case ASSAY_C64: call<const void*>(operands, kFloats.data(), &kFloats[1]); break;
        default: call<const void*>(operands, kDoubles.data(), &kDoubles[1]);
      }
    }
  }

  assay_ceiling ceiling(double seconds) override {
    return library_ceiling(team_, work_.dtype, seconds);
  }

 private:
  template <class Factor>
  void call(const assay_matrix* operands, Factor one, Factor zero) const {
    const auto m = static_cast<Int>(work_.m);
    const auto n = static_cast<Int>(work_.n);
    const auto k = static_cast<Int>(work_.k);
    const bool turned_a = work_.transposed_a != 0;
    const bool turned_b = work_.transposed_b != 0;
    for (std::uint64_t product = 0; product < products_in(work_); ++product) {
      const auto data = [&](int which) {
        return Operand(operands[which], product, work_.batch_strides[which]).data;
      };
      reinterpret_cast<Gemm<Factor>*>(routine_)(
          kRowMajor, turned_a ? kTransposed : kAsStored, turned_b ? kTransposed : kAsStored, m, n,
          k, one, data(0), turned_a ? m : k, data(1), turned_b ? k : n, zero, data(2), n);
    }
  }

  const Team& team_;
  Blas blas_;
  Routine routine_;
  assay_work work_;
  bool has_own_threads_;
};

}  // namespace

LibraryVersion find_blas(const std::string& path) {
  const Blas blas(path);
  LibraryVersion found = blas.identity();
  found.threading = blas.threading();
  found.thread_limit = blas.thread_limit();
  return found;
}

assay_layout blas_layout(const GemmContext& context, const assay_work& work) {
  routine_for(Blas(context.blas), work.dtype);
  if (std::max({work.m, work.n, work.k}) > kLargest) {
    throw sdk::Failure(ASSAY_UNSUPPORTED,
                       "BLAS sizes are limited to 2^31 - 1; use --engine native for this size");
  }
  return library_layout(*context.team, work.dtype);
}

std::unique_ptr<sdk::Job> prepare_blas(const GemmContext& context, const assay_work& work) {
  return std::make_unique<BlasJob>(context, work);
}

}  // namespace assay::cpu::gemm
