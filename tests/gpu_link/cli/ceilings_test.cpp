#include <gtest/gtest.h>

#include <assay/expectations.hpp>
#include <assay/stored.hpp>

#include "checks/link/gpu_ceilings.hpp"
#include "core/sizes.hpp"
#include "diagnose/diagnose.hpp"
#include "gpu_link/route.hpp"
#include "support/process.hpp"
#include "support/scratch.hpp"

namespace assay::testing {
namespace {

using Kind = GpuRoute::Kind;

Report links_of_gpus(int gpus, const std::string& nvlinks) {
  return measure("ASSAY_PLUGIN_PATH=$TESTING/stand-in ASSAY_STAND_IN_GPUS=" + std::to_string(gpus) +
                 " ASSAY_LINK_NVLINKS=" + nvlinks +
                 " assay link --device cuda --iters 1 --sizes 64")
      .report;
}

TEST(GpuCeilings, TenGpusOnPcieAllCopyDirectly) {
  const Report report = links_of_gpus(10, "none");
  ASSERT_EQ(report.results.size(), 91U);
  for (const Result& result : report.results) {
    EXPECT_TRUE(result.verified);
    EXPECT_EQ(result.kernel.value_or("direct"), "direct");
  }
  EXPECT_NEAR(report.results[0].ceiling.value().value, 63e9, 1e8);
}

TEST(GpuCeilings, ASwitchGivesEachPairAllOfItsLinks) {
  const Report report = links_of_gpus(3, "switch");
  EXPECT_EQ(report.results.at(5).ceiling.value().value, 450e9);
  EXPECT_EQ(report.results.at(6).ceiling.value().value, 450e9 * 3 / 4);
}

TEST(GpuCeilings, ABridgeCountsOnlyForItsOwnPair) {
  const Report report = links_of_gpus(3, "bridge");
  EXPECT_EQ(report.results.at(0).ceiling.value().value, 100e9);
  EXPECT_NEAR(report.results.at(1).ceiling.value().value, 63e9, 1e8);
  EXPECT_FALSE(report.results.at(6).ceiling);
}

TEST(GpuCeilings, AnXgmiLinkIsFoundByItsTwoAddresses) {
  const Scratch root;
  const std::string nodes = "sys/class/kfd/kfd/topology/nodes/";
  root.write(nodes + "0/properties", "simd_count 0\nlocation_id 0\ndomain 0\n");
  root.write(nodes + "2/properties", "simd_count 1216\nlocation_id 6912\ndomain 0\n");
  root.write(nodes + "3/properties", "simd_count 1216\nlocation_id 56576\ndomain 1\n");
  root.write(nodes + "4/properties", "simd_count 1216\nlocation_id 56576\ndomain 0\n");
  root.write(nodes + "2/io_links/0/properties", "type 11\nnode_to 3\nmax_bandwidth 64000\n");
  root.write(nodes + "2/io_links/1/properties", "type 2\nnode_to 4\nmax_bandwidth 32000\n");
  const auto rate_to = [&](const char* address) {
    return gpu::xgmi_route(root.path(), "0000:1b:00.0", address).bytes_per_second;
  };
  EXPECT_EQ(rate_to("0001:DD:00.0"), 64e9);
  EXPECT_EQ(rate_to("0000:dd:00.0"), 0);
  EXPECT_EQ(rate_to("0000:99:00.0"), 0);
}

/// Three GPUs on a switch, whose copies run at `rate`, and those from the first to the second at
/// `first_rate`.
Report judged_at(double rate, double first_rate, const std::vector<Expectation>& entries = {}) {
  static const Report measured = links_of_gpus(3, "switch");
  Report report = measured;
  report.expectations = entries;
  report.results.pop_back();
  for (Result& result : report.results) {
    result.params["bytes"] = 128 * kMiB;
    result.rate->value = &result == report.results.data() ? first_rate : rate;
    result.ceiling = peer_copy_ceiling({Kind::kNvswitch, 450e9}, 128 * kMiB);
  }
  return diagnose(report);
}

TEST(GpuCeilings, EquallySlowLinksDoNotPass) {
  const Report healthy = judged_at(370e9, 360e9);
  EXPECT_EQ(healthy.verdict, Verdict::kPass);
  EXPECT_EQ(healthy.results.at(0).expected.value().source, ExpectedSource::kDevice);
  const Report slow = judged_at(50e9, 50e9);
  EXPECT_EQ(slow.verdict, Verdict::kWarn);
  EXPECT_EQ(codes(slow), std::vector<std::string>{"below-expected"});
  EXPECT_EQ(slow.findings[0].host, slow.hosts[0].name);
}

TEST(GpuCeilings, OneLinkUnderItsMinimumIsAWarningThatNamesNoGpu) {
  const Finding found = finding(judged_at(370e9, 50e9), "slow-link");
  EXPECT_EQ(found.severity, Severity::kWarn);
  EXPECT_FALSE(found.device);
}

TEST(GpuCeilings, TheUsersMinimumFails) {
  const Scratch folder;
  const auto entries =
      read_expectations(folder.write("e.toml", "[[link]]\nvia = 'nccl'\npeer-copy = '335 GB/s'\n"));
  EXPECT_EQ(judged_at(370e9, 370e9, entries).verdict, Verdict::kPass);
  EXPECT_EQ(judged_at(300e9, 300e9, entries).verdict, Verdict::kFail);
  EXPECT_EQ(with_expectations(judged_at(370e9, 300e9), entries).verdict, Verdict::kFail);
}

double healthy_rate(const std::optional<Ceiling>& ceiling) {
  return ceiling.value().value * ceiling.value().healthy_share.value();
}

TEST(GpuCeilings, PublishedRatesOfHealthyMachinesAreHealthy) {
  const std::uint64_t bytes = 128 * kMiB;
  EXPECT_LT(healthy_rate(peer_copy_ceiling({Kind::kNvswitch, 300e9}, bytes)), 238e9);
  EXPECT_LT(healthy_rate(peer_copy_ceiling({Kind::kNvswitch, 478e9}, bytes)), 335e9);
  EXPECT_LT(healthy_rate(peer_copy_ceiling({Kind::kXgmi, 200e9}, bytes)), 50e9);
  const auto eight = [&](const GpuRoute& route) {
    return all_reduce_ceiling(std::vector(8, std::vector(7, route)), bytes);
  };
  EXPECT_LT(healthy_rate(eight({Kind::kNvswitch, 300e9})), 115e9);
  EXPECT_EQ(eight({Kind::kXgmi, 64e9}).value().value, 7 * 64e9 * 8 / 14);
}

TEST(GpuCeilings, ShortMessagesAndUnknownLinksHaveNoHealthyRate) {
  EXPECT_FALSE(peer_copy_ceiling({Kind::kNvswitch, 300e9}, kMiB).value().healthy_share);
  EXPECT_FALSE(peer_copy_ceiling({Kind::kPcie, 0}, kGiB));
}

}  // namespace
}  // namespace assay::testing
