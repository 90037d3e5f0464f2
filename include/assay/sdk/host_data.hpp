// `generate`, the projections and `audit` for matrices that the host can address.
#pragma once

#include <algorithm>
#include <assay/sdk/audit.hpp>
#include <assay/sdk/host_loops.hpp>
#include <assay/sdk/pattern.hpp>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <functional>
#include <mutex>
#include <thread>
#include <type_traits>
#include <vector>

namespace assay::sdk {

using RangeBody = std::function<void(std::uint64_t begin, std::uint64_t end)>;
/// Calls the body on ranges that cover [0, count) once, on any threads, and waits for them.
using ParallelFor = std::function<void(std::uint64_t count, const RangeBody& body)>;

inline void serial_for(std::uint64_t count, const RangeBody& body) { body(0, count); }

/// Starts its threads anew for each call.
inline ParallelFor on_threads(unsigned threads) {
  return [threads](std::uint64_t count, const RangeBody& body) {
    const std::uint64_t share = (count + threads - 1) / threads;
    std::vector<std::jthread> helpers;
    for (std::uint64_t begin = share; begin < count; begin += share) {
      helpers.emplace_back(body, begin, std::min(begin + share, count));
    }
    body(0, share);
  };
}

namespace detail {

/// Calls `body` with `value` as a constant, so that switches on it fold out of inner loops.
template <auto First, auto Last, class Body>
void with_constant(decltype(First) value, const Body& body) {
  if (value == First) {
    body(std::integral_constant<decltype(First), First>{});
  } else if constexpr (First != Last) {
    with_constant<static_cast<decltype(First)>(First + 1), Last>(value, body);
  }
}

template <class Body>
void with_format(assay_format format, const Body& body) {
  with_constant<ASSAY_FORMAT_F64, kLastFormat>(format, body);
}

/// Part of one row.
struct Span {
  std::uint64_t row, begin, end;

  [[nodiscard]] std::uint64_t size() const { return end - begin; }
};

/// In a matrix that is stored by columns, each scalar of a span is in another cache line. So its
/// spans are short, and go down the columns, while the cache still has those lines.
constexpr std::uint64_t kStripWidth = 64;

/// Cuts the matrix into spans that fit the first-level cache, so that one long row is shared too.
class Spans {
 public:
  explicit Spans(const assay_matrix& matrix)
      : rows_(matrix.rows),
        cols_(matrix.cols),
        by_columns_(matrix.col_stride != 1),
        width_(by_columns_ ? kStripWidth : kSpanWidth),
        per_row_((cols_ + width_ - 1) / width_) {}
  [[nodiscard]] std::uint64_t count() const { return rows_ * per_row_; }
  Span operator[](std::uint64_t index) const {
    const std::uint64_t begin = (by_columns_ ? index / rows_ : index % per_row_) * width_;
    return {by_columns_ ? index % rows_ : index / per_row_, begin, std::min(begin + width_, cols_)};
  }

