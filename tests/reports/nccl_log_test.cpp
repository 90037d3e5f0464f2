#include <fmt/format.h>
#include <gmock/gmock.h>

#include "model/result.hpp"
#include "reports/samples.hpp"

namespace assay::testing {
namespace {

const std::string kOldLog =
    R"(# nThread 1 nGpus 4 minBytes 1 maxBytes 1073741824 step: 2(factor) validation: 1
#   Rank  0 Pid  4711 on  localhost device  0 [0x07] Tesla V100-SXM2-32GB
#   Rank  1 Pid  4711 on  localhost device  1 [0x0a] Tesla V100-SXM2-32GB
#   Rank  2 Pid  4711 on  localhost device  2 [0x47] Tesla V100-SXM2-32GB
#   Rank  3 Pid  4711 on  localhost device  3 [0x4d] Tesla V100-SXM2-32GB
#       size         count    type   redop     time   algbw   busbw  error     time   algbw   busbw  error
#        (B)    (elements)                     (us)  (GB/s)  (GB/s)            (us)  (GB/s)  (GB/s)
           0             0   float     sum    20.00    0.00    0.00  0e+00    20.00    0.00    0.00  0e+00
           8             2   float     sum    20.00    0.00    0.00  2e-07    20.00    0.00    0.00  1e-07
  1073741824     268435456   float     sum    10000  107.37  161.06  5e-07    10010  107.27  160.90  5e-07
# Out of bounds values : 0 OK
)";

const std::string kNewLog = R"(# Collective test starting: all_gather_perf
# nThread 1 nGpus 1 minBytes 1048576 maxBytes 1073741824 step: 1024(factor) validation: 1 graph: 0
#  Rank  0 Group  0 Pid   1234 on      gpu07 device  0 [0000:18:00] NVIDIA H100 80GB HBM3
#  Rank  1 Group  0 Pid   1235 on      gpu08 device  0 [0000:18:00] NVIDIA H100 80GB HBM3
#       size         count      type   redop    root     time   algbw   busbw  #wrong     time   algbw   busbw  #wrong
#        (B)    (elements)                               (us)  (GB/s)  (GB/s)             (us)  (GB/s)  (GB/s)
     1048576        131072     float    none      -1    64.00   16.38    8.19       0    63.00   16.64    8.32       0
  1073741824     134217728     float    none      -1  12500.0   85.90   42.95       0  12400.0   86.59   43.30       0
# Out of bounds values : 0 OK
)";

Report read_log(const std::string& text) {
  const Scratch folder;
  return read_report(folder.write("node3.log", text));
}

TEST(NcclLog, TheOldLayoutGivesUnverifiedResults) {
  const Report report = read_log(kOldLog);
  EXPECT_EQ(report.verdict, Verdict::kWarn);
  EXPECT_EQ(report.hosts.at(0).name, "node3");
  EXPECT_EQ(report.devices.at(3).name, "Tesla V100-SXM2-32GB");
  ASSERT_EQ(report.results.size(), 2U);
  EXPECT_DOUBLE_EQ(report.results[0].seconds->median, 20e-6);
  const Result& large = report.results[1];
  EXPECT_FALSE(large.verified);
  EXPECT_EQ(text_in(large.params, "op"), "all-reduce");
  EXPECT_DOUBLE_EQ(large.rate->value, 107.37e9);
  EXPECT_DOUBLE_EQ(*metric_of(large, Metric::kBusRate), 161.06e9);
  EXPECT_EQ(to_json(read_log(to_json(report))), to_json(report));
}

TEST(NcclLog, TheNewLayoutNamesItsProgramAndHosts) {
  const Report report = read_log(kNewLog);
  EXPECT_EQ(report.verdict, Verdict::kWarn);
  EXPECT_EQ(report.hosts.at(1).name, "gpu08");
  EXPECT_EQ(text_in(report.results.at(1).params, "op"), "all-gather");
  EXPECT_DOUBLE_EQ(*metric_of(report.results.at(1), Metric::kBusRate), 42.95e9);
  EXPECT_EQ(read_log(kNewLog + kOldLog).results.size(), 4U);
}

