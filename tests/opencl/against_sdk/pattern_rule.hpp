// ASSAY_RULE_PATTERN and the patterns of a memory test, against their definitions. Every back end's
// tests call these.
#pragma once

#include <assay/sdk/audit.hpp>

#include "subject.hpp"

namespace assay::test {

inline assay_outcome audit_pattern(sdk::Device& device, const MirroredMatrix& subject,
                                   assay_audit audit) {
  audit.rule = ASSAY_RULE_PATTERN;
  audit.subject = subject.device;
  device.audit(audit);
  return device.collect();
}

/// Sets the host's copy to the pattern XOR `mask`, a scalar at a time.
inline void define_pattern(const assay_matrix& host, const assay_pattern& pattern,
                           std::uint64_t mask) {
  for (std::uint64_t row = 0; row < host.rows; ++row) {
    for (std::uint64_t col = 0; col < host.cols; ++col)
      sdk::store(host, row, col, sdk::pattern_bits(pattern, host, row, col) ^ mask);
  }
}

inline void expect_pattern_rule(sdk::Device& device, MirroredMatrix& subject,
                                const assay_pattern& pattern, std::uint32_t descending) {
  const assay_matrix& host = subject.host;
  const assay_audit inverting{.pattern = pattern, .invert = 1, .descending = descending};
  device.generate(subject.device, pattern);
  define_pattern(host, pattern, 0);
  EXPECT_EQ(audit_pattern(device, subject, {.pattern = pattern}).wrong, 0U);
  ASSERT_TRUE(subject.agree()) << "after generating";
  EXPECT_EQ(audit_pattern(device, subject, inverting).wrong, 0U);
  define_pattern(host, pattern, UINT64_MAX);
  ASSERT_TRUE(subject.agree()) << "after inverting";

  // Two neighbours, one far from them, and the very last.
  define_pattern(host, pattern, 0);
  const std::uint64_t count = host.rows * host.cols;
  const std::vector<std::uint64_t> places{count / 5, count / 5 + 1, count / 2, count - 1};
  const auto bits_at = [&](std::uint64_t at) {
    return sdk::load(host, at / host.cols, at % host.cols);
  };
  std::vector<std::uint64_t> wrong_bits;
  for (const std::uint64_t at : places) {
    sdk::store(host, at / host.cols, at % host.cols, wrong_bits.emplace_back(bits_at(at) ^ 4));
  }
  subject.upload();
  const assay_outcome found = audit_pattern(device, subject, inverting);
  EXPECT_EQ((std::vector{found.wrong, found.first_wrong, found.actual_bits, found.expected_bits}),
            (std::vector<std::uint64_t>{4, places[0], wrong_bits[0], wrong_bits[0] ^ 4}));
  subject.download();
  for (std::size_t i = 0; i < places.size(); ++i)
    EXPECT_EQ(bits_at(places[i]), wrong_bits[i]) << "a wrong scalar is left as it was found";
}

/// Vectors of words, for which a back end may have a loop of its own.
inline void expect_memory_patterns(sdk::Device& device, std::uint64_t longest = 20'011) {
  // Positions that pass 4 GiB, that pass 2^32 words, and that suit no fast loop.
  constexpr std::uint64_t kOrigins[] = {(1ULL << 30) - 1024, (5ULL << 32) - 1024, (1ULL << 32) - 7};
  std::uint32_t turn = 0;
  for (const std::uint64_t count : {std::uint64_t{19}, std::uint64_t{4096}, longest}) {
    MirroredMatrix subject(device, ASSAY_FORMAT_I32, MirroredMatrix::dense(1, count));
    for (const assay_pattern_kind kind : {ASSAY_PATTERN_CONSTANT, ASSAY_PATTERN_ADDRESS,
                                          ASSAY_PATTERN_WALKING_BIT, ASSAY_PATTERN_HASH}) {
      for (const std::uint64_t origin : kOrigins) {
        SCOPED_TRACE(testing::Message() << count << " of kind " << kind << " from " << origin);
        expect_pattern_rule(device, subject, {kind, 0, 77, 0xF0F0F0F0, 0, origin}, ++turn % 2);
      }
    }
  }
}

/// Padded and transposed matrices, with every kind of pattern.
inline void expect_matrix_patterns(sdk::Device& device) {
  const assay_pattern patterns[] = {{ASSAY_PATTERN_CONSTANT, 0, 0, 0x0123456789ABCDEF},
                                    {ASSAY_PATTERN_UNIFORM, 3, 7},
                                    {ASSAY_PATTERN_INTEGERS, 2, 7, 9, 5},
                                    {ASSAY_PATTERN_SPARSE, 1, 7, 1U << 30},
                                    {ASSAY_PATTERN_CHAIN, 0, 0, 3},
                                    {ASSAY_PATTERN_HASH, 0, 7, 0, 0, 5}};
  for (const assay_format format :
       {ASSAY_FORMAT_F64, ASSAY_FORMAT_F32, ASSAY_FORMAT_BF16, ASSAY_FORMAT_I8}) {
    for (const MirroredMatrix::Shape shape :
         {MirroredMatrix::Shape{7, 41, 48, 1}, {37, 5, 1, 40}, MirroredMatrix::dense(1, 2101)}) {
      MirroredMatrix subject(device, format, shape);
      for (const assay_pattern& pattern : patterns) {
        SCOPED_TRACE(testing::Message() << "kind " << pattern.kind << " in format " << format
                                        << ", " << shape.rows << " rows");
        expect_pattern_rule(device, subject, pattern, shape.cols % 4 == 1 ? 1 : 0);
      }
    }
  }
}

}  // namespace assay::test
