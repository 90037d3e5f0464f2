#include <assay/sdk/host_data.hpp>
#include <cmath>
#include <random>

#include "pattern_rule.hpp"
#include "subject.hpp"

namespace assay::test {
namespace {

constexpr assay_format kFormats[] = {ASSAY_FORMAT_F64,  ASSAY_FORMAT_F32,  ASSAY_FORMAT_F16,
                                     ASSAY_FORMAT_BF16, ASSAY_FORMAT_E4M3, ASSAY_FORMAT_E4M3_FNUZ,
                                     ASSAY_FORMAT_I8,   ASSAY_FORMAT_I16,  ASSAY_FORMAT_I32,
                                     ASSAY_FORMAT_BOOL};
static_assert(std::size(kFormats) == sdk::kLastFormat + 1);
// One scalar, padded rows, padded columns, one long row, and many short ones.
constexpr MirroredMatrix::Shape kShapes[] = {
    {1, 1, 1, 1}, {7, 61, 64, 1}, {61, 7, 1, 64}, {1, 2503, 2503, 1}, {401, 3, 3, 1}};
constexpr assay_pattern kUniform = {ASSAY_PATTERN_UNIFORM, 3, 0x123456789ABCDEF};

/// A column with every value of a narrow format. A wide one gets random bits, and numbers round
/// each power of two.
std::vector<std::uint64_t> edge_case_bits(assay_format format) {
  std::vector<std::uint64_t> bits;
  if (sdk::size_of(format) <= 2) {
    for (std::uint64_t value = 0; value <= sdk::all_ones(format); ++value) bits.push_back(value);
    return bits;
  }
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) bits.push_back(random() & sdk::all_ones(format));
  for (int power = -2; power < (sdk::is_float(format) ? 66 : 31); ++power) {
    for (const double factor : {1.0, -1.0, 1.5, 0.0}) {
      const std::uint64_t middle = sdk::encode(format, std::ldexp(factor, power));
      for (const std::uint64_t near : {middle - 1, middle, middle + 1}) {
        bits.push_back(near & sdk::all_ones(format));
      }
    }
  }
  bits.push_back(sdk::all_ones(format) / 2 + 1);
  return bits;
}

class Data : public OnSubject {
 protected:
  static void fill(MirroredMatrix& mirrored, const assay_pattern& pattern) {
    sdk::generate_on_host(mirrored.host, pattern, sdk::serial_for);
    mirrored.upload();
  }

  static void flip(MirroredMatrix& mirrored, std::uint64_t row, std::uint64_t col,
                   std::uint64_t mask) {
    sdk::store(mirrored.host, row, col, sdk::load(mirrored.host, row, col) ^ mask);
    mirrored.upload();
  }

  std::unique_ptr<MirroredMatrix> column_of_edge_cases(assay_format format) {
    const std::vector<std::uint64_t> bits = edge_case_bits(format);
    auto mirrored =
        std::make_unique<MirroredMatrix>(*device_, format, MirroredMatrix::dense(bits.size(), 1));
    for (std::size_t row = 0; row < bits.size(); ++row)
      sdk::store(mirrored->host, row, 0, bits[row]);
    mirrored->upload();
    return mirrored;
  }

  void expect_same_projection(const MirroredMatrix& mirrored) {
    std::mt19937_64 random(2);
    std::vector<std::uint64_t> weights(mirrored.host.cols);
    for (std::uint64_t& weight : weights) weight = random() | 1;
    std::vector<std::uint64_t> expected(mirrored.host.rows);
    std::vector<std::uint64_t> actual(mirrored.host.rows, 1);
    EXPECT_EQ(
        device_->project(mirrored.device, weights.data(), actual.data()),
        sdk::project_on_host(mirrored.host, weights.data(), expected.data(), sdk::serial_for));
    EXPECT_TRUE(actual == expected);
  }

