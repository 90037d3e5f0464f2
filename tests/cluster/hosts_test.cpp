// Hosts' names and ids, and the launchers that start no Open MPI or MPICH.
#include <gmock/gmock.h>
#include <netinet/in.h>
#include <unistd.h>

#include "core/text.hpp"
#include "host/identity.hpp"
#include "host/launcher.hpp"
#include "run/sockets.hpp"
#include "simulation/job.hpp"
#include "support/process.hpp"

namespace assay::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kMachineId = "3d1219c7c4c5404aaa1f6d2a48adfda4";
constexpr const char* kOnDisk = "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n";

Host identified(const Texts& files, const Texts& variables = {}) {
  const Scratch root;
  root.write("etc/machine-id", std::string(kMachineId) + "\n");
  root.write("proc/self/mountinfo", kOnDisk);
  for (const auto& [name, text] : files) root.write(name, text);
  Host host;
  identify_host(host, root.path(), variables);
  return host;
}

TEST(HostId, OutlastsARebootAndHidesTheMachineId) {
  const char* boot = "proc/sys/kernel/random/boot_id";
  const Host before = identified({{boot, "6b3d4f1e-0c5a-4f7e-9a52-1d2c3b4a5f60\n"}});
  const Host after = identified({{boot, "0f9e8d7c-0c5a-4f7e-9a52-1d2c3b4a5f60\n"}});
  EXPECT_EQ(before.id, after.id);
  EXPECT_NE(before.boot_id, after.boot_id);
  EXPECT_THAT(kMachineId, Not(HasSubstr(before.id.value().substr(0, 6))));
  EXPECT_NE(identified({{"etc/machine-id", std::string(31, '7') + "8"}}).id.value(), before.id);
}

TEST(HostId, IsAbsentWhereNothingLastingIsKnown) {
  for (const Texts& files : std::vector<Texts>{
           {{"etc/machine-id", ""}},
           {{"etc/machine-id", "uninitialized\n"}},
           {{".dockerenv", ""}},
           {{"proc/self/mountinfo", "1 0 0:9 / / rw - overlay overlay rw\n"}},
           {{"proc/self/mountinfo", "1 0 0:9 / / rw - tmpfs none rw\n"}},
           {{".dockerenv", ""},
            {"sys/class/dmi/id/product_uuid", "03000200-0400-0500-0006-000700080009\n"}}}) {
    EXPECT_EQ(identified(files).id, std::nullopt) << files.begin()->first;
  }
  EXPECT_EQ(identified({}, {{"KUBERNETES_SERVICE_HOST", "k"}}).id, std::nullopt);
}

TEST(HostId, OfAContainerIsItsMachines) {
  const auto on_board = [](const char* uuid) {
    return identified({{".dockerenv", ""}, {"sys/class/dmi/id/product_uuid", uuid}}).id.value();
  };
  EXPECT_NE(on_board("4C4C4544-0042-3510-8052-B4C04F564433"),
            on_board("4C4C4544-0042-3510-8052-B4C04F564434"));
  const Host mounted =
      identified({{".dockerenv", ""},
                  {"proc/self/mountinfo",
                   "1 0 0:9 / / rw - overlay overlay rw\n"
                   "2 1 8:1 /etc/machine-id /etc/machine-id ro - xfs /dev/a rw\n"}});
  EXPECT_EQ(mounted.id.value(), identified({}).id);
}