 private:
  std::uint64_t rows_, cols_;
  bool by_columns_;
  std::uint64_t width_, per_row_;
};

template <class T>
T* address_of(const assay_matrix& matrix, Span span) {
  return reinterpret_cast<T*>(static_cast<char*>(matrix.buffer) +
                              byte_offset(matrix, span.row, span.begin));
}

/// The span's scalars as a contiguous array, copied to `buffer` if they are strided.
template <class Bits>
const Bits* gather(const assay_matrix& matrix, Span span, Bits* buffer) {
  const Bits* scalars = address_of<const Bits>(matrix, span);
  if (matrix.col_stride == 1) return scalars;
  for (std::uint64_t at = 0; at < span.size(); ++at) buffer[at] = scalars[at * matrix.col_stride];
  return buffer;
}

/// The scalars of a pattern that is drawn at random, or constant.
template <assay_format Format>
void drawn_scalars(const assay_matrix& matrix, const assay_pattern& pattern, Span span,
                   BitsOf<Format>* scalars) {
  const std::uint64_t count = span.size();
  BitsOf<Format> dense[kSpanWidth];
  BitsOf<Format>* target = pattern.spacing <= 1 ? scalars : dense;
  // In short pieces, so that the CPU draws one while the stores of the last wait for memory.
  constexpr std::uint64_t kPiece = 256;
  with_wide_vectors([&] {
    std::uint32_t words[kPiece];
    for (std::uint64_t done = 0; done < count; done += kPiece) {
      const std::uint64_t size = std::min(kPiece, count - done);
      for (std::uint64_t at = 0; at < size; at += 64 / sizeof *target)
        __builtin_prefetch(target + done + at, 1);
      if (pattern.kind != ASSAY_PATTERN_CONSTANT) {
        draw_words(pattern, span.row, (span.begin + done) / kDrawWidth,
                   (size + kDrawWidth - 1) / kDrawWidth, words);
      }
      words_to_scalars<Format>(pattern, words, size, target + done);
    }
  });
  if (pattern.spacing <= 1) return;
  std::fill_n(scalars, count, 0);
  const std::uint64_t spacing = pattern.spacing;
  const std::uint64_t from_right = matrix.cols - 1 - span.begin;
  if (from_right < span.row % spacing) return;
  for (std::uint64_t at = (from_right - span.row % spacing) % spacing; at < count;
       at += std::min(spacing, count)) {
    scalars[at] = dense[at];
  }
}

/// What the span holds under the pattern, as a contiguous array.
template <assay_format Format>
void pattern_scalars(const assay_matrix& matrix, const assay_pattern& pattern, Span span,
                     BitsOf<Format>* scalars) {
  using Bits = BitsOf<Format>;
  if (has_fast_loop(pattern, Format)) return drawn_scalars<Format>(matrix, pattern, span, scalars);
  if (is_memory_pattern(pattern) && pattern.spacing <= 1) {
    return with_constant<ASSAY_PATTERN_ADDRESS, ASSAY_PATTERN_HASH>(pattern.kind, [&](auto kind) {
      memory_scalars<decltype(kind)::value>(pattern, span.row * matrix.cols + span.begin,
                                            span.size(), scalars);
    });
  }
  // Only the first word of a chain's link is not zero.
  const std::uint64_t step = pattern.kind == ASSAY_PATTERN_CHAIN ? kChainWords : 1;
  std::fill_n(scalars, span.size(), 0);
  for (std::uint64_t at = 0; at < span.size(); at += step) {
    scalars[at] = static_cast<Bits>(pattern_bits(pattern, matrix, span.row, span.begin + at));
  }
}

/// A copy by rows of a small part of a matrix that is stored by columns. Through it, each cache
/// line of the matrix is visited once.
template <class Bits>
class Tile {
 public:
  template <class Body>
  static void for_each(const assay_matrix& matrix, std::uint64_t begin, std::uint64_t end,
                       const Body& body) {
    for (std::uint64_t left = 0; left < matrix.cols; left += kCols) {
      for (std::uint64_t top = begin; top < end; top += kRows) {
        Tile tile(matrix, {top, left, std::min(left + kCols, matrix.cols)},
                  std::min(kRows, end - top));
        body(tile);
      }
    }
  }

  /// Gives `body` each row's scalars and their span.
  template <class Body>
  void with_rows(const Body& body) {
    for (std::uint64_t row = 0; row < rows_; ++row)
      body(scalars_[row], Span{first_.row + row, first_.begin, first_.end});
  }

  /// Gives `body` each scalar of the copy and its place in the matrix.
  template <class Body>
  void with_places(const Body& body) {
    const std::uint64_t rows = rows_;
    const std::uint64_t stride = matrix_.row_stride;
    for (std::uint64_t col = 0; col < first_.size(); ++col) {
      Bits* stored = address_of<Bits>(matrix_, first_) + col * matrix_.col_stride;
      __builtin_prefetch(stored + kRows * stride, 0, 2);
      for (std::uint64_t row = 0; row < rows; ++row) body(scalars_[row][col], stored[row * stride]);
    }
  }

 private:
  static constexpr std::uint64_t kRows = 64 / sizeof(Bits), kCols = 256;

  Tile(const assay_matrix& matrix, Span first, std::uint64_t rows)
      : matrix_(matrix), first_(first), rows_(rows) {}

