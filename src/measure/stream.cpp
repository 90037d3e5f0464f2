#include "measure/stream.hpp"

#include <algorithm>

#include "verify/memory_faults.hpp"

namespace assay {
namespace {

std::string operand_name(std::size_t index) { return "operand " + std::to_string(index + 1); }

}  // namespace

Vectors::Vectors(CheckContext& context, const assay_work& work,
                 const std::vector<OperandSpec>& specs)
    : context_(context) {
  Footprint footprint{context.device.layout(work).scratch_bytes};
  for (const OperandSpec& spec : specs) footprint.add(spec);
  require_memory(footprint, free_memory_of(context));
  for (const OperandSpec& spec : specs) operands_.emplace_back(context.device, spec);
}

Matrices Vectors::first(std::size_t count) const {
  Matrices matrices(count);
  for (std::size_t i = 0; i < count; ++i) matrices[i] = (*this)[i];
  return matrices;
}

void Vectors::load(std::size_t index, assay_pattern_kind kind, Stream stream,
                   std::uint64_t parameter) {
  const Seeded seeded{(*this)[index], make_pattern(kind, context_.plan.seed, stream, parameter)};
  context_.device.generate(seeded.matrix, seeded.pattern);
  loaded_[index] = seeded;
}

void Vectors::with_alias_search(const std::function<void()>& check) const {
  try {
    check();
  } catch (const WrongResult& wrong) {
    AddressSpace space;
    for (std::size_t i = 0; i < operands_.size(); ++i)
      space.add((*this)[i], 4 * (*this)[i].cols, operand_name(i));
    throw with_alias(context_.device, space, wrong);
  }
}

void Vectors::require_untouched() const {
  with_alias_search([&] {
    for (const auto& [index, seeded] : loaded_) require_seeded(context_.device, seeded);
    for (const Operand& operand : operands_) require_guards(operand);
  });
}

void Vectors::require_copy_of(std::size_t source, std::size_t index,
                              const std::string& what) const {
  const Seeded seeded{(*this)[index], loaded_.at(source).pattern};
  with_alias_search([&] {
    require_audit(context_.device, seeded.audit(), what);
    require_seeded(context_.device, seeded);
  });
}

void Vectors::require_inputs() const {
  for (const auto& [index, seeded] : loaded_) require(seeded.audit(), operand_name(index));
}

assay_outcome Vectors::require(const assay_audit& audit, const std::string& what) const {
  assay_outcome outcome{};
  with_alias_search([&] { outcome = require_audit(context_.device, audit, what); });
  return outcome;
}

assay_work stream_work(const CheckContext& context, assay_op op, std::uint64_t n) {
  return {.op = op, .dtype = ASSAY_FP32, .engine = context.info().engines[0].c_str(), .n = n};
}

double expected_stream_seconds(const CheckContext& context, double bytes) {
  const auto passes = static_cast<double>(context.plan.iterations.value_or(10) + 20);
  const double rate = context.info().gpu ? 1e12 : std::min(2e10 * context.threads, 4e11);
  return 2 * context.stopping.min_seconds + 0.2 + passes * bytes / rate;
}

}  // namespace assay
