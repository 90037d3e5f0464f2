// Makes a Kernel of a format (formats.hpp) and a unit, which computes one tile's sums: either
// Registers (registers.hpp) or a matrix unit with the same members.
#pragma once

#include "../kernel.hpp"
#include "formats.hpp"
#include "registers.hpp"
#include "vectors.hpp"

namespace assay::cpu::gemm {
namespace {

[[gnu::noinline]] inline void copy_rows(const std::byte* from, size_t from_stride, std::byte* to,
                                        size_t to_stride, size_t rows, size_t bytes) {
  for (size_t row = 0; row < rows; ++row) {
    std::memcpy(to + row * to_stride, from + row * from_stride, bytes);
  }
}

template <class Format, class Unit>
struct Assembly {
  using Input = typename Format::Input;
  using Output = typename Format::Output;
  using Vector = typename Unit::Vector;
  using Lane = typename Unit::Lane;
  static constexpr size_t kCols = Unit::kCols;
  static constexpr size_t kLanes = Unit::kLanes;
  static constexpr size_t kStepBytes = kCols * sizeof(Lane);

  static void pack_a(const std::byte* row, size_t depth, std::byte* to) {
    constexpr size_t kRun = kRunSteps * Format::kDepth;
    const auto* from = reinterpret_cast<const Input*>(row);
    size_t left = depth * Format::kParts;
    for (; left >= kRun; left -= kRun, from += kRun) {
      Format::pack_a(from, to);
      to += kRunSteps * sizeof(typename Unit::Word);
    }
    if (left == 0) return;
    Input rest[kRun] = {};
    std::memcpy(rest, from, left * sizeof(Input));
    Format::pack_a(rest, to);
  }

  /// Walks B along its rows, in memory order. The last panel is filled up with whatever
  /// follows in B, since those columns' sums are thrown away.
  static void pack_b(const Source& source, std::byte* to) {
    const size_t panels = (source.cols + kCols - 1) / kCols;
    const size_t panel_bytes = (source.steps + Unit::kExtraSteps) * kStepBytes;
    const size_t stride = source.stride;
    const size_t row_bytes = panels * kCols * sizeof(Input);
    const auto room = static_cast<size_t>(source.end - source.data);
    for (size_t step = 0, row = 0; step < source.steps;
         step += Format::kParts, row += Format::kDepth) {
      std::byte* out = to + step * kStepBytes;
      const size_t last_row = row + Format::kDepth - 1;
      if (last_row >= source.depth || last_row * stride + row_bytes > room) {
        pack_b_edge(source, row, out, panel_bytes);
        continue;
      }
      if (last_row + kRowsAhead < source.depth) {
        fetch_rows(source.data + (row + kRowsAhead) * stride, stride, Format::kDepth,
                   source.cols * sizeof(Input));
      }
      const auto* from = reinterpret_cast<const Input*>(source.data + row * stride);
      for (size_t panel = 0; panel < panels; ++panel) {
        Format::template pack_b<kCols>(from + panel * kCols, stride / sizeof(Input),
                                       out + panel * panel_bytes);
      }
    }
    for (size_t panel = 0; panel < panels; ++panel) {
      Unit::finish_panel(to + panel * panel_bytes, source.steps);
    }
  }

  static void multiply(const Strip& given) {
    Strip strip = given;  // which the stores to C then cannot alias
    if constexpr (Format::kRounds) {
      if (!strip.last) {
        strip.c = strip.partial;
        strip.c_stride = strip.partial_stride;
        return Assembly<Plain<Lane>, Unit>::multiply(strip);
      }
    }
    const size_t panel_bytes = (strip.steps + Unit::kExtraSteps) * kStepBytes;
    const std::byte* b = strip.b;
    for (size_t col = 0; col < strip.cols; col += kCols, b += panel_bytes) {
      if (strip.rows == Unit::kRows && col + kCols <= strip.cols) {
        const Prefetch prefetch = look_ahead(strip, col, kCols);
        typename Unit::Sums sums;
        if constexpr (Format::kNarrowsSimply) {
          Unit::whole_tile(strip, b, prefetch, sums);
        } else {
          Unit::any_tile(given, b, kCols, prefetch, sums);
        }
        store_tile(strip, col, sums);
      } else {
        multiply_edge(given, col, b);
      }
    }
  }

  static double spin(const Noise& noise, size_t steps) {
    return 2.0 * Format::kDepth * static_cast<double>(Unit::spin(noise, steps));
  }

 private:
  static constexpr size_t kRowsAhead = 8;

  [[gnu::always_inline]] static void fetch_rows(const std::byte* from, size_t stride, size_t rows,
                                                size_t bytes) {
    for (size_t row = 0; row < rows; ++row) fetch<0>(from + row * stride, bytes);
  }

