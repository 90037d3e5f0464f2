// libfabric's tcp provider, on the loopback interface.
#include <gmock/gmock.h>

#include "core/text.hpp"
#include "model/result.hpp"
#include "support/process.hpp"

namespace assay::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Measured via_fabric(const std::string& before, const std::string& options = "--via fabric") {
  return measure("ASAN_OPTIONS=detect_leaks=0 FI_PROVIDER=tcp FI_TCP_IFACE=lo " + before +
                 " assay link --device cpu --sizes 5,300kB --iters 1 " + options);
}

TEST(Fabric, LoopbackNeedsNoLauncher) {
  const Measured run = via_fabric("");
  EXPECT_EQ(run.code, 0) << run.err;
  ASSERT_EQ(run.report.results.size(), 2U);
  EXPECT_TRUE(run.report.results[1].verified);
  EXPECT_EQ(run.report.results[1].kernel, "tcp");
  EXPECT_FALSE(run.report.results[1].expected) << "the data stays in the kernel";
}

TEST(Fabric, TwoRanksMeetAfterTheLoopback) {
  const Measured run = via_fabric("mpiexec.hydra -np 2");
  EXPECT_EQ(run.code, 0) << run.err;
  EXPECT_THAT(texts_of(run.report.results,
                       [](auto& each) { return each.verified ? text_in(each.params, "op") : ""; }),
              ElementsAre("loopback", "loopback", "ping-pong", "ping-pong"));
}

TEST(Fabric, ARateUnderTheUsersMinimumFails) {
  const Scratch folder;
  const std::string file = folder.write("e.toml", "[[link]]\nvia = 'fabric'\nloopback = '9 TB/s'");
  const Measured run = via_fabric("", "--via fabric --sizes 1MiB --expect " + file);
  EXPECT_EQ(run.code, 1);
  EXPECT_THAT(finding(run.report, "below-expected").evidence, HasSubstr("e.toml:1"));
}

TEST(Fabric, WrongDataNamesTheAdapterAndACrashCostsOnlyItsWorker) {
  const Measured wrong = via_fabric("", "--via fabric --inject bitflip");
  EXPECT_EQ(wrong.code, 1);
  EXPECT_EQ(finding(wrong.report, "wrong-result").part->id, "lo");
  EXPECT_THAT(finding(via_fabric("", "--via fabric --inject crash").report, "worker-died").evidence,
              HasSubstr("the link worker"));
}

TEST(Fabric, ATransportThatWasNamedMustWork) {
  const Measured none = via_fabric("FI_PROVIDER=udp");
  EXPECT_EQ(none.code, 3);
  EXPECT_THAT(finding(none.report, "unavailable").evidence, HasSubstr("FI_PROVIDER"));
  EXPECT_EQ(shell("assay link --device cpu --via nccl").code, 3);
  EXPECT_EQ(shell("assay link --via pigeon").code, 2);
  const Measured all = via_fabric("", "--via all");
  EXPECT_EQ(all.code, 0) << all.err;
  EXPECT_THAT(texts_of(all.report.skipped, [](auto& each) { return each.what; }),
              ElementsAre("links via mpi", "links via nccl"));
}

}  // namespace
}  // namespace assay::testing
