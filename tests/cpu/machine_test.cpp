// Instruction sets, thread layout, threads, memory and sensors.
#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <numeric>
#include <set>
#include <vector>

#include "cpu/affinity.hpp"
#include "cpu/cycle_probe.hpp"
#include "cpu/isa.hpp"
#include "cpu/pages.hpp"
#include "cpu/sensors.hpp"
#include "cpu/thread_layout.hpp"
#include "fixtures.hpp"

namespace assay::cpu {
namespace {

using Ints = std::vector<int>;

std::string chosen(const std::vector<Isa>& features, const char* forced) {
  return names_of(choose_isas(features, forced), ",");
}

TEST(Isa, TheBestPathComesFirstAndForcingOneKeepsThoseUnderIt) {
  const std::vector features{Isa::kAvx2, Isa::kAvxVnni, Isa::kAvx512, Isa::kAvx512Vnni};
  EXPECT_EQ(chosen(features, nullptr), "avx512vnni,avx512,avxvnni,avx2,baseline");
  EXPECT_EQ(chosen(features, "AVX-512"), "avx512,avx2,baseline");
  EXPECT_EQ(chosen(features, "avx_vnni"), "avxvnni,avx2,baseline");
  EXPECT_EQ(chosen(features, "baseline"), "baseline");
}

TEST(Isa, APathIsUnusableWhenWhatItBuildsOnIsHidden) {
  EXPECT_EQ(chosen({Isa::kAvx2, Isa::kAvx512Vnni, Isa::kAmx}, nullptr), "avx2,baseline");
}

TEST(Isa, AMissingOrUnknownPathIsRefusedWithTheChoices) {
  EXPECT_THAT([] { chosen({Isa::kAvx2}, "amx"); }, fails_with(ASSAY_UNAVAILABLE, "avx2, baseline"));
  EXPECT_THAT([] { chosen({}, "mmx"); }, fails_with(ASSAY_UNSUPPORTED, "--isa mmx"));
  EXPECT_THAT([] { chosen({}, "-"); }, fails_with(ASSAY_UNSUPPORTED, "baseline"));
}

/// 16 cores; CPUs 2i and 2i + 1 share one.
constexpr const char* kServer =
    "pack:2 [numa] l3:2(size=33554432) l2:4(size=1048576) l1d:1(size=49152) core:1 pu:2";

Ints cpus_of(const ThreadLayout& layout) {
  Ints cpus;
  for (const ThreadSlot& slot : layout.slots) cpus.push_back(slot.cpu);
  return cpus;
}

/// How many threads sit on each part that has any, rising.
Ints loads(const ThreadLayout& layout, int ThreadSlot::*part) {
  std::map<int, int> by_part;
  for (const ThreadSlot& slot : layout.slots) ++by_part[slot.*part];
  Ints counts;
  for (const auto& entry : by_part) counts.push_back(entry.second);
  std::sort(counts.begin(), counts.end());
  return counts;
}

TEST(ThreadLayout, AnyNumberOfThreadsIsSpreadEvenlyOverCoresCachesAndNodes) {
  const Topology server(kServer);
  for (int threads = 1; threads <= 70; ++threads) {
    const ThreadLayout layout = place_threads(server, {}, threads, threads % 32);
    ASSERT_EQ(std::ssize(layout.slots), threads);
    for (const auto& [part, parts] : {std::pair{&ThreadSlot::cpu, 32},
                                      {&ThreadSlot::core, 16},
                                      {&ThreadSlot::last_cache, 4},
                                      {&ThreadSlot::numa_node, 2}}) {
      const Ints counts = loads(layout, part);
      EXPECT_EQ(std::ssize(counts), std::min(threads, parts)) << threads;
      EXPECT_LE(counts.back() - counts.front(), 1) << threads;
      EXPECT_TRUE(std::is_sorted(layout.slots.begin(), layout.slots.end(),
                                 [key = part](const ThreadSlot& left, const ThreadSlot& right) {
                                   return left.*key < right.*key;
                                 }));
    }
  }
}

TEST(ThreadLayout, AnUnevenMaskStillGivesEachCoreOneThreadFirst) {
  const Topology server(kServer);
  EXPECT_EQ(cpus_of(place_threads(server, {0, 1, 16, 18, 20}, 4, -1)), (Ints{0, 16, 18, 20}));
  EXPECT_EQ(cpus_of(place_threads(server, {3, 5}, 3, 30)), (Ints{3, 3, 5}));
}

TEST(ThreadLayout, StartsWhereTheSchedulerPutTheProcess) {
  EXPECT_EQ(cpus_of(place_threads(Topology(kServer), {}, 1, 21)), Ints{21});
}

TEST(ThreadLayout, SpareCpusAreAssignedByWholeCoresThatShareTheCache) {
  const ThreadLayout layout = place_threads(Topology(kServer), {0, 1, 2, 3, 4, 5, 6, 7}, 2, 0);
  EXPECT_EQ(cpus_of(layout), (Ints{0, 2}));
  EXPECT_THAT(layout.slots[0].spare_cpus, testing::UnorderedElementsAre(1, 4, 5));
  EXPECT_THAT(layout.slots[1].spare_cpus, testing::UnorderedElementsAre(3, 6, 7));
  EXPECT_EQ(place_threads(Topology(kServer), {}, 1, 0).slots[0].spare_cpus.size(), 7U);
}

TEST(ThreadLayout, CountsTheThreadsThatShareEachCache) {
  const Topology server(kServer);
  const Caches caches = place_threads(server, {}, 20, 0).caches;
  EXPECT_EQ((Ints{caches.l1_threads, caches.l2_threads, caches.last_threads}), (Ints{2, 2, 5}));
  EXPECT_EQ(caches.l1_bytes, 49152U);
  EXPECT_EQ(caches.l2_bytes, 1U << 20);
  EXPECT_EQ(caches.last_bytes, 32U << 20);
  EXPECT_EQ(last_cache_bytes(server, place_threads(server, {}, 3, 0)), 96U << 20);
}

TEST(ThreadLayout, AMachineThatHidesItsCachesGetsSizesToBlockByButReportsNone) {
  const Topology bare("pu:4");
  const ThreadLayout layout = place_threads(bare, {}, 4, -1);
  EXPECT_EQ(loads(layout, &ThreadSlot::core), (Ints{1, 1, 1, 1}));
  EXPECT_EQ(layout.caches.l1_bytes, 32U << 10);
  EXPECT_EQ(last_cache_bytes(bare, layout), 0U);
}

TEST(ThreadLayout, AnUnreadableMachineIsRefused) {
  EXPECT_THAT([] { place_threads(Topology("pu:4"), {9}, 1, -1); },
              fails_with(ASSAY_UNAVAILABLE, "none of the CPUs"));
  EXPECT_THAT([] { Topology("no machine"); }, fails_with(ASSAY_UNAVAILABLE, "hwloc"));
}

ThreadLayout here(int threads) { return place_threads(Topology(), allowed_cpus(), threads, -1); }

std::vector<Ints> masks_of(const Team& team) {
  std::vector<Ints> masks(team.size());
  team.run([&](int thread) { masks[thread] = allowed_cpus(); });
  return masks;
}

#if defined(__linux__)
TEST(Team, PinsThreadsAsAskedAndRestoresTheMask) {
  const Ints all = allowed_cpus();
  const int first = all.front();
  const int last = all.back();
  Ints both{first};
  if (last != first) both.push_back(last);
  {
    Team team({{{.cpu = first}, {.cpu = last, .spare_cpus = {first}}}});
    EXPECT_EQ(masks_of(team), (std::vector<Ints>{{first}, {last}}));
    team.set_pinning(Pinning::kLoose);
    EXPECT_EQ(masks_of(team), (std::vector<Ints>{{first}, both}));
    team.set_pinning(Pinning::kLibrary);
    EXPECT_EQ(allowed_cpus(), both);
    team.set_pinning(Pinning::kExact);
  }
  EXPECT_EQ(allowed_cpus(), all);
}

TEST(Team, MovesNoThreadWhenTheEnvironmentPlacesThem) {
  const Ints all = allowed_cpus();
  setenv("OMP_PROC_BIND", "false", 1);
  const Team team(here(1));
  unsetenv("OMP_PROC_BIND");
  EXPECT_EQ(masks_of(team), std::vector<Ints>{all});
}

TEST(Team, PinsThreadsThatOpenMpHasReplaced) {
  const Team team(here(4));
  const std::vector<Ints> before = masks_of(team);
  std::atomic<int> smaller = 0;
#pragma omp parallel num_threads(2)
  ++smaller;
  EXPECT_EQ(smaller, 2);
  EXPECT_EQ(masks_of(team), before);
}
#endif

TEST(Team, RefusesToRunWithFewerThreadsThanPlanned) {
  const Team team(here(2));
  bool ran = false;
  const int levels = omp_get_max_active_levels();
  omp_set_max_active_levels(0);
  EXPECT_THAT([&] { team.run([&](int) { ran = true; }); }, fails_with(ASSAY_ERROR, "1 of 2"));
  omp_set_max_active_levels(levels);
  EXPECT_FALSE(ran);
}

TEST(Team, SharesCoverTheRangeEvenForTheLargestCount) {
  for (const std::uint64_t count : {std::uint64_t{0}, std::uint64_t{5}, UINT64_MAX}) {
    std::uint64_t next = 0;
    for (int thread = 0; thread < 7; ++thread) {
      const Share share = equal_share(count, thread, 7);
      EXPECT_EQ(share.begin, next);
      EXPECT_LE(share.end - share.begin - count / 7, 1U);
      next = share.end;
    }
    EXPECT_EQ(next, count);
  }
}

TEST(Pages, AreZeroedAlignedAndStaggered) {
  const Team team(here(3));
  std::set<std::uintptr_t> places;
  for (const std::uint64_t bytes : {0, 1, 4096, 2 << 20, (5 << 20) + 1}) {
    const Pages pages(bytes, places.size(), team);
    const auto address = reinterpret_cast<std::uintptr_t>(pages.data());
    EXPECT_EQ(address % 256, 0U);
    EXPECT_TRUE(places.insert(address % 4096).second);
    EXPECT_TRUE(std::string(static_cast<char*>(pages.data()), bytes) == std::string(bytes, 0));
  }
}

TEST(Device, RefusesWhatItCannotDo) {
  const auto device = open_cpu(1);
  for (const std::uint64_t bytes : {std::uint64_t{1} << 62, UINT64_MAX}) {
    EXPECT_THAT([&] { device->allocate(ASSAY_PLACE_DEVICE, bytes); },
                fails_with(ASSAY_NO_MEMORY, std::to_string(bytes)));
  }
  EXPECT_THAT([&] { device->allocate(ASSAY_PLACE_PINNED, 1); },
              fails_with(ASSAY_UNSUPPORTED, "transfer"));
  EXPECT_THAT([&] { device->collect(); }, fails_with(ASSAY_ERROR, "nothing is queued"));
  EXPECT_THAT([&] { device->layout({static_cast<assay_op>(ASSAY_OP_STAGED + 1)}); },
              fails_with(ASSAY_UNSUPPORTED, "operation"));
  EXPECT_THAT([] { Backend::open("cpu", 1, {1}); }, fails_with(ASSAY_UNAVAILABLE, "cpu:1"));
  EXPECT_THAT([] { open_cpu(1 << 30); }, fails_with(ASSAY_UNAVAILABLE, "--threads"));
}

TEST(CycleProbe, GivesBothFiguresAndCountsASharedCoreOnce) {
  const int cpu = allowed_cpus().at(0);
  const Team team({.slots = {{.cpu = cpu}, {.cpu = cpu}}});
  assay_ceiling ceiling{};
  probe_cycles(team, usable_isas(nullptr), ASSAY_FP64, 0.002, ceiling);
  if (ceiling.cores == 0) GTEST_SKIP() << "this system's timer is too slow";
  EXPECT_EQ(ceiling.cores, 1U);
  // Limits of physics, which other load cannot break: a chain that the compiler removed would.
  EXPECT_GT(ceiling.clock_hertz, 0);
  EXPECT_LT(ceiling.clock_hertz, 1e10);
  EXPECT_GT(ceiling.operations_per_cycle, 0);
}

class Sysfs : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "assay-sysfs-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    root_ = name;
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void put(const std::string& folder, const std::map<std::string, std::string>& files) {
    std::filesystem::create_directories(root_ / "sys" / folder);
    for (const auto& [name, text] : files) std::ofstream(root_ / "sys" / folder / name) << text;
  }