  const assay_matrix& matrix_;
  Span first_;
  std::uint64_t rows_;
  Bits scalars_[kRows][kCols];
};

template <assay_format Format>
void generate_span(const assay_matrix& matrix, const assay_pattern& pattern, Span span) {
  BitsOf<Format>* target = address_of<BitsOf<Format>>(matrix, span);
  BitsOf<Format> dense[kSpanWidth];
  const std::uint64_t stride = matrix.col_stride;
  pattern_scalars<Format>(matrix, pattern, span, stride == 1 ? target : dense);
  for (std::uint64_t at = 0; stride != 1 && at < span.size(); ++at) target[at * stride] = dense[at];
}

template <assay_format Format>
void generate_matrix(const assay_matrix& matrix, const assay_pattern& pattern,
                     const ParallelFor& parallel_for) {
  using Bits = BitsOf<Format>;
  if (matrix.col_stride != 1) {
    return parallel_for(matrix.rows, [&](std::uint64_t begin, std::uint64_t end) {
      Tile<Bits>::for_each(matrix, begin, end, [&](Tile<Bits>& tile) {
        tile.with_rows([&](Bits* scalars, Span span) {
          pattern_scalars<Format>(matrix, pattern, span, scalars);
        });
        tile.with_places([](const Bits& copy, Bits& stored) { stored = copy; });
      });
    });
  }
  const Spans spans(matrix);
  parallel_for(spans.count(), [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t index = begin; index < end; ++index)
      generate_span<Format>(matrix, pattern, spans[index]);
  });
}

template <assay_format Format>
bool holds_pattern(const assay_audit& audit, Span span) {
  using Bits = BitsOf<Format>;
  Bits expected[kSpanWidth];
  Bits buffer[kSpanWidth];
  pattern_scalars<Format>(audit.subject, audit.pattern, span, expected);
  const Bits* actual = gather(audit.subject, span, buffer);
  if (std::memcmp(actual, expected, span.size() * sizeof(Bits)) != 0) return false;
  if (audit.invert == 0) return true;
  Bits* target = address_of<Bits>(audit.subject, span);
  const std::uint64_t stride = audit.subject.col_stride;
  for (std::uint64_t at = 0; at < span.size(); ++at) {
    target[at * stride] = static_cast<Bits>(~expected[at]);
  }
  return true;
}

/// Returns how many scalars are not whole numbers.
template <assay_format Format>
std::uint64_t project_span(const BitsOf<Format>* scalars, Span span, const std::uint64_t* weights,
                           std::uint64_t& sum) {
  if (project_whole<Format>(scalars, weights + span.begin, span.size(), sum)) return 0;
  std::uint64_t inexact = 0;
  for (std::uint64_t at = 0; at < span.size(); ++at) {
    std::uint64_t number = 0;
    if (whole_number(Format, scalars[at], number)) {
      sum += number * weights[span.begin + at];
    } else {
      ++inexact;
    }
  }
  return inexact;
}

/// For the rows from `begin` to `end`.
template <assay_format Format>
std::uint64_t project_rows(const assay_matrix& matrix, const std::uint64_t* weights,
                           std::uint64_t* sums, std::uint64_t begin, std::uint64_t end) {
  using Bits = BitsOf<Format>;
  std::uint64_t inexact = 0;
  const auto project = [&](const Bits* scalars, Span span) {
    inexact += project_span<Format>(scalars, span, weights, sums[span.row]);
  };
  if (matrix.col_stride != 1) {
    Tile<Bits>::for_each(matrix, begin, end, [&](Tile<Bits>& tile) {
      tile.with_places([](Bits& copy, const Bits& stored) { copy = stored; });
      tile.with_rows(project);
    });
    return inexact;
  }
  for (std::uint64_t row = begin; row < end; ++row) {
    for (std::uint64_t col = 0; col < matrix.cols; col += kSpanWidth) {
      const Span span{row, col, std::min(col + kSpanWidth, matrix.cols)};
      project(address_of<const Bits>(matrix, span), span);
    }
  }
  return inexact;
}

template <assay_format Format>
void project_real_rows(const assay_matrix& matrix, const double* weights, double* sums,
                       std::uint64_t begin, std::uint64_t end) {
  // The weights of so many columns stay in the first-level cache while the rows go by.
  constexpr std::uint64_t kCols = 128, kRows = 64;
  BitsOf<Format> buffer[kCols];
  for (std::uint64_t top = begin; top < end; top += kRows) {
    for (std::uint64_t left = 0; left < matrix.cols; left += kCols) {
      for (std::uint64_t row = top; row < std::min(top + kRows, end); ++row) {
        const Span span{row, left, std::min(left + kCols, matrix.cols)};
        project_real_span<Format>(gather(matrix, span, buffer), weights + left * ASSAY_REAL_WEIGHTS,
                                  span.size(), sums + row * ASSAY_REAL_WEIGHTS);
      }
    }
  }
}

/// The fast path of an audit. If it returns false, `audit_scalar` checks the span.
template <assay_format Format>
bool span_is_right(const assay_audit& audit, Span span, assay_outcome& outcome) {
  using Bits = BitsOf<Format>;
  if (audit.rule == ASSAY_RULE_PATTERN) return holds_pattern<Format>(audit, span);
  if (extent_of(audit).col_stride != 1) return false;
  const std::uint64_t count = span.size();
  Bits* subject = audit.subject.buffer != nullptr ? address_of<Bits>(audit.subject, span) : nullptr;
  const auto* floats = reinterpret_cast<const float*>(subject);
  const auto input = [&](int index) {
    return data_of<const float>(audit.inputs[index]) + span.begin;
  };
  if (audit.rule == ASSAY_RULE_PIPELINE && Format == ASSAY_FORMAT_F32) {
    return all_pipelines(floats, input(0), input(1), input(2), count, outcome);
  }
  if (subject == nullptr) return false;
  switch (audit.rule) {
    case ASSAY_RULE_CONSTANT: return all_are(subject, count, audit.bits);
    case ASSAY_RULE_BOUNDED: return all_bounded<Format>(subject, count, audit.scalar);
    case ASSAY_RULE_CHECKSUM:
      outcome.checksum = (outcome.checksum + checksum_of(subject, count)) & 0xFFFFFFFFU;
      return true;
    case ASSAY_RULE_TRIAD:
      return Format == ASSAY_FORMAT_F32 &&
             all_triads(floats, input(0), input(1), audit.scalar, count);
    case ASSAY_RULE_EQUAL: {
      const std::uint64_t bytes = count * sizeof(Bits);
      if (std::memcmp(subject, address_of<Bits>(audit.inputs[0], span), bytes) != 0) return false;
      if (audit.poison != 0) std::memset(subject, ASSAY_POISON_BYTE, bytes);
      return true;
    }
    default: return false;
  }
}

}  // namespace detail