  /// Prefetches the sums of earlier passes, and returns what else the tile should prefetch.
  [[gnu::always_inline]] static Prefetch look_ahead(const Strip& strip, size_t col, size_t cols) {
    if (Format::kRounds && !strip.first) {
      fetch_rows(strip.partial + col * sizeof(Lane), strip.partial_stride, strip.rows,
                 cols * sizeof(Lane));
    }
    const size_t row = col / kCols * 2;
    return {strip.next_a + smaller(row, strip.rows - 1) * strip.next_stride,
            strip.next_a + smaller(row + 1, strip.rows - 1) * strip.next_stride,
            strip.c + col * sizeof(Output), strip.c_stride};
  }

  [[gnu::noinline]] static void pack_b_edge(const Source& source, size_t first_row, std::byte* to,
                                            size_t panel_bytes) {
    for (size_t col = 0; col < source.cols; col += kCols) {
      Input rest[Format::kDepth * kCols] = {};
      if (first_row < source.depth) {
        copy_rows(source.data + first_row * source.stride + col * sizeof(Input), source.stride,
                  reinterpret_cast<std::byte*>(rest), kCols * sizeof(Input),
                  smaller(Format::kDepth, source.depth - first_row),
                  smaller(kCols, source.cols - col) * sizeof(Input));
      }
      Format::template pack_b<kCols>(rest, kCols, to + col / kCols * panel_bytes);
    }
  }

  /// Adds one vector of sums to what earlier passes left, with `c` standing for its place in C.
  [[gnu::always_inline]] static void store_sums(const Strip& strip, size_t row, size_t col,
                                                Vector sums, std::byte* c) {
    if constexpr (Format::kRounds) {
      const size_t at = row * strip.partial_stride + col * sizeof(Lane);
      if (!strip.first) sums += load<Vector>(strip.partial + at);
      store(c, Format::narrow(sums));
    } else {
      const auto result = Format::narrow(sums);
      store(c, strip.first ? result : Format::join(result, load<VectorOf<Output, kLanes>>(c)));
    }
  }

  /// Unrolled, so that the sums never leave their registers.
  [[gnu::always_inline]] static void store_tile(const Strip& strip, size_t col,
                                                const typename Unit::Sums& sums) {
#pragma GCC unroll 8
    for (size_t row = 0; row < Unit::kRows; ++row) {
      std::byte* c = strip.c + row * strip.c_stride + col * sizeof(Output);
#pragma GCC unroll 4
      for (size_t v = 0; v < Unit::kVectors; ++v) {
        store_sums(strip, row, col + v * kLanes, sums[row][v], c + v * kLanes * sizeof(Output));
      }
    }
  }

  /// A vector that extends past the edge of C is stored through a temporary copy.
  [[gnu::noinline]] static void multiply_edge(const Strip& given, size_t col, const std::byte* b) {
    const Strip strip = given;
    const size_t cols = smaller(kCols, strip.cols - col);
    typename Unit::Sums sums;
    Unit::any_tile(given, b, cols, look_ahead(strip, col, cols), sums);
    const size_t whole = cols / kLanes;
    const size_t rest_bytes = cols % kLanes * sizeof(Output);
#pragma GCC unroll 1
    for (size_t row = 0; row < strip.rows; ++row) {
      std::byte* c = strip.c + row * strip.c_stride + col * sizeof(Output);
      for (size_t v = 0; v < whole; ++v, c += kLanes * sizeof(Output)) {
        store_sums(strip, row, col + v * kLanes, sums[row][v], c);
      }
      if (rest_bytes == 0) continue;
      std::byte rest[kLanes * sizeof(Output)] = {};
      if (!Format::kRounds && !strip.first) std::memcpy(rest, c, rest_bytes);
      store_sums(strip, row, col + whole * kLanes, sums[row][whole], rest);
      std::memcpy(c, rest, rest_bytes);
    }
  }
};

template <class Format, class Unit>
constexpr Kernel kernel_of(assay_dtype dtype) {
  using Parts = Assembly<Format, Unit>;
  return {.dtype = dtype,
          .rows = Unit::kRows,
          .cols = Unit::kCols,
          .col_grain = Unit::kColGrain,
          .unit_depth = Format::kDepth * Unit::kStepMultiple,
          .unit_steps = Format::kParts * Unit::kStepMultiple,
          .extra_steps = Unit::kExtraSteps,
          .word_bytes = sizeof(typename Unit::Word),
          .lane_bytes = sizeof(typename Unit::Lane),
          .reads_plain_a = Format::kPlainA,
          .rounds = Format::kRounds,
          .pack_a = Parts::pack_a,
          .pack_b = Parts::pack_b,
          .multiply = Parts::multiply,
          .spin = Parts::spin,
          .enter = Unit::kEnter,
          .leave = Unit::kLeave,
          .few_rows = nullptr};
}

}  // namespace
}  // namespace assay::cpu::gemm