  std::filesystem::path root_;
};

TEST_F(Sysfs, SensorsThatAreAbsentOrUnreadableSayNothing) {
  put("class/hwmon/hwmon0", {{"name", "nvme"}, {"temp1_input", "70000"}});
  put("class/hwmon/hwmon1", {{"name", "coretemp"}, {"temp1_input", "busy"}});
  put("devices/system/cpu/cpu0/cpufreq", {{"scaling_cur_freq", "2000000"}});
  EXPECT_EQ(Sensors(root_, {0, 1}).read(0), Readings{});
}

TEST_F(Sysfs, ReportsTheHottestDieTheMeanClockAndAllMemoryErrors) {
  put("class/hwmon/hwmon0", {{"name", "k10temp"}, {"temp1_input", "61000"}});
  put("class/hwmon/hwmon1", {{"name", "k10temp"},
                             {"temp1_input", "91000"},
                             {"temp2_label", "Tdie"},
                             {"temp2_input", "64000"}});
  put("devices/system/cpu/cpu0/cpufreq", {{"scaling_cur_freq", "800000"}});
  put("devices/system/cpu/cpu2/cpufreq", {{"scaling_cur_freq", "2000000"}});
  put("devices/system/cpu/cpu3/cpufreq", {{"scaling_cur_freq", "3000000"}});
  put("devices/system/edac/mc/mc0", {{"ce_count", "3"}, {"ue_count", "0"}});
  put("devices/system/edac/mc/mc1", {{"ce_count", "4"}, {"ue_count", "1"}});
  EXPECT_EQ(Sensors(root_, {2, 3}).read(0), (Readings{{ASSAY_SENSOR_TEMPERATURE_CELSIUS, 64},
                                                      {ASSAY_SENSOR_CLOCK_HERTZ, 2.5e9},
                                                      {ASSAY_SENSOR_ECC_CORRECTED, 7},
                                                      {ASSAY_SENSOR_ECC_UNCORRECTED, 1}}));
}

TEST_F(Sysfs, PowerIsThePackagesEnergyOverTimeAcrossAWrap) {
  const std::string package = "class/powercap/intel-rapl:0";
  put(package, {{"name", "package-0"},
                {"energy_uj", "900000000"},
                {"max_energy_range_uj", "1000000000"},
                {"constraint_0_power_limit_uw", "250000000"}});
  put(package + ":0", {{"name", "core"}, {"energy_uj", "0"}});
  Sensors sensors(root_, {0});
  EXPECT_EQ(sensors.read(10), (Readings{{ASSAY_SENSOR_POWER_LIMIT_WATTS, 250}}));
  put(package, {{"energy_uj", "300000000"}});
  put(package + ":0", {{"energy_uj", "50000000"}});
  EXPECT_FALSE(sensors.read(10.001).contains(ASSAY_SENSOR_POWER_WATTS));
  EXPECT_DOUBLE_EQ(sensors.read(12).at(ASSAY_SENSOR_POWER_WATTS), 200);
  put(package, {{"energy_uj", "400000000"}});
  EXPECT_FALSE(sensors.read(1000).contains(ASSAY_SENSOR_POWER_WATTS));
}

TEST_F(Sysfs, TheClockOfManyCpusComesFromAFewOnBothSockets) {
  Ints cpus(384);
  std::iota(cpus.begin(), cpus.end(), 0);
  // The others have no file, so reading any of them would give no clock.
  for (int cpu = 0; cpu < 384; cpu += 49)
    put("devices/system/cpu/cpu" + std::to_string(cpu) + "/cpufreq",
        {{"scaling_cur_freq", cpu % 2 == 0 ? "2000000" : "3000000"}});
  EXPECT_NEAR(Sensors(root_, cpus).read(0).at(ASSAY_SENSOR_CLOCK_HERTZ), 2.5e9, 0.2e9);
}

TEST_F(Sysfs, TheTimeThrottledCountsWhereTheKernelKeepsIt) {
  const std::string folder = "devices/system/cpu/cpu0/thermal_throttle";
  put(folder, {{"core_throttle_count", "5"},
               {"core_throttle_total_time_ms", "700"},
               {"package_throttle_total_time_ms", "900"}});
  Sensors sensors(root_, {0});
  EXPECT_EQ(sensors.read(0), (Readings{{ASSAY_SENSOR_THROTTLED_SECONDS, 0}}));
  put(folder, {{"core_throttle_count", "6"}, {"core_throttle_total_time_ms", "702"}});
  EXPECT_EQ(sensors.read(1).at(ASSAY_SENSOR_THROTTLE), 0);
  put(folder,
      {{"core_throttle_total_time_ms", "1002"}, {"package_throttle_total_time_ms", "1400"}});
  const Readings hot = sensors.read(2);
  EXPECT_EQ(hot.at(ASSAY_SENSOR_THROTTLE), ASSAY_THROTTLE_HARDWARE_THERMAL);
  EXPECT_DOUBLE_EQ(hot.at(ASSAY_SENSOR_THROTTLED_SECONDS), 0.502);
}

TEST_F(Sysfs, OnlyNewThermalEventsCountAsThrottling) {
  const std::string folder = "devices/system/cpu/cpu0/thermal_throttle";
  put(folder, {{"core_throttle_count", "5"}});
  Sensors sensors(root_, {0});
  EXPECT_EQ(sensors.read(0), Readings{});
  EXPECT_EQ(sensors.read(1).at(ASSAY_SENSOR_THROTTLE), 0);
  put(folder, {{"core_throttle_count", "6"}});
  EXPECT_EQ(sensors.read(2).at(ASSAY_SENSOR_THROTTLE), ASSAY_THROTTLE_HARDWARE_THERMAL);
}

}  // namespace
}  // namespace assay::cpu
