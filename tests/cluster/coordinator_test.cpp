// Launchers, messages and rank 0's bookkeeping, without MPI.
#include "cluster/coordinator.hpp"

#include <gmock/gmock.h>

#include "diagnose/diagnose.hpp"
#include "host/launcher.hpp"
#include "simulation/job.hpp"
#include "support/process.hpp"

namespace assay::testing {
namespace {

using namespace cluster;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(Launcher, IsDetectedFromItsVariables) {
  Texts slurm{{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "4"}};
  EXPECT_EQ(detect_launcher(slurm).launcher, Launcher::kNone) << "a batch script";
  slurm.insert({{"SLURM_STEP_ID", "4294967290"}, {"SLURM_STEP_NUM_TASKS", "4"}});
  EXPECT_EQ(detect_launcher(slurm).launcher, Launcher::kNone) << "salloc's shell";
  slurm["SLURM_STEP_ID"] = "0";
  EXPECT_EQ(detect_launcher(slurm).size, 4);
  EXPECT_EQ(detect_launcher(slurm).module, "");
  slurm["PMI_RANK"] = "0";
  EXPECT_EQ(detect_launcher(slurm).module, "mpich");
  slurm["PMIX_RANK"] = "0";
  EXPECT_EQ(detect_launcher(slurm).module, "openmpi");
  slurm.insert({{"OMPI_COMM_WORLD_RANK", "5"}, {"OMPI_COMM_WORLD_SIZE", "8"}});
  EXPECT_EQ(detect_launcher(slurm).rank, 5);
  slurm["ASSAY_MPI"] = "none";
  EXPECT_EQ(detect_launcher(slurm).size, 1);
  EXPECT_THROW(detect_launcher({{"ASSAY_MPI", "lam"}}), PlanError);
}

TEST(Messages, AReportSurvivesAndEveryTruncationIsRefused) {
  const Report report = badly_bound_job(1, 1);
  const std::string bytes = serialize(ReportUpdate{report});
  EXPECT_EQ(to_json(std::get<ReportUpdate>(message_from(bytes)).report), to_json(report));
  for (std::size_t size = 0; size < bytes.size(); size += 37)
    EXPECT_ANY_THROW(message_from(bytes.substr(0, size)));
  EXPECT_ANY_THROW(message_from(bytes + "x"));
  EXPECT_ANY_THROW(message_from("x" + bytes.substr(1)));
}

std::vector<int> released_by(Coordinator& coordinator, double seconds) {
  std::vector<int> ranks;
  for (const Outgoing& each : coordinator.poll(seconds)) {
    if (std::holds_alternative<BarrierReleased>(each.message)) ranks.push_back(each.to);
  }
  return ranks;
}

TEST(Coordinator, TheEarliestStageGoesFirstOnceAllWait) {
  Coordinator coordinator(3, 10);
  coordinator.receive(0, BarrierReached{Stage::kAlone});
  coordinator.receive(1, BarrierReached{Stage::kTogether});
  EXPECT_THAT(released_by(coordinator, 1), IsEmpty());
  coordinator.receive(2, BarrierReached{Stage::kTogether});
  EXPECT_THAT(released_by(coordinator, 1), ElementsAre(1, 2));
}

TEST(Coordinator, AStalledRankIsNamedAndTheOthersGoOn) {
  Coordinator coordinator(3, 10);
  coordinator.receive(2, Heartbeat{"n2"});
  coordinator.receive(0, BarrierReached{Stage::kAlone});
  EXPECT_THAT(released_by(coordinator, 9), IsEmpty());
  coordinator.receive(1, BarrierReached{Stage::kAlone});
  EXPECT_THAT(released_by(coordinator, 2), ElementsAre(0, 1));
  EXPECT_FALSE(coordinator.clean());
  const Report report = diagnose(coordinator.report());
  EXPECT_THAT(finding(report, "rank-stalled").evidence, HasSubstr("Rank 2 on n2"));
  EXPECT_EQ(report.verdict, Verdict::kFail);
}

TEST(Coordinator, ARankThatMissesTheHaltIsLostAndNeverAPass) {
  Coordinator coordinator(2, 60);
  coordinator.receive(0, Halt{15});
  coordinator.receive(0, ReportUpdate{badly_bound_job(1, 1), 0, true});
  coordinator.poll(Coordinator::kHaltSeconds + 1);
  EXPECT_TRUE(coordinator.all_ended());
  const Report report = diagnose(coordinator.report());
  EXPECT_EQ(finding(report, "rank-lost").rank, 1);
  EXPECT_EQ(report.verdict, Verdict::kError);
  EXPECT_FALSE(report.complete);
}

}  // namespace
}  // namespace assay::testing
