// Products of any shape in the charts, and in comparisons of reports.
#include "samples.hpp"

namespace assay::testing {
namespace {

/// On a device with 100 TFLOP/s and 2 TB/s, at 80% of its ceiling.
Result product_at(const Shape& shape, const char* dtype = "fp32") {
  const auto m = static_cast<double>(shape.m), n = static_cast<double>(shape.n);
  const auto k = static_cast<double>(shape.k);
  const double memory_limit = 2e12 * 2 * m * n * k / (4 * (m * k + k * n + m * n));
  Result result = gemm_result("n1", dtype, shape.n, 0.8 * std::min(memory_limit, 1e14));
  result.params["m"] = shape.m;
  result.params["k"] = shape.k;
  result.ceiling = Ceiling{.value = std::min(memory_limit, 1e14),
                           .bound = memory_limit < 1e14 ? Bound::kMemory : Bound::kCompute,
                           .compute_limit = 1e14,
                           .memory_limit = memory_limit};
  return result;
}

Report with_shapes(const std::vector<Shape>& shapes) {
  Report report = node("n1");
  report.results.clear();
  for (const Shape& shape : shapes) report.results.push_back(product_at(shape));
  return report;
}

/// Empty if the page has no such figure.
std::string figure_named(const std::string& page, const std::string& title) {
  const std::size_t from = page.find("<figcaption><b>" + title + "</b>");
  return from == std::string::npos ? "" : page.substr(from, page.find("</figure>", from) - from);
}

int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST(ShapeCharts, ShapesOfOneVolumeAreEachShownByName) {
  const std::string page =
      to_html(with_shapes({{1, 4096, 4096}, {4096, 4096, 1}, {256, 256, 256}}));
  for (const char* title : {"Share of the ceiling", "GEMM fp32", "Roofline"}) {
    EXPECT_THAT(figure_named(page, title), AllOf(HasSubstr("fp32 1x4096x4096"),
                                                 HasSubstr("4096x4096x1"), HasSubstr("fp32 256")));
  }
  EXPECT_THAT(page, Not(HasSubstr("matrix size")));
}

TEST(ShapeCharts, ASweepIsDrawnByTheSideThatGrows) {
  Report report = with_shapes({{1, 64, 64}, {8, 64, 64}, {64, 64, 64}, {128, 128, 128}, {3, 5, 7}});
  for (Result& result : report.results) result.params["transpose"] = "b";
  const std::string page = to_html(report);
  EXPECT_EQ(occurrences(figure_named(page, "GEMM fp32 Mx64x64 NT"), "<circle"), 3);
  EXPECT_EQ(occurrences(figure_named(page, "GEMM fp32 NT"), "<circle"), 2);
  EXPECT_THAT(figure_named(page, "GEMM fp32"), AllOf(HasSubstr("3x5x7"), Not(HasSubstr("x64"))));
}

TEST(ShapeCharts, TheRooflineNeedsNoMemoryTestAndHasARoofForEachLevel) {
  Report report = with_shapes({{1, 4096, 4096}, {1, 64, 64}, {512, 512, 512}});
  report.results[1].level = "L2";
  *report.results[1].ceiling->memory_limit *= 3;
  report.results[2].ceiling.reset();
  const std::string chart = figure_named(to_html(report), "Roofline");
  EXPECT_THAT(chart, AllOf(HasSubstr("memory 2.00 TB/s"), HasSubstr("L2 6.00 TB/s")));
  EXPECT_EQ(occurrences(chart, "<circle"), 3);
}

TEST(ShapeCharts, WhatDoesNotFitOneChartContinuesOrIsCounted) {
  const auto page_of = [](int engines) {
    Report report = with_shapes({});
    for (int i = 0; i < engines; ++i) {
      for (const std::uint64_t n : {64, 128})
        report.results.emplace_back(product_at({n, n, n})).engine = "e" + std::to_string(i);
    }
    return to_html(report);
  };
  const std::string page = page_of(9);
  EXPECT_THAT(figure_named(page, "GEMM fp32 (2 of 2)"), HasSubstr("cuda:0 e8"));
  EXPECT_EQ(occurrences(figure_named(page, "Share of the ceiling"), "class=\"track\""), 18);
  EXPECT_THAT(page_of(41), HasSubstr("2 more charts of this kind"));
}

TEST(ShapeReports, EveryFormatSaysWhichLimitApplies) {
  const Report report = report_from(to_json(with_shapes({{1, 4096, 4096}, {512, 512, 512}})));
  EXPECT_THAT(to_text(report), ::testing::ContainsRegex("80% +memory.*\n.*80% +compute"));
  EXPECT_THAT(to_csv(report), ::testing::ContainsRegex(",memory[,\r\n].*,compute[,\r\n]"));
  EXPECT_THAT(to_prometheus(report), HasSubstr("assay_memory_bound{"));
  for (const auto writer : {to_html, to_markdown})
    EXPECT_THAT(writer(report), AllOf(HasSubstr("memory-bound"), HasSubstr("compute-bound")));
}

TEST(ShapeReports, AnotherLayoutIsOtherWorkInAComparisonAndInAFleet) {
  for (const Values& layout : {Values{{"transpose", "a"}}, Values{{"batch", std::uint64_t{4}}}}) {
    Report slow = node("slow", 0.5);
    for (const int i : {0, 1}) slow.results[i].params.insert(layout.begin(), layout.end());
    EXPECT_THAT(codes(compare(node("slow"), slow)), Not(Contains("regression")));
    EXPECT_THAT(codes(fleet_over({node("a"), node("b"), node("c"), slow})),
                Not(Contains("outlier")));
  }
  EXPECT_THAT(codes(compare(node("a"), node("a", 0.5))), Contains("regression"));
  EXPECT_THAT(codes(fleet_over({node("a"), node("b"), node("c"), node("slow", 0.5)})),
              Contains("outlier"));
}

}  // namespace
}  // namespace assay::testing
