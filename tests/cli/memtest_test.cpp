// `assay memtest`, and bad memory under the other checks.
#include <fmt/format.h>

#include "common.hpp"

namespace assay::testing {
namespace {

/// Before a command, it puts a fault of tests/doubles/bad_memory.cpp into the host's memory.
std::string with_bad_memory(const std::string& fault) {
  return "ASSAY_PLUGIN_PATH=$TESTING/bad-memory ASSAY_MEMORY_FAULT='" + fault + "' ";
}

/// Four buffers of 4 MiB, less their guard bands, and a small fifth.
constexpr std::uint64_t kBufferData = (4 << 20) - 8192;
const std::string kSplitMemtest =
    "ASSAY_BUFFER_LIMIT=4194304 assay memtest --device cpu --memory 16MiB";

Mismatch bad_word_in(const Measured& run) {
  EXPECT_EQ(run.code, 1);
  EXPECT_FALSE(run.report.results.at(0).verified);
  return run.report.results[0].mismatch.value();
}

TEST(Memtest, HealthyMemoryPassesAndTheReportSaysHowMuchWasTested) {
  const Measured run = measure(with_bad_memory("") + kSplitMemtest + " --passes 2");
  EXPECT_EQ(run.report.verdict, Verdict::kPass);
  const Result& result = run.report.results.at(0);
  EXPECT_EQ(metric(result, "passes"), 2);
  EXPECT_EQ(metric(result, "patterns"), 10);
  EXPECT_EQ(metric(result, "errors"), 0);
  EXPECT_EQ(metric(result, "tested_bytes"), 16 << 20);
  EXPECT_DOUBLE_EQ(metric(result, "tested_share"),
                   0x1p24 / static_cast<double>(run.report.hosts[0].memory_bytes.value()));
}

TEST(Memtest, AStuckBitIsReportedWithItsPlaceAndARemedyForMemory) {
  for (const char* value : {"0", "1"}) {
    const Measured run =
        measure(with_bad_memory(std::string("stuck 2 1000 17 ") + value) + kSplitMemtest);
    const Mismatch word = bad_word_in(run);
    EXPECT_EQ(word.offset_bytes, 2 * kBufferData + 1000);
    EXPECT_EQ(word.xor_bits, "0x00020000");
    EXPECT_EQ(word.second_read_bits, word.actual_bits);
    EXPECT_THAT(word.aliased_offsets_bytes, IsEmpty()) << "the address it holds is another word's";
    EXPECT_EQ(metric(run.report.results[0], "errors"), 1);
    const Finding& wrong = finding(run.report, "wrong-result");
    EXPECT_THAT(wrong.evidence, ContainsRegex("offset 0x7fc3e8 .*the same wrong bits"));
    EXPECT_THAT(wrong.remedy, HasSubstr("Reseat the modules"));
    if (run.report.hosts[0].numa_nodes.size() > 1 && !can_bind_memory()) continue;
    EXPECT_EQ(wrong.part.value().kind, PartKind::kMemory);
    EXPECT_EQ(wrong.part->id, std::to_string(word.numa_node.value()));
  }
}

TEST(Memtest, AnErrorThatASecondReadDoesNotShowStillFails) {
  const Measured run = measure(with_bad_memory("glitch 1 64 3") + kSplitMemtest);
  const Mismatch word = bad_word_in(run);
  EXPECT_EQ(word.second_read_bits, word.expected_bits);
  EXPECT_THAT(run.report.results[0].reason.value(), HasSubstr("second read gave the right bits"));
}

TEST(Memtest, ACellThatLeaksWhenLeftAloneIsFound) {
  const Mismatch word = bad_word_in(measure(with_bad_memory("leak 0 4096 9") + kSplitMemtest));
  EXPECT_EQ(word.offset_bytes, 4096U);
  EXPECT_EQ(word.xor_bits, "0x00000200");
}

TEST(Memtest, ThePlaceInTwoBuffersThatShareAPageIsNamed) {
  const Measured run = measure(with_bad_memory("alias 0 8192 3 8192 4096") + kSplitMemtest);
  const auto page_of = [](std::uint64_t offset) { return offset / 4096; };
  const std::vector<std::uint64_t> offsets = bad_word_in(run).aliased_offsets_bytes;
  ASSERT_EQ(offsets.size(), 2U);
  EXPECT_EQ(page_of(offsets[0]), 2U);
  EXPECT_EQ(page_of(offsets[1]), page_of(3 * kBufferData + 8192));
}

TEST(Memtest, ADeviceThatDoesNothingOrWritesPastABufferFails) {
  for (const auto& [fault, reason] :
       {std::pair{"idle", "the data that was generated"}, {"stuck 1 -4096 0 0", "next to an"}}) {
    const Measured run = measure(with_bad_memory(fault) + kSplitMemtest);
    EXPECT_EQ(run.code, 1) << fault;
    EXPECT_THAT(finding(run.report, "wrong-result").evidence, HasSubstr(reason));
  }
}

TEST(Memtest, ASizeThatDoesNotFitIsRefusedAndAShareFitsUnderALimit) {
  const Measured refused = measure("assay memtest --device cpu --memory 1000TB");
  EXPECT_EQ(refused.code, 3);
  EXPECT_THAT(finding(refused.report, "no-memory").evidence, HasSubstr("lower --memory"));
  for (const char* bad : {"--memory 101%", "--memory 100", "--passes 0", "--duration 0"})
    EXPECT_EQ(shell(std::string("assay memtest ") + bad).code, 2) << bad;
  if (kSanitized) return;  // it reserves terabytes of addresses
  const auto tested = [](const std::string& options) {
    const Measured run =
        measure("ulimit -d 200000; assay memtest --device cpu --threads 1" + options);
    EXPECT_EQ(run.code, 0) << run.err;
    return metric(run.report.results.at(0), "tested_bytes");
  };
  EXPECT_NEAR(tested("") / tested(" --memory 100%"), 0.5, 0.01);
}

TEST(Memtest, ATimeTooShortForOnePassIsNoPass) {
  const std::string command = "assay memtest --device cpu --threads 1 --memory ";
  // The retention pattern alone takes longer.
  const Report some = measure(command + "4KiB --duration 0.2").report;
  EXPECT_NE(some.verdict, Verdict::kPass);
  EXPECT_EQ(metric(some.results.at(0), "passes"), 0);
  const Measured none = measure(command + "256MiB --duration 0.001");
  EXPECT_EQ(none.code, 3);
  EXPECT_THAT(codes(none.report), Contains("not-measured"));
}

TEST(Memtest, CtrlCLeavesAReportThatDoesNotPass) {
  Process process("exec assay memtest --device cpu --memory 8MiB --passes 100000 --json r.json");
  ASSERT_TRUE(under_way(process));
  kill(-process.pid(), SIGINT);
  EXPECT_EQ(process.wait().code, 130);
  const Report report = stored(process);
  EXPECT_FALSE(report.complete);
  EXPECT_EQ(report.verdict, Verdict::kWarn);
  EXPECT_THAT(finding(report, "partly-tested").evidence, HasSubstr("ended early"));
}

TEST(Memtest, ItsProgressSaysHowFarItIsAndHowLongItNeeds) {
  Process process("exec assay memtest --device cpu --memory 8MiB --duration 1h 2>progress");
  EXPECT_TRUE(eventually([&] {
    return ::testing::Value(process.folder().read("progress"),
                            ContainsRegex("pass [0-9]+ at [0-9]+%, [-a-z]+, about 59:.. left"));
  }));
}

TEST(BadMemory, TwoRangesOnTheSamePagesFailEveryCheckWithBothOffsets) {
  struct Row {
    const char *command, *where;
    int buffer;
  };
  for (const Row& row : {Row{"memory --op copy --sizes 2MiB", "operand 1", 0},
                         Row{"memory --op copy --sizes 2MiB", "operand 2", 1},
                         Row{"memory --op read --sizes 2MiB", "operand 1", 0},
                         Row{"memory --op triad --sizes 2MiB", "operand 2", 1},
                         Row{"pipeline --n 500000 --mode reduce", "operand 3", 2},
                         Row{"pipeline --n 500000", "operand 5", 4},
                         Row{"burn --n 64 --memory 32MiB --threads 1", "the burn's memory", 1}}) {
    SCOPED_TRACE(row.command);
    const std::string command = std::string("assay ") + row.command + " --device cpu --iters 2";
    // A whole number of the burn's matrices apart, so that both ranges would hold the same data.
    const Measured run = measure(
        with_bad_memory(fmt::format("alias {0} 65536 {0} 1114112 4096", row.buffer)) + command);
    const std::vector<std::uint64_t> offsets = bad_word_in(run).aliased_offsets_bytes;
    ASSERT_EQ(offsets.size(), 2U);
    EXPECT_EQ(offsets[1] - offsets[0], 1U << 20);
    const std::string place = std::string("offset 0x[0-9a-f]+ of ") + row.where;
    EXPECT_THAT(finding(run.report, "wrong-result").evidence,
                ContainsRegex(fmt::format("share their memory cells: {0} and {0}", place)));
    EXPECT_EQ(shell(with_bad_memory("") + command).code, 0);
  }
}

}  // namespace
}  // namespace assay::testing
