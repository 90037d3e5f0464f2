// Thin, batched and transposed products: how they are named, and which minimums apply to them.
#include <assay/expectations.hpp>

#include "expect/writing.hpp"
#include "made_up_reports.hpp"
#include "model/dtype.hpp"
#include "model/parse.hpp"

namespace assay {
namespace {

/// A product of `rows` rows with a 4096 x 4096 matrix, at a share of its memory limit.
Result few_rows(std::uint64_t rows, double share, const Values& layout = {}) {
  Result result = cpu_report().results[0];
  result.params["m"] = rows;
  result.params.insert(layout.begin(), layout.end());
  result.level = "memory";
  result.kernel = "avx2 few rows";
  result.ceiling = Ceiling{.value = 10e9, .bound = Bound::kMemory};
  result.rate->value = share * 10e9;
  return result;
}

Report cpu_with(std::vector<Result> results, const std::string& expect_file = "") {
  Report report = cpu_report();
  report.results = std::move(results);
  const testing::Scratch folder;
  if (!expect_file.empty())
    report.expectations = read_expectations(folder.write("expect.toml", expect_file));
  return report;
}

const Values kBatched{{"transpose", "b"}, {"batch", std::uint64_t{8}}};
const std::string kCpuEntry = "[[device]]\nname = 'cpu'\n";

TEST(Shapes, ARangeDoublesAndIncludesBothEnds) {
  using Shapes = std::vector<Shape>;
  EXPECT_EQ(parse_shapes("1..4x8x9"), (Shapes{{1, 8, 9}, {2, 8, 9}, {4, 8, 9}}));
  EXPECT_EQ(parse_shapes("3..7"), (Shapes{{3, 3, 3}, {6, 6, 6}, {7, 7, 7}}));
  EXPECT_EQ(parse_shapes("5X1..2x7..8"), (Shapes{{5, 1, 7}, {5, 2, 7}, {5, 1, 8}, {5, 2, 8}}));
  EXPECT_EQ(parse_shapes("8..8x1e3x2"), (Shapes{{8, 1000, 2}}));
  EXPECT_EQ(parse_shapes("1..18446744073709551615").size(), 65U);
  for (const char* text : {"4..2", "0..4", "..4", "4..", "1..2..4", "1...4", "1..4x8", "-1..4",
                           "1..1e6x1..1e6x1..1e6"}) {
    EXPECT_THROW(parse_shapes(text), PlanError) << text;
  }
}

TEST(Shapes, TheBytesOfAProductCountItsOutputInTheOutputsType) {
  EXPECT_EQ(operand_bytes(Dtype::kFp32, {2, 3, 5}), 4 * (10 + 15 + 6));
  EXPECT_EQ(operand_bytes(Dtype::kInt8, {2, 3, 5}), 10 + 15 + 4 * 6);
  EXPECT_EQ(operand_bytes(Dtype::kC128, {2, 3, 5}), 16 * (10 + 15 + 6));
}

TEST(Shapes, ATitleTellsEveryLayoutApart) {
  EXPECT_EQ(title_of(few_rows(1, 1)), "gemm fp32 1x4096x4096");
  EXPECT_EQ(title_of(few_rows(1, 1, kBatched)), "gemm fp32 1x4096x4096 NT batch 8");
  EXPECT_EQ(title_of(few_rows(4096, 1, {{"transpose", "a"}})), "gemm fp32 4096 TN");
}

TEST(Shapes, AFewRowsAreJudgedAgainstTheMemoryLimit) {
  const Report healthy = diagnose(cpu_with({few_rows(1, 0.6)}));
  EXPECT_THAT(healthy.findings, IsEmpty());
  EXPECT_EQ(healthy.results[0].expected.value().value, 2e9);
  EXPECT_THAT(codes_of(cpu_with({few_rows(1, 0.15)})), ElementsAre("below-expected"));
}

TEST(Shapes, OtherLoadExplainsASlowThinProduct) {
  Result slow = few_rows(1, 0.02);
  slow.metrics["measurements"] = std::uint64_t{2};
  EXPECT_EQ(verdict_on(cpu_with({slow})), Verdict::kFail);
  slow.metrics["cpu_over_wall"] = 0.5;
  const Report busy = diagnose(cpu_with({slow}));
  EXPECT_EQ(busy.verdict, Verdict::kWarn);
  EXPECT_THAT(finding(busy, "below-expected").evidence, HasSubstr("took 75% of the CPU time"));
}

TEST(Shapes, OtherMemoryBoundProductsHaveNoMinimum) {
  Result cached = few_rows(1, 0.01), by_library = cached, packed = cached;
  packed.kernel = "baseline 6x8";
  cached.level = "L3";
  by_library.engine = "blas";
  for (const Result& result : {cached, by_library, packed, few_rows(512, 0.01)}) {
    const Report report = diagnose(cpu_with({result}));
    EXPECT_THAT(report.findings, IsEmpty());
    EXPECT_THAT(report.results[0].not_judged.value(), HasSubstr("memory limits this shape"));
  }
}

TEST(Shapes, TheMinimumOfATypeDoesNotFailAThinProduct) {
  const std::string file = kCpuEntry + "gemm.fp32 = '300 GFLOP/s'";
  EXPECT_THAT(codes_of(cpu_with({cpu_report().results[0], few_rows(1, 0.9)}, file)), IsEmpty());
  const Report alone = diagnose(cpu_with({few_rows(1, 0.9, kBatched)}, file));
  EXPECT_THAT(finding(alone, "missing-result").remedy,
              HasSubstr("gemm.\"fp32 1x4096x4096 NT batch 8\""));
}

TEST(Shapes, AMinimumForOneShapeHoldsForThatLayoutAlone) {
  const std::string file = kCpuEntry + "gemm.'float32  1x4096x4096 nt batch 8' = '8 GFLOP/s'";
  EXPECT_THAT(codes_of(cpu_with({few_rows(1, 0.9, kBatched), few_rows(1, 0.5)}, file)), IsEmpty());
  EXPECT_EQ(verdict_on(cpu_with({few_rows(1, 0.7, kBatched)}, file)), Verdict::kFail);
  EXPECT_THAT(finding(diagnose(cpu_with({few_rows(1, 0.9)}, file)), "missing-result").evidence,
              HasSubstr("gemm.\"fp32 1x4096x4096 NT batch 8\""));
  const std::string square = kCpuEntry + "gemm.'fp32 4096x4096x4096 NN batch 1' = '1 TFLOP/s'";
  EXPECT_EQ(verdict_on(cpu_with(cpu_report().results, square)), Verdict::kFail);
  for (const char* key : {"", "fp32 1..4x8x8", "fp32 8 XT", "fp32 8 batch", "fp32 8 batch 0",
                          "fp32 8 batch 2 NT", "fp61 8"}) {
    EXPECT_THROW(cpu_with({}, kCpuEntry + "gemm.'" + key + "' = '1 GFLOP/s'"), PlanError) << key;
  }
}

TEST(Shapes, AGoodHostsThinProductsGetMinimumsOfTheirOwn) {
  const auto host = [](double square, double thin, const std::string& file) {
    return cpu_with({cpu_report(square).results[0], few_rows(1, thin, kBatched)}, file);
  };
  const std::string file = expect_file_from(diagnose(host(0.9, 0.9, "")), 0.1);
  EXPECT_THAT(codes_of(host(0.85, 0.85, file)), IsEmpty());
  EXPECT_EQ(verdict_on(host(0.7, 0.9, file)), Verdict::kFail);
  EXPECT_EQ(verdict_on(host(0.9, 0.7, file)), Verdict::kFail);
}

TEST(Shapes, ABaselineComparesOnlyTheSameLayout) {
  const auto codes_against_baseline = [](const Result& result) {
    Report report = cpu_with({result});
    report.expectations =
        expectations_from(cpu_with({cpu_report().results[0], few_rows(1, 0.9)}), "old.json");
    return codes_of(report);
  };
  EXPECT_THAT(codes_against_baseline(few_rows(1, 0.9)), IsEmpty());
  EXPECT_THAT(codes_against_baseline(few_rows(1, 0.5)), ElementsAre("regression"));
  for (const Result& other : {few_rows(2, 0.5), few_rows(1, 0.5, {{"transpose", "b"}}),
                              few_rows(1, 0.5, {{"batch", std::uint64_t{2}}})}) {
    EXPECT_THAT(codes_against_baseline(other), ElementsAre("missing-result")) << title_of(other);
  }
}

}  // namespace
}  // namespace assay
