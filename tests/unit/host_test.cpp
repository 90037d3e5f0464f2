#include <gmock/gmock.h>

#include "core/sizes.hpp"
#include "host/cgroup.hpp"
#include "host/cpu_clock.hpp"
#include "host/machine.hpp"
#include "host/os.hpp"
#include "support/process.hpp"

namespace assay {
namespace {

using testing::Scratch;

TEST(Cgroup, TheTightestAncestorCountsInV2AndThePageCacheIsFree) {
  const Scratch root;
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("proc/self/mountinfo",
             "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
  root.write("proc/meminfo", "MemTotal: 8000000 kB\nMemAvailable:   4000000 kB\n");
  root.write("sys/fs/cgroup/job/cpu.max", "150000 100000\n");
  root.write("sys/fs/cgroup/job/memory.max", "1000000\n");
  root.write("sys/fs/cgroup/job/memory.current", "900000\n");
  root.write("sys/fs/cgroup/job/memory.stat",
             "anon 400000\ninactive_file 300000\nactive_file 200000\n");
  root.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  const CgroupLimits limits = read_cgroup_limits(root.path());
  EXPECT_EQ(limits.cpu_quota, 1.5);
  EXPECT_EQ(limits.memory_bytes, 1'000'000U);
  EXPECT_EQ(os::free_memory(root.path()), 600'000U);
}

TEST(Cgroup, AContainerSeesItsOwnV1GroupAtTheMountPoint) {
  const Scratch root;
  root.write("proc/self/cgroup", "5:memory:/docker/abc\n3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n");
  root.write("proc/self/mountinfo",
             "1 1 0:1 /docker/abc /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
             "2 1 0:2 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_EQ(read_cgroup_limits(root.path()).cpu_quota, 0.5);
  EXPECT_FALSE(read_cgroup_limits(root.path()).memory_bytes);
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
  EXPECT_FALSE(read_cgroup_limits(root.path()).cpu_quota);
  EXPECT_EQ(read_cgroup_limits(root.path()).free_bytes, 4096U);
}

TEST(Memory, ABoundWorkerHasOnlyItsNodes) {
  const Scratch root;
  root.write("proc/meminfo", "MemAvailable: 4000 kB\n");
  root.write("sys/devices/system/node/node1/meminfo",
             "Node 1 MemFree: 100 kB\nNode 1 Inactive(file): 20 kB\n");
  EXPECT_EQ(os::free_memory(root.path()), 4000 * 1024U);
  EXPECT_EQ(os::free_memory(root.path(), 1), 120 * 1024U);
}

TEST(Threads, FollowTheMaskAndTheQuota) {
  EXPECT_EQ(default_threads(48, std::nullopt), 48U);
  EXPECT_EQ(default_threads(48, 2.5), 2U);
  EXPECT_EQ(default_threads(2, 16), 2U);
  EXPECT_EQ(default_threads(48, 0.25), 1U);
}

TEST(Machine, ATwoSocketNodeIsDescribedAsFarAsTheMaskReaches) {
  const Scratch root;
  for (const auto& [slot, kind, vendor] : {std::tuple{"0000:3b:00.0", "0x030200", "0x10de"},
                                           {"0000:01:00.0", "0x030000", "0x1a03"},
                                           {"0000:3b:00.1", "0x040300", "0x10de"}}) {
    root.write(std::string("sys/bus/pci/devices/") + slot + "/class", kind);
    root.write(std::string("sys/bus/pci/devices/") + slot + "/vendor", vendor);
  }
  const Topology topology(
      "pack:2 [numa(memory=68719476736)] l3:1(size=33554432) l2:4(size=1048576) core:1 pu:2");
  const auto [host, rank] = describe_machine(
      topology, {0, 1, 2, 8}, root.path(),
      {"OMP_NUM_THREADS=4", "AWS_SECRET=x", "ASSAY_TOKEN=x", "OMP_NUM_THREADS_KEY=x", "HSA_KEY=x"});
  EXPECT_EQ(std::tuple(host.sockets, host.cores, host.cpus), std::tuple(2U, 8U, 16U));
  EXPECT_EQ(host.memory_bytes, 128 * kGiB);
  ASSERT_EQ(host.caches.size(), 2U);
  EXPECT_EQ(host.caches[0].count, 3U);
  EXPECT_EQ(rank.numa, (std::map<std::string, CpuList>{{"0", {0, 1, 2}}, {"1", {8}}}));
  EXPECT_EQ(host.environment, (Texts{{"OMP_NUM_THREADS", "4"}}));
  EXPECT_THAT(host.pci_gpus, ::testing::ElementsAre("NVIDIA 0000:3b:00.0"));
  EXPECT_EQ(topology.one_per_core({0, 1, 3, 8, 9}), (CpuList{0, 3, 8}));
}

TEST(Clock, PowersaveIsALimitOnlyWhereTheKernelSetsTheClock) {
  const Scratch root;
  const auto set = [&](const char* file, const char* text) {
    root.write(std::string("sys/devices/system/cpu/cpu3/cpufreq/") + file, text);
  };
  set("scaling_governor", "powersave\n");
  set("scaling_min_freq", "1500000\n");
  set("scaling_max_freq", "3000000\n");
  for (const auto& [driver, limit] :
       {std::pair{"acpi-cpufreq", 1.5e9}, {"intel_pstate", 3e9}, {"amd-pstate-epp", 3e9}}) {
    set("scaling_driver", driver);
    Host host;
    describe_clock(root.path(), {3}, host);
    EXPECT_EQ(host.clock_limit_hertz, limit) << driver;
  }
}

}  // namespace
}  // namespace assay
