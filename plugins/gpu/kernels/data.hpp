// The kernels that make and check data. The SDK defines the expected values.
#pragma once

#include <assay/sdk/audit.hpp>
#include <assay/sdk/pattern.hpp>
#include <cstdint>

#include "block.hpp"

namespace assay::gpu {

struct Cell {
  std::uint64_t row, across;
};

/// Numbers a matrix's rows times `width` pieces, so that neighbours are close in memory.
ASSAY_DEVICE Cell cell_of(const assay_matrix& matrix, std::uint64_t width, std::uint64_t item) {
  if (matrix.rows == 1) return {0, item};
  if (matrix.col_stride == 1) return {item / width, item % width};
  return {item % matrix.rows, item / matrix.rows};
}

struct Generate {
  using Shared = Nothing;

  assay_matrix matrix;
  assay_pattern pattern;

  [[nodiscard]] ASSAY_ANYWHERE std::uint64_t width() const {
    return divide_up(matrix.cols, sdk::kDrawWidth);
  }

  template <class Block>
  ASSAY_DEVICE void run(const Block& block, Shared& /*shared*/) const {
    block.each([&](unsigned thread) {
      for_items(block, thread, matrix.rows * width(), [&](std::uint64_t item) {
        const Cell cell = cell_of(matrix, width(), item);
        sdk::generate_group(pattern, matrix, cell.row, cell.across);
      });
    });
  }
};

/// Adds to sums[row], and counts the inexact scalars in sums[rows]. Whole numbers add up to the
/// same in any order, so atomics can be used.
struct Project {
  using Shared = Nothing;

  assay_matrix matrix;
  const std::uint64_t* weights;
  std::uint64_t* sums;

  /// The threads that share a row.
  [[nodiscard]] ASSAY_ANYWHERE std::uint64_t width() const { return divide_up(matrix.cols, 128); }

  template <class Block>
  ASSAY_DEVICE void run(const Block& block, Shared& /*shared*/) const {
    block.each([&](unsigned thread) {
      for_items(block, thread, matrix.rows * width(), [&](std::uint64_t item) {
        const Cell cell = cell_of(matrix, width(), item);
        std::uint64_t sum = 0;
        std::uint64_t inexact = 0;
        for (std::uint64_t col = cell.across; col < matrix.cols; col += width()) {
          std::uint64_t number = 0;
          if (sdk::whole_number(matrix.format, sdk::load(matrix, cell.row, col), number)) {
            sum += number * weights[col];
          } else {
            ++inexact;
          }
        }
        Block::add(sums + cell.row, sum);
        if (inexact != 0) Block::add(sums + matrix.rows, inexact);
      });
    });
  }
};

/// A block makes the sums of kRows rows, from one slab of their columns at a time.
struct ProjectReal {
  static constexpr unsigned kRows = 64, kCols = 64;
  static constexpr unsigned kEach = kRows * ASSAY_REAL_WEIGHTS / kThreads;  // sums of a thread

  struct Shared {
    double values[kCols][kRows + 1];  // one more, so that a row lies on different banks
    double weights[kCols][ASSAY_REAL_WEIGHTS];
  };
  struct Sums {
    double at[kEach];
  };

  assay_matrix matrix;
  const double* weights;
  double* sums;

  template <class Block>
  ASSAY_DEVICE void run(const Block& block, Shared& shared) const {
    const std::uint64_t top = block.index() * kRows;
    typename Block::template Private<Sums> own;
    block.each([&](unsigned thread) { own[thread] = {}; });
    for (std::uint64_t left = 0; left < matrix.cols; left += kCols) {
      block.each([&](unsigned thread) { stage(shared, top, left, thread); });
      block.each([&](unsigned thread) {
        for (unsigned col = 0; col < kCols; ++col) {
          const double value = shared.values[col][thread % kRows];
          ASSAY_UNROLL
          for (unsigned at = 0; at < kEach; ++at) {
            own[thread].at[at] += value * shared.weights[col][thread / kRows * kEach + at];
          }
        }
      });
    }
    block.each([&](unsigned thread) {
      const std::uint64_t row = top + thread % kRows;
      if (row >= matrix.rows) return;
      ASSAY_UNROLL
      for (unsigned at = 0; at < kEach; ++at) {
        sums[row * ASSAY_REAL_WEIGHTS + thread / kRows * kEach + at] = own[thread].at[at];
      }
    });
  }

  /// What lies outside the matrix becomes zero.
  ASSAY_DEVICE void stage(Shared& shared, std::uint64_t top, std::uint64_t left,
                          unsigned thread) const {
    const bool by_rows = matrix.col_stride == 1;
    for (unsigned item = thread; item < kRows * kCols; item += kThreads) {
      const unsigned row = by_rows ? item / kCols : item % kRows;
      const unsigned col = by_rows ? item % kCols : item / kRows;
      const bool inside = top + row < matrix.rows && left + col < matrix.cols;
      shared.values[col][row] =
          inside ? sdk::decode(matrix.format, sdk::load(matrix, top + row, left + col)) : 0;
    }
    for (unsigned item = thread; item < kCols * ASSAY_REAL_WEIGHTS; item += kThreads) {
      const unsigned col = item / ASSAY_REAL_WEIGHTS;
      shared.weights[col][item % ASSAY_REAL_WEIGHTS] =
          left + col < matrix.cols ? weights[left * ASSAY_REAL_WEIGHTS + item] : 0;
    }
  }
};

struct OutcomeParts {
  assay_outcome parts[kThreads];
};

/// Any audit, a scalar at a time.
struct Audit {
  using Shared = OutcomeParts;

