// Plans and rules on made-up servers and hybrid CPUs.
#include <assay/assay.hpp>
#include <numeric>

#include "core/sizes.hpp"
#include "host/machine.hpp"
#include "made_up_reports.hpp"
#include "run/schedule.hpp"
#include "worker/cases.hpp"

namespace assay {
namespace {

/// 384 threads, 24 caches of 32 MiB and eight NUMA nodes.
constexpr const char* kTwoEpycs =
    "pack:2 group:4 [numa(memory=206158430208)] l3:3(size=33554432) l2:8(size=1048576) core:1 pu:2";

Machine made_up_machine(const char* synthetic, int cpus) {
  const testing::Scratch root;
  CpuList all(cpus);
  std::iota(all.begin(), all.end(), 0);
  return describe_machine(Topology(synthetic), all, root.path(), {});
}

class SilentSupervisor final : public SupervisorChannel {
 public:
  void update(const Results& /*results*/) override {}
  void interval(std::size_t /*index*/, const Interval& /*interval*/) override {}
  void wait_for_others() override {}
  bool stop_requested() override { return false; }
};

struct Planned {
  double seconds = 0;
  std::size_t workers = 0;
};

Planned planned_on(const Machine& machine, const Task& task) {
  Assignment common{{{task}}};
  common.host = machine.host;
  common.threads = machine.host.cpus;
  const assay_options options = options_of(common.plan, 1);
  const Path plugin = Path(ASSAY_PROGRAM).parent_path() / "../lib/assay/cpu.so";
  OpenDevice device(Plugin(plugin).discover(options).targets.at(0), options, [](double) {});
  SilentSupervisor supervisor;
  Planned planned;
  for (const Wave& wave : schedule(common, {device.target()}, machine.rank)) {
    const Assignment& own = wave.at(0);
    CheckContext context{device,     own.plan,    own.host,
                         supervisor, own.threads, [] { return 1400 * kGiB; }};
    for (const Case& each : cases_of(context, own.plan.tasks))
      planned.seconds += each.expected_seconds;
    ++planned.workers;
  }
  return planned;
}

TEST(BigMachines, EachLevelIsPlannedWithinTwiceItsDocumentedTimeOn384Threads) {
  const Machine machine = made_up_machine(kTwoEpycs, 384);
  for (const auto& [level, documented_seconds] :
       {std::pair{Level::kQuick, 8}, {Level::kStandard, 97}, {Level::kLong, 30 * 60}}) {
    EXPECT_LT(planned_on(machine, CheckTask{level}).seconds, 2 * documented_seconds);
  }
  EXPECT_EQ(planned_on(machine, CheckTask{Level::kStandard}).workers, 1U + 8 + 7);
  const Planned matrix = planned_on(machine, NumaTask{});
  EXPECT_EQ(matrix.workers, 64U);
  EXPECT_LT(matrix.seconds, 2 * 64);
}

TEST(BigMachines, AHugeCacheDoesNotLengthenTheLatencyTests) {
  const Machine machine =
      made_up_machine("pack:2 l3:1(size=528482304) group:3 [numa(memory=256GB)] core:32 pu:2", 384);
  EXPECT_LT(planned_on(machine, CheckTask{Level::kStandard}).seconds, 2 * 97);
}

TEST(BigMachines, MemoryWithoutCpusIsOnlyATarget) {
  const Machine machine = made_up_machine(
      "[numa(memory=1GB)] pack:2 [numa(memory=1GB)] [numa(memory=1GB)] core:2 pu:1", 4);
  std::vector<CpuList> cpus;
  for (const NumaNode& node : machine.host.numa_nodes) cpus.push_back(node.cpus);
  EXPECT_EQ(cpus, (std::vector<CpuList>{{0, 1}, {}, {2, 3}, {}, {}}));
  EXPECT_EQ(planned_on(machine, NumaTask{}).workers, 2U * 5);
}

TEST(BigMachines, APartOfTheMatrixIsShownInTheRightCells) {
  Report report = cpu_report();
  const Result model = report.results[0];
  report.results.clear();
  for (const auto& [from, to] : {std::pair{0U, 0U}, {0U, 1U}, {1U, 1U}}) {
    Result& result = report.results.emplace_back(model);
    result.check = "memory";
    result.params = {
        {"op", "read"}, {"cpu_node", std::uint64_t{from}}, {"memory_node", std::uint64_t{to}}};
    result.rate = Rate{1e11 * (1 + from + to), "B/s"};
  }
  EXPECT_THAT(to_text(report), HasSubstr("CPUs of node 0       100 GB/s  200 GB/s\n"
                                         "  CPUs of node 1                 300 GB/s\n"));
}

TEST(HybridCpus, ThreadsThatFinishEarlyAreNoSignOfOtherLoad) {
  Report report = cpu_report();
  report.hosts[0].cpu_kinds = {{0}, {1}};
  Values& metrics = report.results[0].metrics;
  metrics["cpu_over_wall"] = 1.3;
  EXPECT_THAT(codes_of(report), IsEmpty());
  metrics["waiting_over_wall"] = 0.01;
  EXPECT_THAT(codes_of(report), IsEmpty());
  metrics["waiting_over_wall"] = 0.6;
  EXPECT_THAT(codes_of(report), ElementsAre("cpus-busy"));
}

}  // namespace
}  // namespace assay
