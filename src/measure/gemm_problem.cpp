#include "measure/gemm_problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/sizes.hpp"
#include "model/dtype.hpp"
#include "verify/evidence.hpp"

namespace assay {
namespace {

assay_work work_of(const GemmSpec& spec) {
  return {.op = ASSAY_OP_GEMM,
          .dtype = static_cast<assay_dtype>(spec.dtype),
          .engine = spec.engine.c_str(),
          .m = spec.shape.m,
          .n = spec.shape.n,
          .k = spec.shape.k,
          .repeatable = spec.repeatable ? 1U : 0U,
          .transposed_a = spec.transposed_a ? 1U : 0U,
          .transposed_b = spec.transposed_b ? 1U : 0U,
          .batch = spec.batch > 1 ? spec.batch : 0};
}

/// A tensor whose axes are in a matrix's order is that matrix, and needs no permutation.
bool is_permuted(const GemmSpec& spec, Unfolding Contraction::*side) {
  return spec.contraction && !((*spec.contraction).*side).in_order();
}

/// Each product of a batch has its own seed, so that one which reads another's operands is wrong.
assay_pattern pattern_at(assay_pattern pattern, std::uint64_t index) {
  pattern.seed += index * 0x9E3779B97F4A7C15;
  return pattern;
}

/// Runs a check of one product. In a batch, a WrongResult then names that product.
void naming_product(std::uint64_t index, std::uint64_t batch, const std::function<void()>& check) {
  try {
    check();
  } catch (WrongResult& wrong) {
    if (batch == 1) throw;
    if (wrong.mismatch) wrong.mismatch->product = index;
    throw WrongResult(fmt::format("in product {} of the batch, {}", index, wrong.what()),
                      wrong.mismatch);
  }
}

}  // namespace

double operations(const GemmSpec& spec) {
  return static_cast<double>(spec.batch) * operations(spec.dtype, spec.shape);
}

double working_set_bytes(const GemmSpec& spec) {
  return static_cast<double>(spec.batch) * operand_bytes(spec.dtype, spec.shape);
}

GemmStorage storage_of(CheckContext& context, const GemmSpec& spec) {
  // An assay_matrix has one stride between all its columns, so the two parts would be torn apart.
  if (parts_of(spec.dtype) == 2 && (spec.transposed_a || spec.transposed_b))
    throw DeviceError(ASSAY_UNSUPPORTED, "assay cannot store a complex matrix transposed");
  const assay_layout layout = context.device.layout(work_of(spec));
  const auto [m, n, k] = spec.shape;
  const std::uint64_t parts = parts_of(spec.dtype);
  const Shape padded{round_up(m, layout.pad_m), round_up(n, layout.pad_n),
                     round_up(k, layout.pad_k)};
  const CheckMemory checks = check_memory(spec.dtype, spec.shape, spec.batch);
  GemmStorage storage{
      {spec.dtype, layout.input, layout.output, static_cast<int>(layout.accumulator_bits)},
      layout.accumulator == nullptr ? "" : layout.accumulator,
      {layout.input, m, k * parts, padded.m, padded.k * parts, spec.transposed_a},
      {layout.input, k, n * parts, padded.k, padded.n * parts,
       spec.transposed_b || layout.transposed_b != 0},
      {layout.output, m, n * parts, padded.m, padded.n * parts},
      layout.scratch_bytes,
      {layout.scratch_bytes + checks.device_bytes, checks.host_bytes},
      layout.deterministic != 0};
  storage.a.copies = storage.b.copies = storage.c.copies = spec.batch;
  storage.footprint.add(storage.a, is_permuted(spec, &Contraction::a) ? 2 : 1);
  storage.footprint.add(storage.b, is_permuted(spec, &Contraction::b) ? 2 : 1);
  storage.footprint.add(storage.c);
  return storage;
}

GemmProblem::GemmProblem(CheckContext& context, const GemmSpec& spec, double expected_rate)
    : context_(context),
      spec_(spec),
      storage_(storage_of(context, spec)),
      a_(context.device, storage_.a),
      b_(context.device, storage_.b),
      c_(context.device, storage_.c),
      product_{storage_.precision, {a_.matrix()}, {b_.matrix()}, c_.matrix()} {
  if (is_permuted(spec, &Contraction::a)) {
    tensors_.emplace_back(context, spec.contraction->a, product_.a, parts_of(spec.dtype));
  }
  if (is_permuted(spec, &Contraction::b)) {
    tensors_.emplace_back(context, spec.contraction->b, product_.b, parts_of(spec.dtype));
  }
  // A library is tuned on the kind of data that it will be timed on.
  generate(random_inputs(storage_.precision, spec.shape.k, context.plan.seed));
  assay_work work = work_of(spec_);
  for (std::size_t i = 0; spec.batch > 1 && i < operands().size(); ++i)
    work.batch_strides[i] = operands()[i]->spec().copy_bytes();
  job_.emplace(context.device, work, Matrices{a_.matrix(), b_.matrix(), c_.matrix()},
               operations(spec) / expected_rate +
                   ample_seconds(static_cast<double>(storage_.footprint.device_bytes)) / 8);
}

Workload GemmProblem::workload() {
  const std::uint64_t faulty = random_word(context_.plan.seed, Stream::kPicks, 0) % spec_.batch;
  Workload workload{{}, c_.matrix(faulty)};
  for (StoredTensor& tensor : tensors_) workload.jobs.push_back(&tensor.unfolding_job());
  workload.jobs.push_back(&*job_);
  return workload;
}

double GemmProblem::exact_pass(const Run& run) {
  return pass(exact_inputs(storage_.precision, spec_.shape.k, context_.plan.seed), run);
}

double GemmProblem::exact_passes(const Run& run) {
  double seconds = exact_pass(run);
  for (const GemmInputs& inputs :
       full_width_inputs(storage_.precision, spec_.shape.k, context_.plan.seed)) {
    seconds = std::min(seconds, pass(inputs, run));
  }
  return seconds;
}

double GemmProblem::pass(const GemmInputs& inputs, const Run& run) {
  load(inputs);
  poison();
  const double seconds = run();
  check();
  return seconds;
}

void GemmProblem::load_random() {
  load(random_inputs(storage_.precision, spec_.shape.k, context_.plan.seed));
  is_timed_data_ = true;
}

void GemmProblem::load(const GemmInputs& inputs) {
  generate(inputs);
  is_timed_data_ = false;
  samples_ = 0;
  probes_.clear();
  for (std::uint64_t index = 0; inputs.exact && index < spec_.batch; ++index)
    probes_.emplace_back(context_.device, product_at(index));
  for (StoredTensor& tensor : tensors_) tensor.take_from_matrix();
}

void GemmProblem::generate(const GemmInputs& inputs) {
  product_.a.pattern = inputs.a;
  product_.b.pattern = inputs.b;
  product_.exact = inputs.exact;
  for (std::uint64_t index = 0; index < spec_.batch; ++index) {
    const Product product = product_at(index);
    context_.device.generate(product.a.matrix, product.a.pattern);
    context_.device.generate(product.b.matrix, product.b.pattern);
  }
}

Product GemmProblem::product_at(std::uint64_t index) const {
  return {product_.precision,
          {a_.matrix(index), pattern_at(product_.a.pattern, index)},
          {b_.matrix(index), pattern_at(product_.b.pattern, index)},
          c_.matrix(index),
          product_.exact};
}

// This and `output_hashes` run around every sample, so they make one call for the whole batch.
void GemmProblem::poison() {
  context_.device.poison(spec_.batch == 1 ? c_.matrix() : c_.all_copies());
  for (StoredTensor& tensor : tensors_) tensor.poison_matrix();
}

/// Of each row, or in a batch of equally many pieces of each product.
std::vector<std::uint64_t> GemmProblem::output_hashes() {
  if (spec_.batch == 1) return row_hashes(context_.device, c_.matrix());
  const std::uint64_t words = storage_.c.copy_bytes() / 4;
  const std::uint64_t piece = std::gcd(words, std::uint64_t{4096});
  return row_hashes(context_.device, c_.words(spec_.batch * (words / piece), piece));
}

void GemmProblem::check_sample() {
  const std::vector<std::uint64_t> before = std::exchange(sample_hashes_, output_hashes());
  const bool first = ++samples_ == 1;
  // With a deterministic engine, `check` of the last sample covers all that are equal to it. A
  // long check here would let a GPU cool, and make the next samples look faster.
  if (first ? storage_.deterministic : sample_hashes_ == before) return;
  check();
  if (!storage_.deterministic) return;
  const auto at = static_cast<std::uint64_t>(std::ranges::mismatch(before, sample_hashes_).in1 -
                                             before.begin());
  const std::uint64_t rows =
      std::inner_product(before.begin(), before.end(), sample_hashes_.begin(), std::uint64_t{0},
                         std::plus{}, std::not_equal_to{});
  throw WrongResult(fmt::format(
      "timed samples {} and {} differ {}, although their inputs are the same", samples_ - 1,
      samples_,
      spec_.batch == 1
          ? fmt::format("in {} of {} rows, from row {} on", rows, before.size(), at)
          : fmt::format("in product {} of the batch", at / (before.size() / spec_.batch))));
}

void GemmProblem::check() {
  // The other checks read the inputs where they are, and would agree with damaged ones.
  for (std::uint64_t index = 0; is_timed_data_ && index < spec_.batch; ++index) {
    naming_product(index, spec_.batch, [&] {
      const Product product = product_at(index);
      require_audit(context_.device, product.a.audit(), "input A");
      require_audit(context_.device, product.b.audit(), "input B");
    });
  }
  check_elements();
  for (const Operand* operand : operands()) require_guards(*operand);
}

void GemmProblem::check_product(std::uint64_t index,
                                const std::function<void(const Product&)>& body) const {
  const Product product = product_at(index);
  naming_product(index, spec_.batch, [&] {
    try {
      body(product);
    } catch (WrongResult& wrong) {
      if (auto& at = wrong.mismatch; at && !at->spread)
        at->spread = spread_around(context_.device, product, at->row, at->col);
      throw;
    }
  });
}

void GemmProblem::check_elements() {
  OpenDevice& device = context_.device;
  // The host computes one segment for the whole batch, as it does for a matrix of that size.
  std::optional<Segment> worst;
  std::uint64_t worst_index = 0;
  for (std::uint64_t index = 0; index < spec_.batch; ++index) {
    check_product(index, [&](const Product& product) {
      if (product.exact) return probes_[index].check(device, product);
      if (spec_.dtype == Dtype::kBool) return require_boolean_product(device, product);
      require_audit(device,
                    {.rule = ASSAY_RULE_BOUNDED,
                     .scalar = largest_output(storage_.precision, spec_.shape.k),
                     .subject = product.c},
                    "the product");
      const Segment segment = worst_segment(device, product);
      if (worst && !segment.is_worse_than(*worst)) return;
      worst = segment;
      worst_index = index;
    });
  }
  if (worst) {
    check_product(worst_index,
                  [&](const Product& product) { require_segment(device, product, *worst); });
  }
  // A device that generated and computed nothing would agree with itself.
  for (const std::uint64_t index : pick_indices(spec_.batch, 4, context_.plan.seed))
    check_product(index,
                  [&](const Product& product) { require_sampled_elements(device, product); });
}

}  // namespace assay