TEST(HostName, IsTheUsersOrElseTheSchedulers) {
  const std::string info = " assay info --device cpu";
  const std::string kernel(trim(shell("uname -n").out));
  const Report slurm = measure("SLURMD_NODENAME=gpu07.rack1" + info).report;
  EXPECT_EQ(slurm.hosts.at(0).name, "gpu07.rack1");
  EXPECT_EQ(slurm.hosts.at(0).hostname, kernel);
  EXPECT_EQ(measure("NODE_NAME=agent" + info).report.hosts.at(0).name, kernel) << "Jenkins sets it";
  const Report named =
      measure("SLURMD_NODENAME=gpu07 assay pipeline --device cpu --n 1000 --host-name a1").report;
  EXPECT_THAT((std::vector{named.hosts.at(0).name, named.ranks.at(0).host, named.devices.at(0).host,
                           named.results.at(0).host}),
              ::testing::Each("a1"));
  EXPECT_EQ(measure("echo '[    0.000000] Linux version 6.1.0' >log; assay health --kernel-log log "
                    "--host-name a2")
                .report.hosts.at(0)
                .name,
            "a2");
  for (const char* name : {"''", "$'a\\nb'", "$(printf %0300d 1)"})
    EXPECT_EQ(shell(info + " --host-name " + name).code, 2) << name;
}

TEST(HostName, IsNotTheOneThatHydraCopiedFromAnotherNode) {
  Texts variables{{"SLURMD_NODENAME", "gpu01"}, {"SLURM_JOB_NUM_NODES", "2"}};
  EXPECT_EQ(scheduler_name(variables), "gpu01");
  variables.insert({{"MPI_LOCALRANKID", "0"}, {"HYDRA_BSTRAP_LOCALHOST", "gpu02"}});
  EXPECT_EQ(scheduler_name(variables), "gpu02");
  EXPECT_EQ(scheduler_name({{"KUBERNETES_SERVICE_HOST", "k"}, {"NODE_NAME", "pool-7"}}), "pool-7");
}

std::vector<std::string> names_in_job(const std::function<void(Host&, int)>& describe) {
  const Topology topology("core:2 pu:1");
  const Report report = simulate_job(4, Launcher::kOpenMpi, [&](int rank) {
    Report own = rank_on(topology, {rank % 2});
    describe(own.hosts[0], rank / 2);
    return own;
  });
  EXPECT_EQ(report.ranks.at(3).host, report.hosts.back().name);
  EXPECT_EQ(report.results.back().host, report.hosts.back().name);
  return texts_of(report.hosts, [](const Host& host) { return host.name; });
}

TEST(HostName, DiffersBetweenTheMachinesOfAJob) {
  EXPECT_THAT(names_in_job([](Host& host, int) { host.boot_id = "b"; }), ElementsAre("n1"));
  EXPECT_THAT(names_in_job([](Host& host, int machine) {
                host.id = "cloned";
                host.boot_id = fmt::format("b{}", machine);
              }),
              ElementsAre("n1-b0", "n1-b1"));
  EXPECT_THAT(names_in_job([](Host& host, int machine) {
                host.id = fmt::format("i{}", machine);
                host.boot_id = fmt::format("b{}", machine);
              }),
              ElementsAre("n1-i0", "n1-i1"));
  EXPECT_THAT(names_in_job([](Host& host, int machine) {
                host.boot_id = fmt::format("b{}", machine);
                if (machine == 1) host.hostname = "n2";
              }),
              ElementsAre("n1", "n2"));
}

TEST(Launcher, TheShellOfSrunIsNoRankButTheTasksOfAStepAre) {
  Texts step{{"SLURM_STEP_ID", "0"},         {"SLURM_PROCID", "9"},
             {"SLURM_STEP_NUM_TASKS", "11"}, {"SLURM_NODEID", "2"},
             {"SLURM_LOCALID", "1"},         {"SLURM_STEP_TASKS_PER_NODE", "4(x2),3"},
             {"SLURM_PTY_PORT", "1"},        {"SLURM_TASK_PID", std::to_string(getpid())}};
  EXPECT_EQ(detect_launcher(step).size, 11);
  EXPECT_EQ(detect_launcher(step).local_size, 3);
  const std::string typed =
      "export SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 SLURM_PTY_PORT=1 "
      "SLURM_TASK_PID=$$; assay info --device cpu; exit";
  EXPECT_EQ(shell("set -m; " + typed).code, 0) << "with job control, as in an interactive shell";
  EXPECT_EQ(shell(typed).code, 3) << "a task's script";
}

