// The definition of every assay_rule, one scalar at a time. No timed kernel uses this code.
#pragma once

#include <assay/sdk/pattern.hpp>
#include <assay/sdk/scalar.hpp>
#include <cstdint>

namespace assay::sdk {

struct Judgement {
  bool right = true;
  std::uint64_t actual = 0;
  std::uint64_t expected = 0;
  double term = 0;  // ASSAY_RULE_PIPELINE: what this scalar should add to the sum
};

/// The matrix whose rows and columns an audit walks.
ASSAY_ANYWHERE const assay_matrix& extent_of(const assay_audit& audit) {
  return audit.subject.buffer != nullptr ? audit.subject : audit.inputs[0];
}

ASSAY_ANYWHERE double fp32_at(const assay_matrix& vector, std::uint64_t col) {
  return bits_as<float>(data_of<const std::uint32_t>(vector)[col]);
}

/// Is `actual` x * y + z in fp32, rounded once or twice? The patterns are multiples of 2^-24 under
/// 2, so that fp64 holds every step exactly and a compiler's contractions change nothing.
ASSAY_ANYWHERE Judgement judge_multiply_add(std::uint64_t actual, double x, double y, double z) {
  const auto fused = static_cast<float>(x * y + z);
  const auto unfused = static_cast<float>(static_cast<double>(static_cast<float>(x * y)) + z);
  const auto value = bits_as<float>(static_cast<std::uint32_t>(actual));
  return {value == fused || value == unfused, actual, bits_as<std::uint32_t>(fused), x * y + z};
}

ASSAY_ANYWHERE Judgement judge(const assay_audit& audit, std::uint64_t row, std::uint64_t col) {
  const bool stored = audit.subject.buffer != nullptr;
  const std::uint64_t actual = stored ? load(audit.subject, row, col) : 0;
  switch (audit.rule) {
    case ASSAY_RULE_CONSTANT: return {actual == audit.bits, actual, audit.bits};
    case ASSAY_RULE_EQUAL: {
      const std::uint64_t expected = load(audit.inputs[0], row, col);
      return {actual == expected, actual, expected};
    }
    case ASSAY_RULE_BOUNDED: {
      const double value = decode(audit.subject.format, actual);
      return {value >= -audit.scalar && value <= audit.scalar, actual};
    }
    case ASSAY_RULE_CHECKSUM: break;
    case ASSAY_RULE_TRIAD:
      return judge_multiply_add(actual, audit.scalar, fp32_at(audit.inputs[1], col),
                                fp32_at(audit.inputs[0], col));
    case ASSAY_RULE_PIPELINE: {
      const double b = fp32_at(audit.inputs[1], col);
      const double d = static_cast<float>(fp32_at(audit.inputs[0], col) + b);
      Judgement judgement = judge_multiply_add(actual, d, fp32_at(audit.inputs[2], col), b);
      judgement.right = judgement.right || !stored;
      return judgement;
    }
    case ASSAY_RULE_PATTERN: {
      const std::uint64_t expected =
          pattern_bits(audit.pattern, audit.subject, row, col) & all_ones(audit.subject.format);
      return {actual == expected, actual, expected};
    }
  }
  return {true, actual};
}

ASSAY_ANYWHERE void merge_spread(assay_outcome& total, const assay_outcome& part) {
  const bool first = total.wrong == 0;
  total.wrong_bits |= part.wrong_bits;
  total.col_changes |= part.col_changes | (first ? 0 : total.least_col ^ part.least_col);
  if (first || part.least_col < total.least_col) total.least_col = part.least_col;
  if (part.greatest_col > total.greatest_col) total.greatest_col = part.greatest_col;
  if (part.last_row > total.last_row) total.last_row = part.last_row;
}

/// The outcome of one wrong scalar, in a matrix of `cols` columns.
ASSAY_ANYWHERE assay_outcome wrong_scalar(std::uint64_t row, std::uint64_t col, std::uint64_t cols,
                                          std::uint64_t actual, std::uint64_t expected) {
  assay_outcome outcome{0, 0, 0, 0, 1, row * cols + col, actual, expected, actual ^ expected};
  outcome.last_row = static_cast<std::uint32_t>(row);
  outcome.least_col = outcome.greatest_col = static_cast<std::uint32_t>(col);
  return outcome;
}

/// Adds the outcome of one part of an audit to that of the other parts.
ASSAY_ANYWHERE void merge(assay_outcome& total, const assay_outcome& part) {
  if (part.wrong != 0 && (total.wrong == 0 || part.first_wrong < total.first_wrong)) {
    total.first_wrong = part.first_wrong;
    total.actual_bits = part.actual_bits;
    total.expected_bits = part.expected_bits;
  }
  if (part.wrong != 0) merge_spread(total, part);
  total.wrong += part.wrong;
  total.sum += part.sum;
  total.magnitude += part.magnitude;
  total.checksum = (total.checksum + part.checksum) & 0xFFFFFFFFU;
}

/// Audits one scalar into `outcome`.
ASSAY_ANYWHERE void audit_scalar(const assay_audit& audit, std::uint64_t row, std::uint64_t col,
                                 assay_outcome& outcome) {
  const Judgement judgement = judge(audit, row, col);
  if (!judgement.right) {
    merge(outcome,
          wrong_scalar(row, col, extent_of(audit).cols, judgement.actual, judgement.expected));
  }
  if (audit.rule == ASSAY_RULE_PIPELINE) {
    outcome.sum += judgement.term;
    outcome.magnitude += __builtin_fabs(judgement.term);
  } else if (audit.rule == ASSAY_RULE_CHECKSUM) {
    outcome.checksum = (outcome.checksum + judgement.actual) & 0xFFFFFFFFU;
  } else if (audit.rule == ASSAY_RULE_EQUAL && audit.poison != 0) {
    store(audit.subject, row, col, all_ones(audit.subject.format));
  } else if (audit.rule == ASSAY_RULE_PATTERN && audit.invert != 0 && judgement.right) {
    store(audit.subject, row, col, ~judgement.actual);
  }
}

}  // namespace assay::sdk
