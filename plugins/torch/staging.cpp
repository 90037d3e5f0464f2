#include "staging.hpp"

#include <algorithm>
#include <array>
#include <assay/sdk/host_data.hpp>
#include <vector>

#include "bytes.hpp"

namespace assay::pytorch {
namespace {

struct Block {
  std::uint64_t top, left, rows, cols;
};

/// Whole stored lines (rows, or columns where those are contiguous), or parts of one long line.
std::vector<Block> blocks_of(const assay_matrix& matrix, std::uint64_t block_bytes) {
  const bool by_rows = matrix.col_stride == 1;
  const std::uint64_t scalars = block_bytes / sdk::size_of(matrix.format);
  const std::uint64_t stride = by_rows ? matrix.row_stride : matrix.col_stride;
  const std::uint64_t lines =
      std::max<std::uint64_t>(scalars / std::max<std::uint64_t>(stride, 1), 1);
  const std::uint64_t rows = by_rows ? lines : scalars;
  // A pattern is generated in whole draws and whole links of a chain.
  const std::uint64_t cols =
      std::max<std::uint64_t>((by_rows ? scalars : lines) / sdk::kChainWords, 1) * sdk::kChainWords;
  std::vector<Block> blocks;
  for (std::uint64_t top = 0; top < matrix.rows; top += rows) {
    for (std::uint64_t left = 0; left < matrix.cols; left += cols) {
      blocks.push_back(
          {top, left, std::min(rows, matrix.rows - top), std::min(cols, matrix.cols - left)});
    }
  }
  return blocks;
}

/// The bytes of a buffer from a block's first scalar to its last.
struct Range {
  std::uint64_t offset, count;
  bool padded;
};

Range range_of(const assay_matrix& matrix, const Block& block) {
  const std::uint64_t size = sdk::size_of(matrix.format);
  const std::uint64_t first = sdk::byte_offset(matrix, block.top, block.left);
  const std::uint64_t last =
      sdk::byte_offset(matrix, block.top + block.rows - 1, block.left + block.cols - 1);
  const std::uint64_t count = last + size - first;
  return {first, count, count != block.rows * block.cols * size};
}

/// Host memory that holds a block as a matrix of its own.
class Stage {
 public:
  assay_matrix reserve(assay_matrix matrix, const Block& block) {
    words_.resize(range_of(matrix, block).count / sizeof words_[0] + 1);
    matrix.buffer = words_.data();
    matrix.offset = 0;
    matrix.rows = block.rows;
    matrix.cols = block.cols;
    return matrix;
  }

  assay_matrix fetch(const assay_matrix& matrix, const Block& block) {
    if (matrix.buffer == nullptr) return matrix;
    const assay_matrix copy = reserve(matrix, block);
    const Range range = range_of(matrix, block);
    bytes_of(matrix).read(range.offset, range.count, words_.data());
    return copy;
  }

  void put_back(const assay_matrix& matrix, const Block& block) const {
    const Range range = range_of(matrix, block);
    bytes_of(matrix).write(range.offset, range.count, words_.data());
  }

