// NCCL across hosts: MPICH's ranks under different host names, on stand-in GPUs.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/text.hpp"
#include "model/result.hpp"
#include "support/process.hpp"

namespace assay::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

/// One host for each role of the double.
Measured on_hosts(const std::vector<std::string>& roles, int gpus = 1) {
  std::vector<std::string> ranks(roles.size());
  for (std::size_t rank = 0; rank < roles.size(); ++rank) {
    ranks[rank] = fmt::format(
        "-np 1 env ASSAY_NCCL_DOUBLE={} assay link --host-name n{} --device cuda --via nccl "
        "--sizes 70001 --iters 1 --warmup 0 --json -",
        roles[rank], rank);
  }
  const Finished run =
      shell(fmt::format("ASAN_OPTIONS=detect_leaks=0 ASSAY_PLUGIN_PATH=$TESTING/stand-in "
                        "ASSAY_STAND_IN_GPUS={} mpiexec.hydra {}",
                        gpus, join(ranks, " : ")));
  return {run, report_from(run.out)};
}

const Result& across_hosts(const Report& report, const std::string& op) {
  for (const Result& result : report.results) {
    if (result.device == "nccl" && text_in(result.params, "op") == op) return result;
  }
  throw std::runtime_error("there is no " + op);
}

TEST(Nccl, AllThreeCollectivesAreVerifiedAndHaveTheUsualBusRates) {
  const Measured run = on_hosts({"healthy", "healthy"}, 2);
  EXPECT_EQ(run.code, 0) << run.err;
  EXPECT_THAT(codes(run.report), Not(Contains("socket-fallback")));
  for (const auto& [op, factor] :
       {std::pair{"all-reduce", 1.5}, {"all-gather", 0.75}, {"all-to-all", 0.75}}) {
    const Result& result = across_hosts(run.report, op);
    ASSERT_TRUE(result.verified) << op;
    EXPECT_EQ(result.kernel, "IB");
    EXPECT_DOUBLE_EQ(*metric_of(result, Metric::kBusRate), factor * result.rate->value);
  }
}

TEST(Nccl, SocketsAreReportedAndABlockInTheWrongPlaceFails) {
  const Measured run = on_hosts({"sockets", "misplaced"});
  EXPECT_THAT(codes(run.report), Contains("socket-fallback"));
  EXPECT_TRUE(across_hosts(run.report, "all-gather").verified);
  EXPECT_EQ(across_hosts(run.report, "all-to-all").cause, Cause::kWrongResult);
  EXPECT_EQ(finding(run.report, "wrong-result").host, "") << "either of two hosts can be the cause";
}

TEST(Nccl, PairsFindTheHostThatCorruptsACollective) {
  const Measured run = on_hosts({"healthy", "healthy", "corrupt"});
  EXPECT_EQ(run.code, 1);
  EXPECT_EQ(finding(run.report, "wrong-result").host, "n2");
  EXPECT_EQ(std::ranges::count(codes(run.report), "wrong-result"), 1);
}

TEST(Nccl, ErrorsGiveTheirCause) {
  const Measured missing = on_hosts({"healthy", "no-nccl"});
  EXPECT_EQ(missing.code, 3);
  EXPECT_EQ(finding(missing.report, "not-measured").host, "n1");
  EXPECT_THAT(finding(on_hosts({"network-error", "network-error"}).report, "link-stalled").evidence,
              HasSubstr("Got completion with error 12"));
}

}  // namespace
}  // namespace assay::testing