TEST(NcclLog, AnOperationThatIsNotCertainIsNotNamed) {
  const Report report = read_log(kNewLog.substr(kNewLog.find('\n')));
  EXPECT_EQ(text_in(report.results.at(0).params, "op"), "collective");
}

TEST(NcclLog, LaunchersAndNcclsOwnMessagesChangeNothing) {
  const auto with_each_line = [](const std::string& before, const std::string& after) {
    std::string text = before;
    const std::string line_end = after + "\n" + before;
    for (const char c : kNewLog) text += c == '\n' ? line_end : std::string(1, c);
    return text;
  };
  const std::string message = "gpu07:1234:1250 [0] NCCL INFO Connected 2 2 rings #1\n";
  for (const std::string& text :
       {with_each_line("[1,0]<stdout>:", ""), with_each_line("0: ", "\r"), "\xEF\xBB\xBF" + kNewLog,
        replaced(kNewLog, "# nThread 1", "#\u00A0nThread\u00A01"),
        replaced(kNewLog, "  1073741824     1", message + "  1073741824     1"),
        replaced(kNewLog, "-1    64.00", fmt::format("-1{0}{0}    64.00", message))})
    EXPECT_EQ(to_json(read_log(text)), to_json(read_log(kNewLog))) << text;
}

TEST(NcclLog, WrongValuesFailButBlameOnlyASingleHost) {
  const Report old = read_log(replaced(kOldLog, "0 OK", "2 FAILED"));
  EXPECT_EQ(old.verdict, Verdict::kFail);
  EXPECT_EQ(old.findings.at(0).host, "node3");
  // In the second half of a row, and with no summary.
  const Report counted =
      read_log(replaced(replaced(kNewLog, "43.30       0", "43.30 1.5e+06"), "# Out", "#"));
  EXPECT_EQ(counted.verdict, Verdict::kFail);
  EXPECT_EQ(counted.findings.at(0).host, "");
  EXPECT_THAT(counted.findings.at(0).evidence, ::testing::HasSubstr("gpu07, gpu08"));
  EXPECT_FALSE(counted.results.at(1).rate);
}

TEST(NcclLog, ALogThatIsCutOffAnywhereIsAnError) {
  for (std::size_t size = kNewLog.find("maxBytes"); size < kNewLog.find("OK") + 2; size += 5)
    EXPECT_EQ(read_log(kNewLog.substr(0, size)).verdict, Verdict::kError) << size;
  const Report failed =
      read_log(kNewLog.substr(0, kNewLog.find("# Out")) +
               "gpu08: Test NCCL failure common.cu:307 'remote process exited'\n");
  EXPECT_THAT(failed.findings.at(0).evidence, ::testing::HasSubstr("remote process exited"));
}

TEST(NcclLog, AFleetOfLogsNamesTheSlowHostAndNoHostOfAJob) {
  const Scratch folder;
  for (int host = 0; host < 12; ++host) {
    const std::string rates =
        host == 7 ? "20000 53.70 80.55" : fmt::format("10000 107.{:02} 161", host);
    folder.write(fmt::format("n{}.log", host), replaced(kOldLog, "10000  107.37  161.06", rates));
  }
  folder.write("job.out", replaced(kNewLog, "0 OK", "1 FAILED"));
  folder.write("notes.txt", "Not a log.");
  const Report report = fleet({folder.path()});
  EXPECT_EQ(report.verdict, Verdict::kFail);
  EXPECT_THAT(report.analysis->fleet->bad_hosts, ::testing::ElementsAre("n7"));
  for (const auto& host : report.analysis->fleet->hosts) EXPECT_NE(host.verdict, Verdict::kPass);
}

TEST(NcclLog, TooManyRowsAreRefused) {
  std::string text = kOldLog.substr(0, kOldLog.find("# Out"));
  for (int row = 0; row < 10'000; ++row) text += "8 2 float sum 20 0 0 0\n";
  EXPECT_THROW(read_log(text), PlanError);
}

}  // namespace
}  // namespace assay::testing