  assay_audit audit;
  assay_matrix extent;
  assay_outcome* totals;

  template <class Block>
  ASSAY_DEVICE void run(const Block& block, Shared& shared) const {
    block.each([&](unsigned thread) {
      assay_outcome found{};
      for_items(block, thread, extent.rows * extent.cols, [&](std::uint64_t item) {
        const Cell cell = cell_of(extent, extent.cols, item);
        sdk::audit_scalar(audit, cell.row, cell.across, found);
      });
      shared.parts[thread] = found;
    });
    store_block_total(block, shared.parts, totals);
  }
};

/// ASSAY_RULE_EQUAL at memory speed, for rows that start on a packet. It runs after every GEMM of
/// a burn. A packet that differs, or that a row ends in, goes to the SDK's rule.
struct Compare {
  using Shared = OutcomeParts;
  static constexpr unsigned kInFlight = 4;
  static constexpr std::uint32_t kPoison = ASSAY_POISON_BYTE * 0x01010101U;

  assay_matrix subject, reference;
  bool poison;
  std::uint64_t lines, length;  // the rows and their scalars; rows without gaps make one line
  std::uint64_t packet_scalars;
  std::uint64_t whole_packets, line_packets;  // of a line: without and with its ragged end
  std::uint64_t stride_packets;
  assay_outcome* totals;

  template <class Block>
  ASSAY_DEVICE void run(const Block& block, Shared& shared) const {
    block.each([&](unsigned thread) {
      // In shared memory: it is seldom used, and registers limit how many loads are in flight.
      assay_outcome& found = shared.parts[thread];
      found = {};
      const std::uint64_t tile = std::uint64_t{kThreads} * kInFlight;
      for (std::uint64_t first = block.index() * tile + thread; first < count();
           first += block.count() * tile) {
        unsigned pending = compare_packets<Block>(first);
        for (std::uint64_t item = first; pending != 0; pending /= 2, item += kThreads) {
          if (pending % 2 != 0 && item < count()) judge(packet_at(item), found);
        }
      }
    });
    store_block_total(block, shared.parts, totals);
  }

  [[nodiscard]] ASSAY_ANYWHERE std::uint64_t count() const { return lines * line_packets; }

  [[nodiscard]] ASSAY_DEVICE Cell packet_at(std::uint64_t item) const {
    return lines == 1 ? Cell{0, item} : Cell{item / line_packets, item % line_packets};
  }

  /// Returns a bit for each of the thread's packets that is not whole and equal.
  template <class Block>
  [[nodiscard]] ASSAY_DEVICE unsigned compare_packets(std::uint64_t first) const {
    Packet actual[kInFlight] = {};
    Packet expected[kInFlight] = {};
    std::uint64_t at[kInFlight] = {};
    unsigned pending = 0;
    ASSAY_UNROLL
    for (unsigned step = 0; step < kInFlight; ++step) {
      const Cell cell = packet_at(first + step * kThreads);
      if (cell.row >= lines || cell.across >= whole_packets) pending |= 1U << step;
      at[step] = cell.row * stride_packets + cell.across;
    }
    ASSAY_UNROLL
    for (unsigned step = 0; step < kInFlight; ++step) {
      if ((pending >> step & 1) != 0) continue;
      actual[step] = Block::template load<false>(sdk::data_of<Packet>(subject) + at[step]);
      expected[step] = Block::template load<false>(sdk::data_of<Packet>(reference) + at[step]);
    }
    ASSAY_UNROLL
    for (unsigned step = 0; step < kInFlight; ++step) {
      std::uint32_t difference = 0;
      ASSAY_UNROLL
      for (unsigned word = 0; word < kPacketWords; ++word) {
        difference |= actual[step].words[word] ^ expected[step].words[word];
      }
      if (difference != 0) pending |= 1U << step;
      if (poison && (pending >> step & 1) == 0) {
        Block::template store<false>(sdk::data_of<Packet>(subject) + at[step],
                                     {{kPoison, kPoison, kPoison, kPoison}});
      }
    }
    return pending;
  }

  ASSAY_DEVICE void judge(Cell packet, assay_outcome& found) const {
    const assay_audit audit{ASSAY_RULE_EQUAL, poison ? 1U : 0U, 0, 0, subject, {reference}};
    const std::uint64_t begin = packet.across * packet_scalars;
    for (std::uint64_t at = begin; at < begin + packet_scalars && at < length; ++at) {
      sdk::audit_scalar(audit, packet.row + at / subject.cols, at % subject.cols, found);
    }
  }
};

}  // namespace assay::gpu
