#include "march.hpp"

#include <mutex>

#include "../../common.hpp"
#include "paths.hpp"

namespace assay::cpu::stream {
namespace {

/// Verifies the steps from `begin` to `end`, and goes on after each wrong one.
assay_outcome verify_steps(MarchKernel kernel, const assay_audit& audit, std::uint64_t begin,
                           std::uint64_t end) {
  MarchSlice::Wrong wrong;
  const bool descending = audit.descending != 0;
  MarchSlice slice{sdk::data_of<std::uint32_t>(audit.subject),
                   audit.pattern,
                   descending ? end - 1 : begin,
                   end - begin,
                   descending ? -1 : 1,
                   0,
                   &wrong};
  assay_outcome outcome{};
  for (; (slice.done = kernel(slice)) < slice.count; ++slice.done) {
    for (std::uint64_t word = 0; word < kStepFloats; ++word) {
      if (wrong.differences[word] == 0) continue;
      const std::uint64_t index = wrong.step * kStepFloats + word;
      const std::uint32_t expected = sdk::memory_word(audit.pattern.kind, audit.pattern, index);
      sdk::merge(outcome, {.wrong = 1,
                           .first_wrong = index,
                           .actual_bits = expected ^ wrong.differences[word],
                           .expected_bits = expected});
    }
  }
  return outcome;
}

}  // namespace

bool is_march(const assay_matrix& matrix, const assay_pattern& pattern) {
  return plugins::is_memory_test(matrix, pattern, kStepFloats);
}

void march_write(const Team& team, const std::vector<Isa>& isas, const assay_matrix& matrix,
                 const assay_pattern& pattern) {
  const MarchKernel kernel = widest_path(isas).marches(MarchAction::kWrite, pattern.kind);
  auto* words = sdk::data_of<std::uint32_t>(matrix);
  const std::uint64_t steps = matrix.cols / kStepFloats;
  team.parallel_for()(steps, [&](std::uint64_t begin, std::uint64_t end) {
    kernel({words, pattern, begin, end - begin, 1, 0, nullptr});
  });
  for (std::uint64_t col = steps * kStepFloats; col < matrix.cols; ++col) {
    words[col] = sdk::memory_word(pattern.kind, pattern, col);
  }
}

assay_outcome march_verify(const Team& team, const std::vector<Isa>& isas,
                           const assay_audit& audit) {
  const MarchKernel kernel = widest_path(isas).marches(
      audit.invert != 0 ? MarchAction::kVerifyAndInvert : MarchAction::kVerify, audit.pattern.kind);
  const std::uint64_t steps = audit.subject.cols / kStepFloats;
  assay_outcome total{};
  std::mutex mutex;
  team.parallel_for()(steps, [&](std::uint64_t begin, std::uint64_t end) {
    const assay_outcome part = verify_steps(kernel, audit, begin, end);
    const std::scoped_lock lock(mutex);
    sdk::merge(total, part);
  });
  for (std::uint64_t col = steps * kStepFloats; col < audit.subject.cols; ++col) {
    sdk::audit_scalar(audit, 0, col, total);
  }
  return total;
}

}  // namespace assay::cpu::stream
