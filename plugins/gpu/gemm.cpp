#include "gemm.hpp"

#include <algorithm>

#include "ceiling.hpp"

namespace assay::gpu {
namespace {

struct Storage {
  assay_dtype dtype;
  std::uint32_t pad_mn, pad_k;
  bool transposed_b;
  std::uint32_t accumulator_bits;  // where fewer than the accumulator's type has
};

// Matrix units read both operands along k; the libraries demand that order for fp8 and int8.
// Their best kernels need every size in whole 16 bytes, and rows of whole cache lines feed them
// fastest. They truncate a sum instead of rounding it, which costs a bit, and in fp8 they keep
// only 14 bits between promotions to fp32.
constexpr Storage kStorage[] = {
    {ASSAY_FP64, 2, 2, false, 0},
    {ASSAY_FP32, 4, 4, false, 0},
    {ASSAY_TF32, 4, 32, true, 23},
    {ASSAY_FP16, 8, 64, true, 23},
    {ASSAY_BF16, 8, 64, true, 23},
    {ASSAY_FP8, 16, 128, true, 14},
    {ASSAY_INT8, 16, 128, true, 0},
    {ASSAY_INT16, 1, Int16Arithmetic::kGroup, true, 0},
    {ASSAY_INT32, 1, Int32Arithmetic::kGroup, true, 0},
    {ASSAY_BOOL, 1, BoolArithmetic::kGroup, true, 0},
    {ASSAY_C64, 1, 1, false, 0},
    {ASSAY_C128, 1, 1, false, 0},
};

const Storage& storage_for(assay_dtype dtype) {
  for (const Storage& storage : kStorage) {
    if (storage.dtype == dtype) return storage;
  }
  throw sdk::Failure(ASSAY_UNSUPPORTED, "this plug-in does not know the type");
}

template <class Arithmetic, bool TransposedA>
Variant tiled_kernel(const char* name, const Product& p, const Stream& stream) {
  using Element = typename Arithmetic::Element;
  return {name, [p, &stream](const assay_matrix* operands) {
            const IntegerGemm<Arithmetic, TransposedA> kernel{
                sdk::data_of<Element>(operands[0]),
                sdk::data_of<Element>(operands[1]),
                sdk::data_of<Element>(operands[2]),
                static_cast<std::uint32_t>(p.m),
                static_cast<std::uint32_t>(p.n),
                static_cast<std::uint32_t>(p.k),
                p.a_stride,
                p.b_stride,
                p.c_stride,
                {p.batch_strides[0], p.batch_strides[1], p.batch_strides[2]}};
            stream.launch(kernel, p.batch * divide_up(p.m, kGemmTile) * divide_up(p.n, kGemmTile));
          }};
}

template <class Arithmetic>
Variant tiled(const char* name, const Product& product, const Stream& stream) {
  return product.transposed_a ? tiled_kernel<Arithmetic, true>(name, product, stream)
                              : tiled_kernel<Arithmetic, false>(name, product, stream);
}

const char* native_refusal(const Card& /*card*/, assay_dtype dtype) {
  if (has_native_kernel(dtype)) return nullptr;
  return "on a GPU it has only int16, int32 and bool; other types need the vendor's library";
}

std::vector<Variant> native_variants(const Product& product, const Stream& stream) {
  if (product.dtype == ASSAY_BOOL) {
    return {tiled<BoolArithmetic>("128x128 tiles, 32 ANDs a word", product, stream)};
  }
  const char* name = "128x128 tiles, 32-bit multiply-add";
  return {product.dtype == ASSAY_INT16 ? tiled<Int16Arithmetic>(name, product, stream)
                                       : tiled<Int32Arithmetic>(name, product, stream)};
}

Engine engine_of(const assay_work& work) {
  const std::string name = work.engine != nullptr ? work.engine : "native";
  for (const Engine& engine : all_engines()) {
    if (name == engine.name) return engine;
  }
  throw sdk::Failure(ASSAY_UNSUPPORTED, "this GPU has no engine " + name);
}

std::uint64_t padded(std::uint64_t size, std::uint32_t multiple) {
  return divide_up(size, multiple) * multiple;
}

Product product_of(const JobRequest& request) {
  const assay_work& work = request.work;
  const assay_layout layout = gemm_layout(request.card, work);
  Product product{.dtype = work.dtype,
                  .input = layout.input,
                  .m = padded(work.m, layout.pad_m),
                  .n = padded(work.n, layout.pad_n),
                  .k = padded(work.k, layout.pad_k),
                  .transposed_a = work.transposed_a != 0,
                  .transposed_b = layout.transposed_b != 0,
                  .batch = std::max<std::uint64_t>(work.batch, 1)};
  const std::uint64_t scalars = sdk::parts_of(work.dtype);
  // From one stored line of `length` elements to the next.
  const auto stride_of = [&](int operand, bool transposed, std::uint64_t length,
                             std::uint32_t multiple) {
    const assay_matrix& matrix = request.operands[operand];
    product.batch_strides[operand] =
        work.batch_strides[operand] / (sdk::size_of(matrix.format) * scalars);
    const std::uint64_t stride = (transposed ? matrix.col_stride : matrix.row_stride) / scalars;
    if (stride >= length && stride % multiple == 0) return stride;
    throw sdk::Failure(ASSAY_ERROR, "the operands are not stored in the engine's layout");
  };
  product.a_stride = product.transposed_a ? stride_of(0, true, product.m, layout.pad_m)
                                          : stride_of(0, false, product.k, layout.pad_k);
  product.b_stride = product.transposed_b ? stride_of(1, true, product.k, layout.pad_k)
                                          : stride_of(1, false, product.n, layout.pad_n);
  product.c_stride = stride_of(2, false, product.n, layout.pad_n);
  return product;
}

/// How much of a large square product's rate a healthy card keeps on this shape.
double shape_allowance(const Product& product) {
  constexpr std::uint64_t kLargeSide = 4096, kWholeTiles = 1024;
  if (std::min({product.m, product.n, product.k}) < kLargeSide) return 0;
  // The healthy rates are for the order in kStorage. Libraries tune the others less.
  const bool usual_order =
      !product.transposed_a && product.transposed_b == storage_for(product.dtype).transposed_b;
  // Other sizes leave units idle in the last wave of tiles.
  return (usual_order ? 1 : 0.6) *
         ((product.m | product.n | product.k) % kWholeTiles == 0 ? 1 : 0.75);
}

JobSpec gemm_spec(const JobRequest& request, const Engine& engine) {
  const Product product = product_of(request);
  JobSpec spec;
  spec.variants = engine.variants(product, request.stream);
  spec.exchangeable_operands = 3;
  if (request.work.repeatable != 0) {
    spec.rotation = std::make_shared<Rotation>(request.stream, request.card.units);
  }
  const double allowance = engine.is_judged(product.dtype) ? shape_allowance(product) : 0;
  spec.ceiling = [card = request.card, product, allowance](double seconds) {
    const double operations = (sdk::is_complex(product.dtype) ? 8 : 2) *
                              static_cast<double>(product.batch * product.m * product.n) *
                              static_cast<double>(product.k);
    assay_ceiling ceiling = gemm_ceiling(card, product.dtype, operations / seconds);
    ceiling.healthy_share *= allowance;
    return ceiling;
  };
  return spec;
}

}  // namespace

const void* one_in(assay_dtype dtype) {
  alignas(16) static constexpr double kDouble[2] = {1, 0};
  alignas(16) static constexpr float kFloat[2] = {1, 0};
  static constexpr std::int32_t kInteger = 1;
  if (sdk::traits_of(dtype).arithmetic == sdk::Arithmetic::kInteger) return &kInteger;
  return sdk::real_type_of(dtype) == ASSAY_FP64 ? static_cast<const void*>(kDouble) : kFloat;
}

const void* zero_in_any_type() {
  alignas(16) static constexpr double kZero[2] = {};
  return kZero;
}

std::vector<Engine> all_engines() {
  std::vector<Engine> engines = library_engines();
  engines.insert(engines.begin(), {"native", nullptr, native_refusal, native_variants, 0,
                                   in_every_type, nullptr, true});
  return engines;
}

assay_layout gemm_layout(const Card& card, const assay_work& work) {
  assay_layout layout = sdk::plain_layout(work.dtype);
  const Engine engine = engine_of(work);
  const auto decline = [&](const std::string& why) {
    throw sdk::Failure(ASSAY_UNSUPPORTED, std::string(engine.name) + ": " + why);
  };
  if (const char* why = engine.refusal(card, work.dtype)) decline(why);
  if (engine.version != nullptr) engine.version();

  const Storage& storage = storage_for(work.dtype);
  if (std::max({work.m, work.n, work.k}) > std::uint64_t{INT32_MAX} - storage.pad_k) {
    decline("a side of a matrix must be under 2^31");
  }
  if (work.batch > INT32_MAX) decline("a batch must have under 2^31 products");
  if (work.transposed_a != 0 && (work.dtype == ASSAY_FP8 || work.dtype == ASSAY_INT8)) {
    decline("matrix units read 8-bit operands only along k, so A cannot be transposed");
  }
  layout.pad_m = layout.pad_n = storage.pad_mn;
  layout.pad_k = storage.pad_k;
  layout.transposed_b = storage.transposed_b || work.transposed_b != 0 ? 1 : 0;
  layout.scratch_bytes = engine.scratch_bytes;
  layout.deterministic = engine.is_deterministic ? 1 : 0;
  if (storage.accumulator_bits != 0) layout.accumulator_bits = storage.accumulator_bits;
  if (work.dtype == ASSAY_FP8 && card.architecture.starts_with("gfx94")) {
    layout.input = ASSAY_FORMAT_E4M3_FNUZ;
  }
  return layout;
}

std::unique_ptr<sdk::Job> gemm_job(Queue& queue, const JobRequest& request) {
  const Engine engine = engine_of(request.work);
  try {
    return make_job(queue, gemm_spec(request, engine), request.operands);
  } catch (const sdk::Failure& failure) {
    if (failure.status() != ASSAY_UNSUPPORTED || engine.version == nullptr) throw;
    // Types that the card lacks, or that the environment turns off, were declined in `gemm_layout`.
    const std::string what = failure.what();
    if (engine.is_too_old != nullptr && engine.is_too_old(request.card, request.work.dtype)) {
      throw sdk::Failure(ASSAY_UNSUPPORTED, what + ": version " + engine.version() +
                                                " is too old for it. Install a newer one.");
    }
    throw sdk::Failure(ASSAY_UNAVAILABLE, what + ", although " + request.card.architecture +
                                              " supports the type. Reinstall or update it.");
  }
}

}  // namespace assay::gpu
