// The engine `onednn`: oneDNN's matmul primitive on plain operands, so that whatever it reorders is
// inside the timing. The part of its C interface that is needed is declared here, for versions
// 2 and 3, so that one build loads whichever a machine has.
#include <algorithm>
#include <array>
#include <assay/sdk/scalar.hpp>
#include <cstdlib>
#include <limits>

#include "engine.hpp"
#include "library.hpp"
#include "operand.hpp"

namespace assay::cpu::gemm {
namespace {

using Handle = void*;
using Owned = std::unique_ptr<void, int (*)(Handle)>;

// Values from dnnl_types.h, which both versions share.
constexpr int kOutOfMemory = 1, kUnimplemented = 3;
constexpr int kF16 = 1, kBf16 = 2, kF32 = 3, kS32 = 4, kS8 = 5;
constexpr int kCpuEngine = 1, kInOrder = 1, kQueryName = 8, kStrictMath = 0;
constexpr std::array<int, 3> kRoles = {1, 33, 17};  // source, weights and destination

struct Version {
  int major, minor, patch;
};

struct Argument {
  int role;
  Handle memory;
};

/// Room for a descriptor of version 2, where they are structures of at most 2840 bytes.
struct alignas(8) DescriptorStorage {
  std::array<char, 4096> bytes{};
};

Library load() {
  const char* path = std::getenv("ASSAY_ONEDNN");
  if (path != nullptr && *path != 0) {
    return {{path}, "ASSAY_ONEDNN takes the path of libdnnl.so."};
  }
  return {{"libdnnl.so.3", "libdnnl.so.2"},
          "Install oneDNN (libdnnl2 or libdnnl3), or set ASSAY_ONEDNN to the path of libdnnl.so."};
}

Version version_of(const Library& library) {
  const Version version = *library.need<const Version*()>("dnnl_version")();
  if (version.major != 2 && version.major != 3) {
    throw sdk::Failure(ASSAY_UNAVAILABLE, library.file() + " is oneDNN " +
                                              std::to_string(version.major) +
                                              ", but assay supports only versions 2 and 3");
  }
  return version;
}

/// The types of the inputs and of the output.
std::array<int, 2> types_for(assay_dtype dtype) {
  switch (dtype) {
    case ASSAY_FP32: return {kF32, kF32};
    case ASSAY_FP16: return {kF16, kF16};
    case ASSAY_BF16: return {kBf16, kBf16};
    case ASSAY_INT8: return {kS8, kS32};
    default: throw sdk::Failure(ASSAY_UNSUPPORTED, "oneDNN has only fp32, fp16, bf16 and int8");
  }
}

/// In scalars. The library reads twelve of each.
struct Dimensions {
  int count;
  std::array<std::uint64_t, 12> extents, strides;
};

Dimensions shape_of(const assay_work& work, int operand, std::uint64_t rows, std::uint64_t cols,
                    bool transposed) {
  const std::uint64_t row_stride = transposed ? 1 : cols;
  const std::uint64_t col_stride = transposed ? rows : 1;
  if (work.batch <= 1) return {2, {rows, cols}, {row_stride, col_stride}};
  const sdk::DtypeTraits& type = sdk::traits_of(work.dtype);
  const std::uint64_t given =
      work.batch_strides[operand] / sdk::size_of(operand < 2 ? type.input : type.output);
  return {3, {work.batch, rows, cols}, {std::max(given, rows * cols), row_stride, col_stride}};
}

/// A product that oneDNN supports. Creating one allocates almost no memory.
class Matmul {
 public:
  explicit Matmul(const assay_work& work)
      : library_(load()), version_3_(version_of(library_).major == 3) {
    const std::array<int, 2> types = types_for(work.dtype);
    // Its default can be changed from the environment, to compute fp32 in bf16.
    if (auto* set = library_.find<int(int)>("dnnl_set_default_fpmath_mode")) set(kStrictMath);
    engine_ = make("dnnl_engine_create", "dnnl_engine_destroy", kCpuEngine, std::size_t{0});
    describe(0, shape_of(work, 0, work.m, work.k, work.transposed_a != 0), types[0]);
    describe(1, shape_of(work, 1, work.k, work.n, work.transposed_b != 0), types[0]);
    describe(2, shape_of(work, 2, work.m, work.n, false), types[1]);
    const auto [a, b, c] = descriptors_;
    constexpr Handle kNone = nullptr;
    if (version_3_) {
      choice_ = make("dnnl_matmul_primitive_desc_create", "dnnl_primitive_desc_destroy",
                     engine_.get(), a, b, kNone, c, kNone);
    } else {
      DescriptorStorage operation;
      call("dnnl_matmul_desc_init", &operation, a, b, kNone, c);
      choice_ = make("dnnl_primitive_desc_create", "dnnl_primitive_desc_destroy", &operation, kNone,
                     engine_.get(), kNone);
    }
  }

