#include <nlohmann/json.hpp>

#include "host/files.hpp"
#include "model/parts.hpp"
#include "reports/samples.hpp"

namespace assay::testing {
namespace {

Report read_from(const std::string& text) {
  const Scratch folder;
  return read_report(folder.write("stored.json", text));
}

template <class Unit>
std::string bytes_of(const std::basic_string<Unit>& text, bool big_endian) {
  std::string bytes;
  for (const Unit unit : text) {
    for (std::size_t i = 0; i < sizeof unit; ++i)
      bytes += static_cast<char>(unit >> 8 * (big_endian ? sizeof unit - 1 - i : i));
  }
  return bytes;
}

TEST(Reading, MarksLineEndsOrderAndUnknownFieldsChangeNothing) {
  Report report = node("n1");
  add_parts(report);
  const std::string clean = to_json(report);
  const std::string sorted_keys = nlohmann::json::parse(clean).dump();
  std::string crlf;
  for (const char c : clean) crlf += c == '\n' ? "\r\n" : std::string(1, c);
  for (const std::string& text :
       {clean, "\xEF\xBB\xBF" + clean, crlf, sorted_keys,
        replaced(clean, "{", R"({"new": [{"a": NaN}],)"),
        replaced(clean, "{", R"({"new": 123456789012345678901234567890,)"),
        replaced(clean, R"("metrics": {)", R"("metrics": {"new": {"a": true})"),
        replaced(clean, "T09:30:00Z", " 15:00:00.25+05:30"),
        replaced(clean, R"("samples": 10)", R"("samples": 10.0)")})
    EXPECT_EQ(to_json(read_from(text)), clean);
}

TEST(Reading, Utf16AndUtf32AreReadInEitherOrderWithOrWithoutAMark) {
  const std::u16string utf16 =
      uR"({"schema": 1, "verdict": "pass", "results": [], "hosts": [{"name": "é😀"}]})";
  const std::u32string utf32 =
      UR"({"schema": 1, "verdict": "pass", "results": [], "hosts": [{"name": "é😀"}]})";
  for (const bool big : {false, true}) {
    for (const std::string& bytes : {bytes_of(utf16, big), bytes_of(u"\uFEFF" + utf16, big),
                                     bytes_of(utf32, big), bytes_of(U"\uFEFF" + utf32, big)})
      EXPECT_EQ(read_from(bytes).hosts.at(0).name, "é😀");
  }
}

TEST(Reading, ReplacingPythonsNumbersLeavesStringsAndLargeSeedsAlone) {
  Report report = node(R"(a \" NaN , Infinity \)");
  report.seed = UINT64_MAX;
  add_parts(report);
  const std::string clean = to_json(report);
  const std::string numbers = R"({"new": [NaN,-Infinity,Infinity,-9223372036854775809],)";
  EXPECT_EQ(to_json(read_from(replaced(clean, "{", numbers))), clean);
}

TEST(Reading, ABadFileIsNamedWithItsCause) {
  const std::string clean = to_json(node("n1"));
  std::string wide = R"("labels": {)";
  for (int key = 0; key <= 10'000; ++key) wide += R"("a": 1,)";
  const std::vector<std::pair<std::string, std::string>> cases{
      {" \n", "it is empty"},
      {clean.substr(0, 200), "cut off"},
      {clean + clean, "holds only one"},
      {clean + std::string(1, '\0') + "x", "zero bytes"},
      {bytes_of<char16_t>(u"{\"a\": 1}", false).substr(0, 9), "cut off"},
      {bytes_of<char16_t>(u"{\"\xDC00\": 1}", true), "not valid UTF-16BE at byte 4"},
      {"\xFF\xFE", "it is empty"},
      {"{\"a\": \"\\", "cut off"},
      {"{\"a\": \"\xE9\"}", "ill-formed UTF-8"},
      {"host,rate\n", "not a JSON report"},
      {"\x1F\x8B", "compressed"},
      {"{\n]", "not valid JSON at line 2"},
      {"[1e999]", "too large"},
      {R"({"name": "left-pad"})", "no report of assay's"},
      {replaced(clean, R"("assay")", R"("other")"), "no report of assay's"},
      {R"({"schema": 2, "results": 7})", "newer schema 2"},
      {R"({"schema": 1})", R"(lacks "verdict")"},
      {std::string(100'000, '['), "limit of 64"},
      {replaced(clean, "2026-01-31", "01/02/2026"), "its time '01/02/2026"},
      {replaced(clean, R"("median": 1.0)", R"("median": NaN)"), "no median above 0"},
      {replaced(clean, R"("labels": {)", wide + R"("b": 1)"),
       "labels has more keys than the limit of 10000"},
      {std::string(65, '[') + "1" + std::string(65, ']'), "limit of 64"},
      {std::string(64, '[') + "1" + std::string(64, ']'), "no report of assay's"},
      {replaced(clean, R"("name": "n1")", R"("name": "")"), "hosts[0] has no name"},
      {replaced(clean, R"("check": "gemm",)", ""), "results[0] lacks its check"},
      {replaced(clean, R"("value": )", R"("value": -)"), "results[0].rate has no value above 0"},
      {replaced(clean, R"("samples": 10)", R"("samples": -1)"), "results[0].seconds.samples is -1"},
      {replaced(clean, R"("pass")", R"("fine")"), R"(verdict is "fine")"},
      {replaced(read_text(kScriptOutput), "4096_fp16", "4096_fp7"), "matrix_size"},
      {replaced(read_text(kScriptOutput), "1024", "-1"), "size_mb"}};
  for (const auto& each : cases) {
    EXPECT_THAT([&] { read_from(each.first); },
                ThrowsMessage<PlanError>(AllOf(HasSubstr("stored.json"), HasSubstr(each.second))));
  }
  EXPECT_THAT([] { read_report("/dev/zero"); }, ThrowsMessage<PlanError>(HasSubstr("256 MiB")));
}

/// A report in which one list has this many empty entries before its own.
std::string with_empty_entries(const std::string& list, std::size_t count) {
  std::string entries = '"' + list + "\": [";
  for (std::size_t i = 0; i < count; ++i) entries += "{},";
  return replaced(to_json(node("n1")), '"' + list + "\": [", entries);
}

TEST(Reading, AFileOverALimitIsRefusedUnderACapOnMemoryAndItsFleetGoesOn) {
  Report long_name = node("n1");
  long_name.results[0].engine = std::string(1024, 'e');
  const Scratch folder;
  folder.write("good.json", to_json(long_name));
  long_name.results[0].engine += 'e';
  folder.write("name.json", to_json(long_name));
  folder.write("results.json", with_empty_entries("results", 3'000'000));
  folder.write("hosts.json", with_empty_entries("hosts", 1'000'000));
  std::filesystem::resize_file(folder.write("huge.json", "{"), std::size_t{1} << 30);
  const std::string cap = kSanitized ? "" : "ulimit -d 600000; ";
  const Measured run = measure(cap + "assay fleet " + folder.path().string());
  EXPECT_EQ(run.code, 0) << run.err;
  EXPECT_EQ(run.report.analysis->fleet->hosts.size(), 1);
  EXPECT_THAT(run.out, AllOf(HasSubstr("results[0].engine has 1025 bytes, more than the limit"),
                             HasSubstr("3000004 results, more than the limit of 500000"),
                             HasSubstr("hosts has 1000001 entries that are empty"),
                             HasSubstr("huge.json: it is larger than the limit of 256 MiB")));
}

TEST(Reading, ALargeReportWithoutIndentsIsWithinTheBudgetForLists) {
  const Report job = one_job(nodes(1000));
  EXPECT_EQ(read_from(nlohmann::json::parse(to_json(job)).dump()).results.size(), 4000);
}

TEST(Reading, TheScriptsFiguresAreInBaseUnitsAndUnverified) {
  const Report report = read_report(kScriptOutput);
  std::vector<double> rates;
  for (const Result& result : report.results) {
    EXPECT_FALSE(result.verified);
    EXPECT_EQ(result.device, "cuda:0");
    rates.push_back(result.rate->value);
  }
  EXPECT_THAT(rates, ElementsAre(500 * 0x1p30, 256 * 0x1p30, 250 * 0x1p30, 8e12, 32e12));
  EXPECT_EQ(report.results[4].params, gemm_result("", "fp16", 4096, 1).params);
  EXPECT_EQ(report.devices.at(1).memory_bytes, std::uint64_t{16} << 30);
  EXPECT_EQ(report.verdict, Verdict::kWarn);
  EXPECT_THAT(codes(report), ElementsAre("unverified"));
  EXPECT_EQ(to_json(read_from(to_json(report))), to_json(report));
}

TEST(Reading, AScriptsFigureOfInfinityIsNoRate) {
  const std::string text =
      replaced(read_text(kScriptOutput), R"(2.15, "tflops": 8.0)", R"(0.0, "tflops": Infinity)");
  EXPECT_FALSE(read_from(text).results.at(3).rate);
}

TEST(Commands, ReportReproducesARealRun) {
  const Finished done = shell(
      "assay gemm --device cpu --sizes 64 --iters 2 --label a=b --json a.json >/dev/null && "
      "assay report - --json - <a.json | cmp - a.json");
  EXPECT_EQ(done.code, 0) << done.out << done.err;
}

TEST(Commands, ExitCodesFollowTheVerdict) {
  const Scratch folder;
  Report failed = node("bad");
  make_fail(failed);
  store(folder, {node("a"), node("b"), node("c"), node("slow", 0.8), failed});
  folder.write("none/empty.json", "");
  const std::vector<std::pair<std::string, int>> cases{
      {"report 0.json", 0},
      {"report 4.json", 1},
      {"report 0.json 1.json", 2},
      {"report none/empty.json", 2},
      {"report none", 2},
      {"report 4.json --write-expect -", 2},
      {"report 0.json --write-expect - --margin 100", 2},
      {"report 0.json --margin 5", 2},
      {"fleet", 2},
      {"fleet none", 2},
      {"fleet 0.json absent.json", 2},
      {"fleet [0-3].json", 0},
      {"fleet [0-3].json --strict", 1},
      {"compare 0.json 1.json", 0},
      {"compare 0.json 3.json", 1},
      {"compare 0.json", 2},
      {"compare 0.json 3.json --tolerance 25%", 0},
      {"fleet .", 1},
      {"compare 0.json 3.json --tolerance 100", 2}};
  const std::string assay = "cd " + folder.path().string() + " && assay ";
  for (const auto& [words, code] : cases) EXPECT_EQ(shell(assay + words).code, code) << words;
  EXPECT_THAT(shell(assay + "report 0.json --write-expect - --margin 50%").out,
              HasSubstr("gemm.fp32 = \"25.0 TFLOP/s\""));
  EXPECT_EQ(shell(assay + "fleet . --bad-hosts").out, "bad,slow\n");
  EXPECT_EQ(shell(assay + "fleet [0-2].json --bad-hosts").out, "");
}

}  // namespace
}  // namespace assay::testing
