#include "checks/burn/ring.hpp"

#include <algorithm>

#include "core/sizes.hpp"
#include "verify/memory_faults.hpp"

namespace assay {
namespace {

std::uint64_t slot_bytes(const GemmStorage& storage) {
  return storage.a.copy_bytes() + storage.b.copy_bytes() + storage.c.copy_bytes();
}

}  // namespace

Footprint Ring::least_footprint(const GemmStorage& storage) {
  Footprint footprint = storage.footprint;
  footprint.add(storage.c);
  return footprint;
}

Ring::Ring(CheckContext& context, const GemmProblem& problem, std::uint64_t bytes)
    : problem_(problem),
      first_output_(context.device, problem.storage().c),
      reserved_bytes_(least_footprint(problem.storage()).device_bytes) {
  const GemmStorage& storage = problem.storage();
  const std::uint64_t bank_bytes = std::min(kGiB, free_memory_of(context).buffer_bytes / 2);
  slots_per_bank_ = std::max<std::uint64_t>(1, bank_bytes / slot_bytes(storage));
  std::uint64_t left = (bytes - std::min(bytes, reserved_bytes_)) / slot_bytes(storage);
  slots_ += left;
  while (left > 0) {
    const std::uint64_t copies = std::min(left, slots_per_bank_);
    for (OperandSpec spec : {storage.a, storage.b, storage.c}) {
      spec.copies = copies;
      banks_.emplace_back(context.device, spec);
      reserved_bytes_ += spec.bytes();
    }
    left -= copies;
  }
  if (slots_ > 1) test_addresses(context.device);
  const GemmInputs inputs = random_inputs(storage.precision, storage.b.rows, context.plan.seed);
  for (std::uint64_t slot = 0; slot < slots_; ++slot) {
    const Matrices matrices = operands(slot);
    context.device.poison(matrices[2]);
    if (slots_ == 1) continue;
    context.device.generate(matrices[0], inputs.a);
    context.device.generate(matrices[1], inputs.b);
  }
}

void Ring::test_addresses(OpenDevice& device) const {
  AddressSpace space;
  const auto add = [&](const assay_matrix& first, const OperandSpec& spec) {
    space.add(first, spec.data_bytes(), "the burn's memory");
  };
  const Product& product = problem_.product();
  const GemmStorage& storage = problem_.storage();
  add(product.a.matrix, storage.a);
  add(product.b.matrix, storage.b);
  add(product.c, storage.c);
  add(first_output_.matrix(), storage.c);
  for (const Operand& bank : banks_) add(bank.matrix(), bank.spec());
  require_own_addresses(device, space);
  space.write(device, {.kind = ASSAY_PATTERN_CONSTANT});
}

Matrices Ring::operands(std::uint64_t slot) const {
  const Product& product = problem_.product();
  if (slot == 0) return {product.a.matrix, product.b.matrix, first_output_.matrix()};
  const std::uint64_t first = 3 * ((slot - 1) / slots_per_bank_);
  const std::uint64_t copy = (slot - 1) % slots_per_bank_;
  return {banks_[first].matrix(copy), banks_[first + 1].matrix(copy),
          banks_[first + 2].matrix(copy)};
}

std::uint64_t Ring::used_bytes(std::uint64_t visited) const {
  const GemmStorage& storage = problem_.storage();
  return storage.c.copy_bytes() +
         std::clamp<std::uint64_t>(visited, 1, slots_) * slot_bytes(storage);
}

void Ring::require_guards_intact() const {
  require_guards(first_output_);
  for (const Operand& bank : banks_) require_guards(bank);
}

}  // namespace assay