  [[nodiscard]] std::string implementation() const {
    const char* name = "";
    call("dnnl_primitive_desc_query", choice_.get(), kQueryName, 0, &name);
    return name;
  }

  [[nodiscard]] Owned primitive() const {
    return make("dnnl_primitive_create", "dnnl_primitive_destroy", choice_.get());
  }
  [[nodiscard]] Owned stream() const {
    return make("dnnl_stream_create", "dnnl_stream_destroy", engine_.get(), kInOrder);
  }
  [[nodiscard]] Owned memory(std::size_t operand, void* data) const {
    return make("dnnl_memory_create", "dnnl_memory_destroy", descriptors_[operand], engine_.get(),
                data);
  }
  [[nodiscard]] const Library& library() const { return library_; }

  static void check(const char* function, int status) {
    if (status == 0) return;
    if (status == kUnimplemented) {
      throw sdk::Failure(ASSAY_UNSUPPORTED, "this oneDNN has no kernel for the type on this CPU");
    }
    throw sdk::Failure(status == kOutOfMemory ? ASSAY_NO_MEMORY : ASSAY_ERROR,
                       std::string(function) + " failed with status " + std::to_string(status));
  }

 private:
  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const {
    check(function, library_.need<int(Arguments...)>(function)(arguments...));
  }

  template <class... Arguments>
  Owned make(const char* create, const char* destroy, Arguments... arguments) const {
    auto* deleter = library_.need<int(Handle)>(destroy);
    Handle handle = nullptr;
    call(create, &handle, arguments...);
    return {handle, deleter};
  }

  void describe(std::size_t operand, const Dimensions& shape, int type) {
    if (version_3_) {
      owned_.push_back(make("dnnl_memory_desc_create_with_strides", "dnnl_memory_desc_destroy",
                            shape.count, shape.extents.data(), type, shape.strides.data()));
      descriptors_[operand] = owned_.back().get();
    } else {
      descriptors_[operand] = &storage_[operand];
      call("dnnl_memory_desc_init_by_strides", &storage_[operand], shape.count,
           shape.extents.data(), type, shape.strides.data());
    }
  }

  Library library_;
  bool version_3_;
  Owned engine_{nullptr, nullptr};
  std::vector<DescriptorStorage> storage_{3};
  std::vector<Owned> owned_;
  std::array<Handle, 3> descriptors_{};
  Owned choice_{nullptr, nullptr};
};

class OnednnJob : public sdk::Job {
 public:
  OnednnJob(const Team& team, const assay_work& work)
      : team_(team),
        dtype_(work.dtype),
        matmul_(work),
        primitive_(matmul_.primitive()),
        stream_(matmul_.stream()),
        execute_(matmul_.library().need<Execute>("dnnl_primitive_execute")),
        wait_(matmul_.library().need<int(Handle)>("dnnl_stream_wait")),
        point_(matmul_.library().need<int(Handle, void*)>("dnnl_memory_set_data_handle")) {
    for (std::size_t operand = 0; operand < arguments_.size(); ++operand) {
      memories_.push_back(matmul_.memory(operand, nullptr));
      arguments_[operand] = {kRoles[operand], memories_.back().get()};
    }
  }

  [[nodiscard]] std::string kernel() const override { return "oneDNN " + matmul_.implementation(); }

