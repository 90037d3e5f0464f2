// A finding's command must repeat the work that the finding is about.
#include "diagnose/replay.hpp"

#include <set>
#include <span>

#include "common.hpp"
#include "model/check.hpp"

namespace assay::testing {
namespace {

/// Returns the checks whose results were replayed.
std::set<std::string> expect_replayed(const std::string& arguments, std::size_t most = SIZE_MAX) {
  const std::string briefly = " --iters 1 --warmup 0";
  const Report report = measure("assay " + arguments + " --device cpu" + briefly).report;
  std::set<std::string> checks;
  for (const Result& result :
       std::span(report.results).first(std::min(most, report.results.size()))) {
    const std::string command =
        replay_command({report, report.hosts.at(0), report.devices.at(0), {}}, result);
    SCOPED_TRACE(command);
    const Report again = measure(command + briefly).report;
    EXPECT_EQ(again.seed, report.seed);
    EXPECT_EQ(again.devices.at(0).threads, report.devices[0].threads);
    const auto is_same = [&](const Result& other) {
      return other.check == result.check && other.params == result.params &&
             other.engine == result.engine && other.verified;
    };
    EXPECT_EQ(std::ranges::count_if(again.results, is_same), 1);
    checks.insert(result.check);
  }
  return checks;
}

TEST(Replay, RepeatsTheWorkOfEveryCheckThatMeasuresOneDevice) {
  std::set<std::string> checks;
  for (const char* arguments :
       {"gemm --dtype int8,c64 --sizes 16,8x24x40 --op both --engine native --seed 7",
        "gemm --tensors 4x8x2,2x6x8 --axes 1,2:2,0 --threads 1",
        "gemm --sizes 2x24x40 --batch 3 --transpose ab --engine native",
        "gemm --sizes 16 --isa generic --engine native", "gemm --sizes 16 --engine blas",
        "memory --op alloc,fill,copy,read,triad,latency --sizes 64KiB",
        "pipeline --n 1000 --mode all", "burn --n 32 --dtype fp64 --memory 8MiB --max-temp 150",
        "memtest --memory 1MiB --passes 1", "--only cores --threads 1"}) {
    checks.merge(expect_replayed(arguments));
  }
  // All of a model's products have the same command.
  checks.merge(expect_replayed("model " ASSAY_SOURCE_DIRECTORY
                               "/tests/models/gpt2.json --batch 2 --context 8 --tensor-parallel 3 "
                               "--engine native --threads 1",
                               1));
  for (const Check& check : all_checks()) {
    const bool is_alone = check.job == JobKind::kDevice || check.job == JobKind::kSustained;
    EXPECT_EQ(checks.contains(std::string(check.name)), is_alone) << check.name;
  }
}

TEST(Replay, HealthHasNoWorkToRepeat) {
  EXPECT_THAT(expect_replayed("check --only health"), IsEmpty());
}

TEST(Replay, KeepsTheNumaMatrix) {
  if (!can_bind_memory()) GTEST_SKIP() << "this container forbids set_mempolicy";
  EXPECT_THAT(expect_replayed("memory --numa"), ElementsAre("memory"));
}

}  // namespace
}  // namespace assay::testing