inline void generate_on_host(const assay_matrix& matrix, const assay_pattern& pattern,
                             const ParallelFor& parallel_for) {
  detail::with_format(matrix.format, [&](auto format) {
    detail::generate_matrix<decltype(format)::value>(matrix, pattern, parallel_for);
  });
}

/// Returns how many scalars are not whole numbers.
inline std::uint64_t project_on_host(const assay_matrix& matrix, const std::uint64_t* weights,
                                     std::uint64_t* sums, const ParallelFor& parallel_for) {
  auto* project = detail::project_rows<ASSAY_FORMAT_F64>;
  detail::with_format(
      matrix.format, [&](auto format) { project = detail::project_rows<decltype(format)::value>; });
  std::atomic<std::uint64_t> all_inexact = 0;
  parallel_for(matrix.rows, [&](std::uint64_t begin, std::uint64_t end) {
    std::fill(sums + begin, sums + end, 0);
    all_inexact += project(matrix, weights, sums, begin, end);
  });
  return all_inexact;
}

/// The scalars must be finite.
inline void project_real_on_host(const assay_matrix& matrix, const double* weights, double* sums,
                                 const ParallelFor& parallel_for) {
  auto* project = detail::project_real_rows<ASSAY_FORMAT_F64>;
  detail::with_format(matrix.format, [&](auto format) {
    project = detail::project_real_rows<decltype(format)::value>;
  });
  std::fill_n(sums, matrix.rows * ASSAY_REAL_WEIGHTS, 0);
  parallel_for(matrix.rows, [&](std::uint64_t begin, std::uint64_t end) {
    project(matrix, weights, sums, begin, end);
  });
}

inline assay_outcome audit_on_host(const assay_audit& audit, const ParallelFor& parallel_for) {
  auto* is_right = detail::span_is_right<ASSAY_FORMAT_F64>;
  detail::with_format(extent_of(audit).format, [&](auto format) {
    is_right = detail::span_is_right<decltype(format)::value>;
  });
  const detail::Spans spans(extent_of(audit));
  assay_outcome total{};
  std::mutex mutex;
  parallel_for(spans.count(), [&](std::uint64_t begin, std::uint64_t end) {
    assay_outcome part{};
    for (std::uint64_t index = begin; index < end; ++index) {
      const detail::Span span = spans[audit.descending != 0 ? begin + end - 1 - index : index];
      if (is_right(audit, span, part)) continue;
      for (std::uint64_t col = span.begin; col < span.end; ++col) {
        audit_scalar(audit, span.row, col, part);
      }
    }
    const std::scoped_lock lock(mutex);
    merge(total, part);
  });
  return total;
}

}  // namespace assay::sdk
