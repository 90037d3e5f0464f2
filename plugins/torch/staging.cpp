#include "staging.hpp"

#include <algorithm>
#include <array>
#include <assay/sdk/host_data.hpp>
#include <vector>

namespace assay::libtorch {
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
  const std::uint64_t cols = by_rows ? scalars : lines;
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

/// A pattern depends on the place in the whole matrix, which a block's copy does not know.
void generate_block(const assay_matrix& whole, const assay_pattern& pattern, const Block& block,
                    const assay_matrix& copy) {
  on_all_threads(block.rows * block.cols, [&](std::uint64_t begin, std::uint64_t end) {
    std::uint64_t row = begin / block.cols;
    std::uint64_t col = begin % block.cols;
    sdk::Draw words{};
    for (std::uint64_t index = begin; index < end; ++index) {
      const std::uint64_t lane = (block.left + col) % sdk::kDrawWidth;
      if (index == begin || col == 0 || lane == 0) {
        words = sdk::draw_if_used(pattern, block.top + row, (block.left + col) / sdk::kDrawWidth);
      }
      sdk::store(
          copy, row, col,
          sdk::pattern_bits(pattern, whole, block.top + row, block.left + col, words.v[lane]));
      if (++col == block.cols) {
        col = 0;
        ++row;
      }
    }
  });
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
                            const assay_matrix& expected) {
  generate_block(audit.subject, audit.pattern, block, expected);
  const assay_outcome outcome = sdk::audit_on_host(
      {.rule = ASSAY_RULE_EQUAL, .subject = copy, .inputs = {expected}}, on_all_threads);
  if (audit.invert == 0 || outcome.wrong != 0) return outcome;
  for (std::uint64_t row = 0; row < copy.rows; ++row) {
    for (std::uint64_t col = 0; col < copy.cols; ++col) {
      sdk::store(copy, row, col, ~sdk::load(copy, row, col));
    }
  }
  return outcome;
}

}  // namespace

void generate_staged(const assay_matrix& matrix, const assay_pattern& pattern,
                     std::uint64_t block_bytes) {
  Stage stage;
  for (const Block& block : blocks_of(matrix, block_bytes)) {
    const bool padded = range_of(matrix, block).padded;
    generate_block(matrix, pattern, block,
                   padded ? stage.fetch(matrix, block) : stage.reserve(matrix, block));
    stage.put_back(matrix, block);
  }
}

std::uint64_t project_staged(const assay_matrix& matrix, const std::uint64_t* weights,
                             std::uint64_t* sums, std::uint64_t block_bytes) {
  std::fill_n(sums, matrix.rows, 0);
  std::uint64_t inexact = 0;
  Stage stage;
  std::vector<std::uint64_t> parts;
  for (const Block& block : blocks_of(matrix, block_bytes)) {
    parts.resize(block.rows);
    inexact += sdk::project_on_host(stage.fetch(matrix, block), weights + block.left, parts.data(),
                                    on_all_threads);
    for (std::uint64_t row = 0; row < block.rows; ++row) sums[block.top + row] += parts[row];
  }
  return inexact;
}

assay_outcome audit_staged(const assay_audit& audit, std::uint64_t block_bytes) {
  const assay_matrix& extent = sdk::extent_of(audit);
  assay_outcome total{};
  Stage subject;
  std::array<Stage, 3> inputs;
  for (const Block& block : blocks_of(extent, block_bytes)) {
    if (equal_on_device(audit, block)) continue;
    assay_audit copy = audit;
    copy.subject = subject.fetch(audit.subject, block);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      copy.inputs[i] = inputs[i].fetch(audit.inputs[i], block);
    }
    assay_outcome part =
        audit.rule == ASSAY_RULE_PATTERN
            ? audit_pattern(audit, block, copy.subject, inputs[0].reserve(audit.subject, block))
            : sdk::audit_on_host(copy, on_all_threads);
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

}  // namespace assay::libtorch