TEST(Launcher, TheInnermostCounts) {
  Texts variables{{"SLURM_STEP_ID", "0"},   {"SLURM_PROCID", "0"}, {"SLURM_STEP_NUM_TASKS", "2"},
                  {"MPI_LOCALRANKID", "0"}, {"PMI_RANK", "2"},     {"PMI_SIZE", "4"},
                  {"I_MPI_HYDRA_UUID", "u"}};
  EXPECT_EQ(detect_launcher(variables).launcher, Launcher::kIntelMpi);
  variables.insert({{"RANK", "5"}, {"WORLD_SIZE", "16"}});
  EXPECT_EQ(detect_launcher(variables).rank, 2) << "other tools set these two as well";
  variables["TORCHELASTIC_RUN_ID"] = "none";
  EXPECT_EQ(detect_launcher(variables).rank, 5);
  EXPECT_EQ(launcher_title(Open<Launcher>("flux")), "flux");
}

/// Three ranks with the variables that torchrun sets, `per_host` on each host.
std::string as_under_torchrun(int per_host, const std::string& command) {
  return fmt::format(
      "export TORCHELASTIC_RUN_ID=$PWD WORLD_SIZE=3 LOCAL_WORLD_SIZE={0} MASTER_ADDR=127.0.0.1 "
      "MASTER_PORT=1; start() {{ RANK=$1 LOCAL_RANK=$(($1 % {0})) {1} --json -; }}; "
      "start 1 & start 2 & start 0; code=$?; wait; exit $code #",
      per_host, command);
}

TEST(Torchrun, RanksWriteOneReportWithoutMpi) {
  const Measured run = measure(as_under_torchrun(3, "assay pipeline --device cpu --n 1000"));
  EXPECT_EQ(run.code, 0) << run.err;
  EXPECT_EQ(run.report.launch->launcher, Launcher::kTorchrun);
  ASSERT_EQ(run.report.results.size(), 3U);
  EXPECT_TRUE(run.report.results[2].verified && run.report.complete);
}

TEST(Torchrun, LinkMeasuresEveryTransportButMpi) {
  const Measured plain = measure(as_under_torchrun(3, "assay link --device cpu"));
  EXPECT_EQ(plain.code, 3);
  EXPECT_THAT(plain.report.problems.at(0).reason, HasSubstr("torchrun starts no MPI"));
  const Measured all = measure("export FI_PROVIDER=tcp FI_TCP_IFACE=lo; " +
                               as_under_torchrun(3, "assay link --via all --sizes 8 --iters 1"));
  EXPECT_EQ(all.code, 0) << all.err;
  ASSERT_FALSE(all.report.results.empty());
  for (const Result& result : all.report.results) EXPECT_EQ(result.device, "fabric");
}

TEST(Torchrun, HostsMeetOnATcpPortAndOneThatIsTakenIsNamed) {
  std::optional<Listener> holder(tcp_address("127.0.0.1", 0));
  sockaddr_in address{};
  socklen_t length = sizeof address;
  ASSERT_EQ(getsockname(holder->poll_fd(), reinterpret_cast<sockaddr*>(&address), &length), 0);
  const std::string port = fmt::format("export ASSAY_PORT={}; ", ntohs(address.sin_port));
  const Measured taken =
      measure(port + "TORCHELASTIC_RUN_ID=a RANK=0 WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 assay info");
  EXPECT_EQ(taken.code, 3);
  EXPECT_THAT(finding(taken.report, "launcher-mismatch").remedy, HasSubstr("ASSAY_PORT"));
  holder.reset();
  const Measured run =
      measure(port + as_under_torchrun(1, "assay info --device cpu --host-name n$1"));
  EXPECT_EQ(run.code, 0) << run.err;
  EXPECT_EQ(run.report.hosts.at(2).name, "n2");
}

}  // namespace
}  // namespace assay::testing