  void run(const assay_matrix* operands, std::uint64_t iterations, std::uint64_t) override {
    for (std::size_t operand = 0; operand < arguments_.size(); ++operand) {
      Matmul::check("dnnl_memory_set_data_handle",
                    point_(arguments_[operand].memory, sdk::data_of<void>(operands[operand])));
    }
    for (std::uint64_t done = 0; done < iterations; ++done) {
      Matmul::check("dnnl_primitive_execute",
                    execute_(primitive_.get(), stream_.get(), 3, arguments_.data()));
    }
    Matmul::check("dnnl_stream_wait", wait_(stream_.get()));
  }

  assay_ceiling ceiling(double seconds) override {
    // No kernel here measures AMX on fp16.
    if (dtype_ == ASSAY_FP16 && kernel().find("amx") != std::string::npos) return {};
    return library_ceiling(team_, dtype_, seconds);
  }

 private:
  using Execute = int(Handle primitive, Handle stream, int count, const Argument* arguments);

  const Team& team_;
  assay_dtype dtype_;
  Matmul matmul_;
  Owned primitive_, stream_;
  Execute* execute_;
  int (*wait_)(Handle);
  int (*point_)(Handle, void*);
  std::vector<Owned> memories_;
  std::array<Argument, 3> arguments_{};
};

/// Without a dot product oneDNN multiplies int8 with vpmaddubsw, whose sums saturate.
bool int8_is_exact(const Library& library) {
  // Of dnnl_cpu_isa_t. Version 2 tells VNNI on 256 and on 512 bits apart, and version 3 does not.
  const int isa = library.need<int()>("dnnl_get_effective_cpu_isa")();
  const int vnni = version_of(library).major == 3 ? 0x48 : 0x440;
  return (isa & vnni) != 0;
}

}  // namespace

LibraryVersion find_onednn() {
  const Version version = version_of(load());
  return {"oneDNN", std::to_string(version.major) + "." + std::to_string(version.minor) + "." +
                        std::to_string(version.patch)};
}

assay_layout onednn_layout(const GemmContext& context, const assay_work& work) {
  // Generated kernels tend to keep offsets in 32 bits, and an overflow would look like a CPU fault.
  constexpr std::uint64_t kMostElements = std::numeric_limits<std::int32_t>::max() / sizeof(float);
  if (std::max({work.m * work.k, work.k * work.n, work.m * work.n}) >
      kMostElements / products_in(work)) {
    throw sdk::Failure(ASSAY_UNSUPPORTED,
                       "assay uses oneDNN only for operands under 2 GiB; use --engine native");
  }
  // Some int8 kernels pass their sums through fp32. Up to this depth, those of random operands stay
  // ten standard deviations under 2^24, and so exact.
  constexpr std::uint64_t kDeepestInt8 = 16384;
  if (work.dtype == ASSAY_INT8 && work.k > kDeepestInt8) {
    throw sdk::Failure(ASSAY_UNSUPPORTED,
                       "oneDNN may round int8 sums when k is above 16384; use --engine native");
  }
  const Matmul matmul(work);
  const std::string implementation = matmul.implementation();
  if (implementation.starts_with("ref")) {
    throw sdk::Failure(ASSAY_UNSUPPORTED,
                       "this oneDNN has only its slow reference loop for the type on this CPU");
  }
  if (work.dtype == ASSAY_INT8 && !int8_is_exact(matmul.library())) {
    throw sdk::Failure(ASSAY_UNSUPPORTED, "oneDNN's int8 sums saturate on a CPU without VNNI");
  }
  assay_layout layout = library_layout(*context.team, work.dtype);
  // Its GEMM-based kernels keep all of a narrow C in fp32.
  if (sdk::size_of(layout.output) < sizeof(float)) {
    layout.scratch_bytes += products_in(work) * work.m * work.n * sizeof(float);
  }
  return layout;
}

std::unique_ptr<sdk::Job> prepare_onednn(const GemmContext& context, const assay_work& work) {
  return std::make_unique<OnednnJob>(*context.team, work);
}

}  // namespace assay::cpu::gemm
