#include "checker.hpp"

#include <algorithm>
#include <assay/sdk/host_data.hpp>
#include <optional>

#include "../common.hpp"
#include "job.hpp"

namespace assay::gpu {
namespace {

March march_of(const assay_matrix& matrix, const assay_pattern& pattern) {
  return {sdk::data_of<std::uint32_t>(matrix), matrix.cols, pattern};
}

/// The wide kernel for the audit, if it is a comparison of rows that start on a packet.
std::optional<Compare> as_comparison(const assay_audit& audit, assay_outcome* totals) {
  if (audit.rule != ASSAY_RULE_EQUAL || audit.subject.col_stride != 1) return std::nullopt;
  const assay_matrix& subject = audit.subject;
  const bool joined = subject.row_stride == subject.cols;
  const std::uint64_t lines = joined ? 1 : subject.rows;
  const std::uint64_t length = joined ? subject.rows * subject.cols : subject.cols;
  const std::uint64_t scalars = sizeof(Packet) / sdk::size_of(subject.format);
  if (lines != 1 && subject.row_stride % scalars != 0) return std::nullopt;
  return Compare{subject,
                 audit.inputs[0],
                 audit.poison != 0,
                 lines,
                 length,
                 scalars,
                 length / scalars,
                 std::max<std::uint64_t>(divide_up(length, scalars), 1),
                 subject.row_stride / scalars,
                 totals};
}

/// Whether every byte from the matrix's first to its last becomes the poison.
bool is_all_poison(const assay_matrix& matrix, const assay_pattern& pattern) {
  return pattern.kind == ASSAY_PATTERN_CONSTANT && pattern.spacing <= 1 &&
         pattern.parameter == sdk::all_ones(matrix.format) && matrix.col_stride == 1 &&
         matrix.row_stride == matrix.cols;
}

}  // namespace

Checker::Checker(const Card& card, Queue& queue, unsigned host_threads)
    : card_(card),
      queue_(queue),
      host_threads_(std::max(host_threads, 1U)),
      totals_(device_memory(resident_blocks(card) * sizeof(assay_outcome))) {}

void Checker::generate(const assay_matrix& matrix, const assay_pattern& pattern) {
  plugins::require_known(matrix, pattern);
  if (matrix.place != ASSAY_PLACE_DEVICE) {
    queue_.drain();
    return sdk::generate_on_host(matrix, pattern, sdk::on_threads(host_threads_));
  }
  if (plugins::is_memory_test(matrix, pattern, kPacketWords)) {
    // A block for each tile: the hardware then balances the load better than a loop does.
    const WritePattern kernel{march_of(matrix, pattern)};
    const std::uint64_t blocks = std::clamp<std::uint64_t>(kernel.march.tiles(), 1, 1 << 22);
    return queue_.enqueue([&] { queue_.stream().launch(kernel, blocks); });
  }
  if (is_all_poison(matrix, pattern)) {
    const std::uint64_t bytes = matrix.rows * matrix.cols * sdk::size_of(matrix.format);
    return queue_.enqueue(
        [&] { queue_.stream().fill(sdk::data_of<char>(matrix), ASSAY_POISON_BYTE, bytes); });
  }
  const Generate kernel{matrix, pattern};
  queue_.enqueue(
      [&] { queue_.stream().launch(kernel, blocks_for(card_, matrix.rows * kernel.width())); });
}

std::uint64_t Checker::project(const assay_matrix& matrix, const std::uint64_t* weights,
                               std::uint64_t* sums) {
  if (matrix.place != ASSAY_PLACE_DEVICE) {
    queue_.drain();
    return sdk::project_on_host(matrix, weights, sums, sdk::on_threads(host_threads_));
  }
  constexpr std::uint64_t kWord = sizeof(std::uint64_t);
  std::uint64_t inexact = 0;
  const Stream& stream = queue_.stream();
  queue_.enqueue([&] {
    auto* device_weights =
        static_cast<std::uint64_t*>(scratch((matrix.cols + matrix.rows + 1) * kWord));
    const Project kernel{matrix, device_weights, device_weights + matrix.cols};
    stream.copy(device_weights, weights, matrix.cols * kWord);
    stream.zero(kernel.sums, (matrix.rows + 1) * kWord);
    stream.launch(kernel, blocks_for(card_, matrix.rows * kernel.width()));
    stream.copy(sums, kernel.sums, matrix.rows * kWord);
    stream.copy(&inexact, kernel.sums + matrix.rows, kWord);
    stream.wait();
  });
  return inexact;
}

void Checker::project_real(const assay_matrix& matrix, const double* weights, double* sums) {
  if (matrix.place != ASSAY_PLACE_DEVICE) {
    queue_.drain();
    return sdk::project_real_on_host(matrix, weights, sums, sdk::on_threads(host_threads_));
  }
  constexpr std::uint64_t kLine = ASSAY_REAL_WEIGHTS * sizeof(double);
  const Stream& stream = queue_.stream();
  queue_.complete([&] {
    auto* device_weights = static_cast<double*>(scratch((matrix.cols + matrix.rows) * kLine));
    const ProjectReal kernel{matrix, device_weights,
                             device_weights + matrix.cols * ASSAY_REAL_WEIGHTS};
    stream.copy(device_weights, weights, matrix.cols * kLine);
    stream.launch(kernel, divide_up(matrix.rows, ProjectReal::kRows));
    stream.copy(sums, kernel.sums, matrix.rows * kLine);
  });
}

void* Checker::scratch(std::uint64_t bytes) {
  if (bytes > scratch_bytes_) {
    scratch_ = device_memory(bytes);
    scratch_bytes_ = bytes;
  }
  return scratch_.get();
}

void Checker::audit(const assay_audit& audit) {
  const assay_matrix& extent = sdk::extent_of(audit);
  plugins::require_known(audit);
  const bool on_device = extent.place == ASSAY_PLACE_DEVICE;
  for (const assay_matrix& input : audit.inputs) {
    if (input.buffer != nullptr && (input.place == ASSAY_PLACE_DEVICE) != on_device) {
      throw sdk::Failure(ASSAY_UNSUPPORTED, "an audit cannot mix host and device memory");
    }
  }
  if (!on_device) {
    queue_.drain();
    return queue_.submit(sdk::audit_on_host(audit, sdk::on_threads(host_threads_)));
  }
  queue_.submit({}, [&](assay_outcome* outcome) {
    const std::uint64_t blocks = launch(audit);
    queue_.stream().launch(
        Fold<assay_outcome>{static_cast<assay_outcome*>(totals_.get()), blocks, outcome}, 1);
  });
}

std::uint64_t Checker::launch(const assay_audit& audit) const {
  auto* totals = static_cast<assay_outcome*>(totals_.get());
  if (const std::optional<Compare> compare = as_comparison(audit, totals)) {
    const std::uint64_t blocks = blocks_for(card_, divide_up(compare->count(), Compare::kInFlight));
    queue_.stream().launch(*compare, blocks);
    return blocks;
  }
  if (audit.rule == ASSAY_RULE_PATTERN &&
      plugins::is_memory_test(audit.subject, audit.pattern, kPacketWords)) {
    const VerifyPattern kernel{march_of(audit.subject, audit.pattern), audit.invert != 0,
                               audit.descending != 0, totals};
    const std::uint64_t blocks = blocks_for(card_, kernel.march.tiles() * kThreads);
    queue_.stream().launch(kernel, blocks);
    return blocks;
  }
  const assay_matrix& extent = sdk::extent_of(audit);
  const std::uint64_t blocks = blocks_for(card_, extent.rows * extent.cols);
  queue_.stream().launch(Audit{audit, extent, totals}, blocks);
  return blocks;
}

}  // namespace assay::gpu
