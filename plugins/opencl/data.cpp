#include "data.hpp"

#include <algorithm>
#include <assay/sdk/host_data.hpp>
#include <vector>

#include "../common.hpp"

namespace assay::opencl {
namespace {

/// Mirrors Pattern in generate.cl.
struct PatternArgument {
  cl_ulong seed, parameter, spacing, origin;
  cl_uint kind, stream;
};

/// Mirrors Rule in audit.cl.
struct RuleArgument {
  cl_ulong rows, cols, bits;
  cl_float scalar;
  cl_uint kind, poison, stored, invert, descending;
};

PatternArgument argument_of(const assay_pattern& pattern) {
  return {pattern.seed,   pattern.parameter, pattern.spacing,
          pattern.origin, pattern.kind,      pattern.stream};
}

bool on_host(const assay_matrix& matrix) { return matrix.place != ASSAY_PLACE_DEVICE; }

/// The least magnitude, as bits, that is above `bound` or NaN. Magnitudes rise with their
/// bits, which lets a device without fp64 compare any format with any bound exactly.
std::uint64_t first_magnitude_above(assay_format format, double bound) {
  const std::uint64_t sign = sdk::all_ones(format) / 2 + 1;
  std::uint64_t low = 0;
  std::uint64_t high = sdk::is_float(format) ? sign : 2 * sign;
  while (low < high) {
    const std::uint64_t middle = low + (high - low) / 2;
    const double value =
        sdk::is_float(format) ? sdk::decode(format, middle) : static_cast<double>(middle);
    if (value <= bound) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace

void generate(Queue& queue, const assay_matrix& matrix, const assay_pattern& pattern) {
  plugins::require_known(matrix, pattern);
  if (on_host(matrix)) {
    queue.finish();
    sdk::generate_on_host(matrix, pattern, sdk::serial_for);
    return;
  }
  queue.launch(queue.kernel(data_source(), "generate"),
               queue.grid_for(matrix.rows * divide_up(matrix.cols, sdk::kDrawWidth)), matrix,
               argument_of(pattern));
}

std::uint64_t project(Queue& queue, const assay_matrix& matrix, const std::uint64_t* weights,
                      std::uint64_t* sums) {
  plugins::require_known(matrix);
  if (on_host(matrix)) {
    queue.finish();
    return sdk::project_on_host(matrix, weights, sums, sdk::serial_for);
  }
  // Block by block, so that any shape needs at most 3 MiB beside operands that may fill the device.
  constexpr std::uint64_t kBlockSize = std::uint64_t{1} << 17;
  constexpr std::uint64_t kPartWidth = 512;
  const std::uint64_t block_cols = std::clamp<std::uint64_t>(matrix.cols, 1, kBlockSize);
  const std::uint64_t block_rows =
      std::clamp<std::uint64_t>(matrix.rows, 1, kBlockSize / divide_up(block_cols, kPartWidth));
  std::vector<cl_ulong2> parts(block_rows * divide_up(block_cols, kPartWidth));
  const Buffer device_weights = queue.create_buffer(block_cols * sizeof *weights);
  const Buffer device_parts = queue.create_buffer(parts.size() * sizeof parts[0]);

  std::fill_n(sums, matrix.rows, 0);
  std::uint64_t inexact = 0;
  for (std::uint64_t left = 0; left < matrix.cols; left += block_cols) {
    assay_matrix block = matrix;
    block.cols = std::min(block_cols, matrix.cols - left);
    queue.write(device_weights.get(), 0, block.cols * sizeof *weights, weights + left);
    const std::uint64_t parts_per_row = divide_up(block.cols, kPartWidth);
    for (std::uint64_t top = 0; top < matrix.rows; top += block_rows) {
      block.rows = std::min(block_rows, matrix.rows - top);
      block.offset = sdk::byte_offset(matrix, top, left);
      const std::uint64_t count = block.rows * parts_per_row;
      queue.launch(queue.kernel(data_source(), "project"), queue.grid_for(count), block,
                   device_weights.get(), kPartWidth, device_parts.get());
      queue.read(device_parts.get(), 0, count * sizeof parts[0], parts.data());
      for (std::uint64_t part = 0; part < count; ++part) {
        sums[top + part / parts_per_row] += parts[part].s[0];
        inexact += parts[part].s[1];
      }
    }
  }
  return inexact;
}

void audit(Queue& queue, Outcomes& outcomes, const assay_audit& audit) {
  const assay_matrix& extent = sdk::extent_of(audit);
  plugins::require_known(audit);
  for (const assay_matrix& input : audit.inputs) {
    if (input.buffer != nullptr && on_host(input) != on_host(extent)) {
      throw sdk::Failure(ASSAY_UNSUPPORTED, "an audit cannot mix host and device memory");
    }
  }
  if (on_host(extent)) {
    queue.finish();
    outcomes.add_known(sdk::audit_on_host(audit, sdk::serial_for));
    return;
  }
  const bool bounded = audit.rule == ASSAY_RULE_BOUNDED;
  const RuleArgument rule = {
      .rows = extent.rows,
      .cols = extent.cols,
      .bits = bounded ? first_magnitude_above(extent.format, audit.scalar) : audit.bits,
      .scalar = bounded ? 0 : static_cast<float>(audit.scalar),
      .kind = audit.rule,
      .poison = audit.poison,
      .stored = audit.subject.buffer != nullptr,
      .invert = audit.invert,
      .descending = audit.descending};
  outcomes.add_audit([&] {
    if (audit.rule == ASSAY_RULE_PATTERN) {
      const Grid grid = queue.grid_for(extent.rows * divide_up(extent.cols, sdk::kDrawWidth));
      queue.launch(queue.kernel(data_source(), "audit_pattern"), grid, audit.subject,
                   argument_of(audit.pattern), rule, outcomes.partials());
      return grid.groups;
    }
    const Grid grid = queue.grid_for(extent.rows * extent.cols);
    queue.launch(queue.kernel(data_source(), "audit"), grid, audit.subject, audit.inputs[0],
                 audit.inputs[1], audit.inputs[2], rule, outcomes.partials());
    return grid.groups;
  });
}

}  // namespace assay::opencl
