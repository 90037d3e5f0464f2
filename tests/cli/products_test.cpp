// A product is verified in every element, every input bit and every timed sample.
#include "common.hpp"

namespace assay::testing {
namespace {

Measured with_subtle_blas(const std::string& defect) {
  return measure("ASSAY_DEFECT=" + defect +
                 " assay gemm --dtype fp32 --sizes 100x300x50 --iters 20 --warmup 0 --blas "
                 "$TESTING/subtle-blas.so");
}

const std::string& evidence_of_wrong(const Measured& run) {
  EXPECT_EQ(run.code, 1);
  return finding(run.report, "wrong-result").evidence;
}

TEST(Products, AFaultOnRealValuedDataIsFoundWithItsSpread) {
  for (const auto& [defect, spread, words] : {std::tuple{"element", Spread::kElement, "single"},
                                              {"row", Spread::kRow, "in one row"},
                                              {"column", Spread::kColumn, "in one column"},
                                              {"lane", Spread::kLane, "one SIMD lane"},
                                              {"tile", Spread::kTile, "in one tile"}}) {
    SCOPED_TRACE(defect);
    const Measured run = with_subtle_blas(defect);
    EXPECT_THAT(evidence_of_wrong(run), HasSubstr(words));
    EXPECT_EQ(run.report.results.at(0).mismatch.value().spread, spread);
  }
}

TEST(Products, AnIgnoredInputBitIsFound) {
  for (const char* defect : {"b-as-bf16", "last-bit-of-a", "last-bit-of-b"}) {
    EXPECT_THAT(evidence_of_wrong(with_subtle_blas(defect)), HasSubstr("exact product")) << defect;
  }
}

TEST(Products, OneWrongSampleInTwentyIsFound) {
  EXPECT_THAT(evidence_of_wrong(with_subtle_blas("rare")), HasSubstr("element (37, 23)"));
}

TEST(Products, ALibraryMayRoundDifferentlyInEachSample) {
  for (const char* defect : {"none", "unsteady"}) {
    EXPECT_TRUE(with_subtle_blas(defect).report.results.at(0).verified) << defect;
  }
}

TEST(Products, ADeterministicEngineMayNot) {
  const Measured run = measure(with_defect("last-bit-once") +
                               "assay gemm --device cpu --engine native --sizes 64 --iters 20 "
                               "--warmup 0");
  EXPECT_THAT(evidence_of_wrong(run),
              ContainsRegex("timed samples . and . differ in 1 of 64 rows, from row 3 on"));
}

TEST(Products, AnInputThatChangedInMemoryIsFound) {
  const Measured run = measure(with_defect("changed-input") +
                               "assay gemm --device cpu --engine native --sizes 64 --iters 2");
  EXPECT_THAT(evidence_of_wrong(run), ContainsRegex("values of input B is wrong.*\\(1, 6\\)"));
}

TEST(Products, AWrongChecksumCannotHideAWrongElement) {
  const Measured run = measure(with_defect("wrong-checksum") +
                               "assay gemm --device cpu --engine native --sizes 64 --iters 2");
  EXPECT_THAT(evidence_of_wrong(run), HasSubstr("a checksum of row"));
}

TEST(Products, EveryProductOfABatchIsVerified) {
  const std::string batch =
      "assay gemm --device cpu --engine native --sizes 16x64x24 --batch 9 --transpose b --iters 20 "
      "--warmup 0";
  for (const auto& [defect, product] :
       {std::pair{"short-batch", 8U}, {"one-b-for-all", 1U}, {"wrong-in-batch", 1U}}) {
    const Measured run = measure(with_defect(defect) + batch);
    EXPECT_THAT(evidence_of_wrong(run), HasSubstr("of the batch")) << defect;
    EXPECT_EQ(run.report.results.at(0).mismatch.value().product, product) << defect;
  }
  EXPECT_THAT(evidence_of_wrong(measure(with_defect("last-bit-once") + batch)),
              HasSubstr("differ in product 0 of the batch"));
  const Result healthy = measure(with_defect("none") + batch).report.results.at(0);
  EXPECT_DOUBLE_EQ(healthy.rate.value().value * healthy.seconds->median, 9 * 2 * 16 * 64 * 24);
}

TEST(Products, TheCeilingIsTheLowerOfTwoLimits) {
  const Report report =
      measure("assay gemm --device cpu --engine native --sizes 1..2x512x512,64 --iters 2").report;
  ASSERT_EQ(report.results.size(), 3U);
  for (const Result& result : report.results) {
    const Ceiling& ceiling = result.ceiling.value();
    const double compute = ceiling.compute_limit.value(), memory = ceiling.memory_limit.value();
    EXPECT_EQ(ceiling.value, std::min(compute, memory));
    EXPECT_EQ(bound_text(result), memory < compute ? "memory" : "compute");
  }
  if (!report.hosts.at(0).caches.empty()) {
    EXPECT_THAT(report.results[2].level.value(), ContainsRegex("^L"));
  }
}

TEST(Products, ABurnNamesTheSpreadAndChecksItsFirstAnswer) {
  const std::string burn = "assay burn --device cpu --n 300 --iters 8";
  const Measured bit = measure(with_defect("weak-bit") + burn);
  EXPECT_THAT(evidence_of_wrong(bit), HasSubstr("The same bit is wrong"));
  const Measured lane = measure(with_defect("sign-lane") + burn);
  EXPECT_THAT(evidence_of_wrong(lane), ContainsRegex("fp64 reference.*one SIMD lane"));
}

}  // namespace
}  // namespace assay::testing