  /// Audits both copies, and returns how many scalars are wrong.
  std::uint64_t audit_both(const assay_audit& rule, const MirroredMatrix* subject,
                           const std::vector<const MirroredMatrix*>& inputs = {}) {
    const auto on = [&](assay_matrix MirroredMatrix::*side) {
      assay_audit audit = rule;
      if (subject != nullptr) audit.subject = subject->*side;
      for (std::size_t i = 0; i < inputs.size(); ++i) audit.inputs[i] = inputs[i]->*side;
      return audit;
    };
    device_->audit(on(&MirroredMatrix::device));
    const assay_outcome actual = device_->collect();
    const assay_outcome expected = sdk::audit_on_host(on(&MirroredMatrix::host), sdk::serial_for);
    const auto exact = [](const assay_outcome& o) {
      return std::vector{o.wrong, o.first_wrong, o.actual_bits, o.expected_bits, o.checksum};
    };
    EXPECT_EQ(exact(actual), exact(expected)) << "rule " << rule.rule;
    EXPECT_NEAR(actual.sum, expected.sum, 1e-12 * expected.magnitude);
    EXPECT_NEAR(actual.magnitude, expected.magnitude, 1e-12 * expected.magnitude);
    EXPECT_TRUE(subject == nullptr || subject->agree());
    return actual.wrong;
  }
};

TEST_P(Data, EveryPatternHasTheBitsOfTheSdkInEveryFormat) {
  const assay_pattern patterns[] = {{ASSAY_PATTERN_CONSTANT, 0, 0, 0x0123456789ABCDEF},
                                    kUniform,
                                    {ASSAY_PATTERN_UNIFORM, 0xFFFF, 7, 9, 3},
                                    {ASSAY_PATTERN_INTEGERS, 1, 7, 15},
                                    {ASSAY_PATTERN_INTEGERS, 2, 7, 100, 5},
                                    {ASSAY_PATTERN_SPARSE, 1, 7, 1U << 30},
                                    {ASSAY_PATTERN_CHAIN, 0, 0, 101}};
  for (const assay_format format : kFormats) {
    for (const MirroredMatrix::Shape& shape : kShapes) {
      MirroredMatrix mirrored(*device_, format, shape);
      for (const assay_pattern& pattern : patterns) {
        device_->generate(mirrored.device, pattern);
        sdk::generate_on_host(mirrored.host, pattern, sdk::serial_for);
        ASSERT_TRUE(mirrored.agree()) << "format " << format << ", pattern " << &pattern - patterns
                                      << ", " << shape.rows << " rows";
      }
    }
  }
}

TEST_P(Data, PatternsAreVerifiedAndInverted) {
  expect_memory_patterns(*device_);
  expect_matrix_patterns(*device_);
}

TEST_P(Data, ProjectionsAreThoseOfTheSdk) {
  for (const assay_format format : kFormats) {
    SCOPED_TRACE(format);
    expect_same_projection(*column_of_edge_cases(format));
    for (const MirroredMatrix::Shape& shape : kShapes) {
      MirroredMatrix mirrored(*device_, format, shape);
      fill(mirrored, {ASSAY_PATTERN_INTEGERS, 1, 7, 15});
      expect_same_projection(mirrored);
    }
  }
  for (const MirroredMatrix::Shape& shape :
       {MirroredMatrix::dense(2, 140001), MirroredMatrix::dense(140001, 2)}) {
    MirroredMatrix mirrored(*device_, ASSAY_FORMAT_I8, shape);
    fill(mirrored, kUniform);
    expect_same_projection(mirrored);
  }
}

TEST_P(Data, BoundsAreThoseOfTheSdkToTheLastBit) {
  for (const assay_format format : kFormats) {
    SCOPED_TRACE(format);
    const std::unique_ptr<MirroredMatrix> mirrored = column_of_edge_cases(format);
    for (const double bound : {0.0, 1.0, 1.0 - 1e-9, 100.5, 1e300}) {
      audit_both({.rule = ASSAY_RULE_BOUNDED, .scalar = bound}, mirrored.get());
    }
    EXPECT_GT(audit_both({.rule = ASSAY_RULE_BOUNDED, .scalar = 1}, mirrored.get()), 0U);
    audit_both({.rule = ASSAY_RULE_CHECKSUM}, mirrored.get());
  }
}

TEST_P(Data, ComparisonsFindTheFirstWrongScalarAndPoisonNoPadding) {
  for (const assay_format format : kFormats) {
    for (const MirroredMatrix::Shape& shape : kShapes) {
      SCOPED_TRACE(std::to_string(format) + ", rows " + std::to_string(shape.rows));
      MirroredMatrix subject(*device_, format, shape);
      MirroredMatrix reference(*device_, format, shape);
      fill(subject, kUniform);
      fill(reference, kUniform);
      EXPECT_EQ(audit_both({.rule = ASSAY_RULE_EQUAL}, &subject, {&reference}), 0U);
      flip(subject, shape.rows - 1, shape.cols / 2, 1);
      flip(subject, shape.rows / 2, shape.cols - 1, sdk::all_ones(format) / 2 + 1);
      EXPECT_GT(audit_both({.rule = ASSAY_RULE_EQUAL, .poison = 1}, &subject, {&reference}), 0U);
      const assay_audit poisoned = {.rule = ASSAY_RULE_CONSTANT, .bits = sdk::all_ones(format)};
      EXPECT_EQ(audit_both(poisoned, &subject), 0U);
      flip(subject, shape.rows - 1, shape.cols - 1, 4);
      EXPECT_EQ(audit_both(poisoned, &subject), 1U);
    }
  }
}

TEST_P(Data, MultiplyAddsMayRoundOnceOrTwiceAndNoOtherWay) {
  const MirroredMatrix::Shape shape = MirroredMatrix::dense(1, 5003);
  MirroredMatrix a(*device_, ASSAY_FORMAT_F32, shape);
  MirroredMatrix b(*device_, ASSAY_FORMAT_F32, shape);
  MirroredMatrix c(*device_, ASSAY_FORMAT_F32, shape);
  MirroredMatrix out(*device_, ASSAY_FORMAT_F32, shape);
  fill(a, {ASSAY_PATTERN_UNIFORM, 0});
  fill(b, {ASSAY_PATTERN_UNIFORM, 1});
  fill(c, {ASSAY_PATTERN_UNIFORM, 2});
  for (const assay_rule kind : {ASSAY_RULE_TRIAD, ASSAY_RULE_PIPELINE}) {
    for (std::uint64_t i = 0; i < shape.cols; ++i) {
      const auto at = [&](const MirroredMatrix& mirrored) {
        return sdk::data_of<float>(mirrored.host)[i];
      };
      const bool triad = kind == ASSAY_RULE_TRIAD;
      const float x = triad ? 3 : at(a) + at(b);
      const float y = triad ? at(b) : at(c);
      const float z = triad ? at(a) : at(b);
      sdk::data_of<float>(out.host)[i] = i % 2 == 0 ? std::fma(x, y, z) : std::fma(x, y, 0.0F) + z;
    }
    out.upload();
    const assay_audit rule = {.rule = kind, .scalar = 3};
    EXPECT_EQ(audit_both(rule, &out, {&a, &b, &c}), 0U);
    for (std::uint64_t i = 3000; i < 3100; ++i) flip(out, 0, i, 1);
    EXPECT_GT(audit_both(rule, &out, {&a, &b, &c}), 50U);
  }
  EXPECT_EQ(audit_both({.rule = ASSAY_RULE_PIPELINE}, nullptr, {&a, &b, &c}), 0U);
}

TEST_P(Data, NewMemoryIsZeroAndTooMuchIsRefused) {
  for (const assay_place place : {ASSAY_PLACE_DEVICE, ASSAY_PLACE_PINNED, ASSAY_PLACE_PAGEABLE}) {
    {
      const MirroredMatrix leaves_its_marker(*device_, ASSAY_FORMAT_I8,
                                             MirroredMatrix::dense(1, 482), place);
    }
    const assay_matrix matrix = {.buffer = device_->allocate(place, 1001), .place = place};
    std::string bytes(1001, 'x');
    device_->read(matrix, 0, bytes.size(), bytes.data());
    device_->deallocate(place, matrix.buffer);
    EXPECT_EQ(bytes, std::string(1001, '\0'));
    EXPECT_EQ(status_of([&] { device_->allocate(place, UINT64_MAX); }), ASSAY_NO_MEMORY);
  }
}

TEST_P(Data, InvalidRequestsAreRefused) {
  const MirroredMatrix mirrored(*device_, ASSAY_FORMAT_I8, MirroredMatrix::dense(1, 1));
  EXPECT_EQ(
      status_of([&] { device_->audit({.rule = ASSAY_RULE_TRIAD, .subject = mirrored.device}); }),
      ASSAY_UNSUPPORTED);
  EXPECT_EQ(status_of([&] { device_->generate(mirrored.device, {ASSAY_PATTERN_COUNT}); }),
            ASSAY_UNSUPPORTED);
  EXPECT_EQ(status_of([&] { device_->layout({static_cast<assay_op>(15)}); }), ASSAY_UNSUPPORTED);
  EXPECT_EQ(status_of([&] { device_->collect(); }), ASSAY_ERROR);
}

INSTANTIATE_TEST_SUITE_P(AgainstSdk, Data, OnSubject::all(), OnSubject::name);

}  // namespace
}  // namespace assay::test