 private:
  std::vector<std::uint64_t> words_;
};

/// Starting a thread takes as long as working on some ten thousand scalars.
sdk::ParallelFor threads_for(const Block& block, Staging staging) {
  return sdk::on_threads(block.rows * block.cols < 65536 ? 1 : staging.threads);
}

/// A pattern depends on the place in the whole matrix, which a block's copy does not know.
void generate_block(assay_matrix whole, const assay_pattern& pattern, const Block& block,
                    const assay_matrix& copy, Staging staging) {
  // Offsets wrap around, so this puts the block's first scalar at the start of the copy.
  whole.buffer = copy.buffer;
  whole.offset -= sdk::byte_offset(whole, block.top, block.left);
  auto* generate = sdk::detail::generate_span<ASSAY_FORMAT_F64>;
  sdk::detail::with_format(whole.format, [&](auto format) {
    generate = sdk::detail::generate_span<decltype(format)::value>;
  });
  const sdk::detail::Spans spans(copy);
  threads_for(block, staging)(spans.count(), [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t index = begin; index < end; ++index) {
      const sdk::detail::Span span = spans[index];
      generate(whole, pattern,
               {block.top + span.row, block.left + span.begin, block.left + span.end});
    }
  });
}

/// Zeros and poison are written on the device. Returns false for other patterns.
bool fill_on_device(const assay_matrix& matrix, const assay_pattern& pattern) {
  const Range range = range_of(matrix, {0, 0, matrix.rows, matrix.cols});
  if (pattern.kind != ASSAY_PATTERN_CONSTANT || pattern.spacing > 1 || range.padded ||
      (pattern.parameter != 0 && pattern.parameter != sdk::all_ones(matrix.format)))
    return false;
  bytes_of(matrix).fill(range.offset, range.count, static_cast<std::uint8_t>(pattern.parameter));
  return true;
}

/// The fast path of a burn, on the device. If it returns false, the host checks the block.
bool equal_on_device(const assay_audit& audit, const Block& block) {
  if (audit.rule != ASSAY_RULE_EQUAL) return false;
  const Range range = range_of(audit.subject, block);
  Bytes& subject = bytes_of(audit.subject);
  if (range.padded || !subject.equals(range.offset, range.count, bytes_of(audit.inputs[0]),
                                      range_of(audit.inputs[0], block).offset)) {
    return false;
  }
  if (audit.poison != 0) subject.fill(range.offset, range.count, ASSAY_POISON_BYTE);
  return true;
}

/// ASSAY_RULE_PATTERN on a block's copy, which is compared with a block that is generated here.
assay_outcome audit_pattern(const assay_audit& audit, const Block& block, const assay_matrix& copy,
                            const assay_matrix& expected, Staging staging) {
  generate_block(audit.subject, audit.pattern, block, expected, staging);
  const assay_outcome outcome =
      sdk::audit_on_host({.rule = ASSAY_RULE_EQUAL, .subject = copy, .inputs = {expected}},
                         threads_for(block, staging));
  if (audit.invert == 0 || outcome.wrong != 0) return outcome;
  for (std::uint64_t row = 0; row < copy.rows; ++row) {
    for (std::uint64_t col = 0; col < copy.cols; ++col) {
      sdk::store(copy, row, col, ~sdk::load(copy, row, col));
    }
  }
  return outcome;
}

}  // namespace

void generate_staged(const assay_matrix& matrix, const assay_pattern& pattern, Staging staging) {
  if (matrix.rows == 0 || matrix.cols == 0 || fill_on_device(matrix, pattern)) return;
  Stage stage;
  for (const Block& block : blocks_of(matrix, staging.block_bytes)) {
    const bool padded = range_of(matrix, block).padded;
    generate_block(matrix, pattern, block,
                   padded ? stage.fetch(matrix, block) : stage.reserve(matrix, block), staging);
    stage.put_back(matrix, block);
  }
}

std::uint64_t project_staged(const assay_matrix& matrix, const std::uint64_t* weights,
                             std::uint64_t* sums, Staging staging) {
  std::fill_n(sums, matrix.rows, 0);
  std::uint64_t inexact = 0;
  Stage stage;
  std::vector<std::uint64_t> parts;
  for (const Block& block : blocks_of(matrix, staging.block_bytes)) {
    parts.resize(block.rows);
    inexact += sdk::project_on_host(stage.fetch(matrix, block), weights + block.left, parts.data(),
                                    threads_for(block, staging));
    for (std::uint64_t row = 0; row < block.rows; ++row) sums[block.top + row] += parts[row];
  }
  return inexact;
}

assay_outcome audit_staged(const assay_audit& audit, Staging staging) {
  const assay_matrix& extent = sdk::extent_of(audit);
  assay_outcome total{};
  Stage subject;
  std::array<Stage, 3> inputs;
  for (const Block& block : blocks_of(extent, staging.block_bytes)) {
    if (equal_on_device(audit, block)) continue;
    assay_audit copy = audit;
    copy.subject = subject.fetch(audit.subject, block);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      copy.inputs[i] = inputs[i].fetch(audit.inputs[i], block);
    }
    assay_outcome part = audit.rule == ASSAY_RULE_PATTERN
                             ? audit_pattern(audit, block, copy.subject,
                                             inputs[0].reserve(audit.subject, block), staging)
                             : sdk::audit_on_host(copy, threads_for(block, staging));
    part.first_wrong = (block.top + part.first_wrong / block.cols) * extent.cols + block.left +
                       part.first_wrong % block.cols;
    part.last_row += static_cast<std::uint32_t>(block.top);
    part.least_col += static_cast<std::uint32_t>(block.left);
    part.greatest_col += static_cast<std::uint32_t>(block.left);
    sdk::merge(total, part);
    if ((audit.rule == ASSAY_RULE_EQUAL && audit.poison != 0) ||
        (audit.rule == ASSAY_RULE_PATTERN && audit.invert != 0 && part.wrong == 0)) {
      subject.put_back(audit.subject, block);
    }
  }
  return total;
}

}  // namespace assay::pytorch
