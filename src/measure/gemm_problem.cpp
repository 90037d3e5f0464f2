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

}  // namespace

GemmStorage storage_of(CheckContext& context, const GemmSpec& spec) {
  const assay_layout layout = context.device.layout(work_of(spec));
  const auto [m, n, k] = spec.shape;
  const std::uint64_t parts = parts_of(spec.dtype);
  const Shape padded{round_up(m, layout.pad_m), round_up(n, layout.pad_n),
                     round_up(k, layout.pad_k)};
  const CheckMemory checks = check_memory(spec.dtype, spec.shape);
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
  const GemmInputs inputs = random_inputs(storage_.precision, spec.shape.k, context.plan.seed);
  context.device.generate(a_.matrix(), inputs.a);
  context.device.generate(b_.matrix(), inputs.b);
  job_.emplace(context.device, work_of(spec_), Matrices{a_.matrix(), b_.matrix(), c_.matrix()},
               operations(spec.dtype, spec.shape) / expected_rate +
                   ample_seconds(static_cast<double>(storage_.footprint.device_bytes)) / 8);
}

Workload GemmProblem::workload() {
  Workload workload{{}, c_.matrix()};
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
  product_.a.pattern = inputs.a;
  product_.b.pattern = inputs.b;
  product_.exact = inputs.exact;
  context_.device.generate(a_.matrix(), inputs.a);
  context_.device.generate(b_.matrix(), inputs.b);
  is_timed_data_ = false;
  samples_ = 0;
  probe_.reset();
  if (inputs.exact) probe_.emplace(context_.device, product_);
  for (StoredTensor& tensor : tensors_) tensor.take_from_matrix();
}

void GemmProblem::poison() {
  context_.device.poison(c_.matrix());
  for (StoredTensor& tensor : tensors_) tensor.poison_matrix();
}

void GemmProblem::check_sample() {
  const std::vector<std::uint64_t> before =
      std::exchange(sample_hashes_, row_hashes(context_.device, c_.matrix()));
  const bool first = ++samples_ == 1;
  // With a deterministic engine, `check` of the last sample covers all that are equal to it. A
  // long check here would let a GPU cool, and make the next samples look faster.
  if (first ? storage_.deterministic : sample_hashes_ == before) return;
  check();
  if (!storage_.deterministic) return;
  const std::uint64_t rows =
      std::inner_product(before.begin(), before.end(), sample_hashes_.begin(), std::uint64_t{0},
                         std::plus{}, std::not_equal_to{});
  throw WrongResult(fmt::format(
      "timed samples {} and {} differ in {} of {} rows, from row {} on, although their inputs are "
      "the same",
      samples_ - 1, samples_, rows, before.size(),
      std::ranges::mismatch(before, sample_hashes_).in1 - before.begin()));
}

void GemmProblem::check() {
  // The other checks read the inputs where they are, and would agree with damaged ones.
  if (is_timed_data_) {
    require_audit(context_.device, product_.a.audit(), "input A");
    require_audit(context_.device, product_.b.audit(), "input B");
  }
  try {
    check_elements();
  } catch (WrongResult& wrong) {
    if (auto& at = wrong.mismatch; at && !at->spread) {
      at->spread = spread_around(context_.device, product_, at->row, at->col);
    }
    throw;
  }
  for (const Operand* operand : {&a_, &b_, &c_}) require_guards(*operand);
}

void GemmProblem::check_elements() {
  if (probe_) {
    probe_->check(context_.device, product_);
  } else if (spec_.dtype == Dtype::kBool) {
    require_boolean_product(context_.device, product_);
  } else {
    require_audit(context_.device,
                  {.rule = ASSAY_RULE_BOUNDED,
                   .scalar = largest_output(storage_.precision, spec_.shape.k),
                   .subject = c_.matrix()},
                  "the product");
    require_rounded_product(context_.device, product_);
  }
  // A device that generated and computed nothing would agree with itself.
  require_sampled_elements(context_.device, product_);
}

}  // namespace assay
