// `placement` gives a BLAS the threads and binding that the user's variables would.
#include <gmock/gmock.h>

#include "core/text.hpp"
#include "host/topology.hpp"
#include "placement/setup.hpp"
#include "support/process.hpp"

namespace assay::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

std::uint32_t threads_of(const char* library, const char* threading, const Texts& variables) {
  Host host;
  host.core_cpus = {{0, 4}, {1, 5}, {2, 6}, {3, 7}};
  host.libraries = {{library, "1"}, {placement::kBlasThreading, threading}};
  Rank rank{.cpus = {0, 1, 2, 3, 4, 5, 6, 7}};
  placement::describe_threading(rank, {.blas = "named"}, variables, host);
  return placement::threads_to_start(rank);
}

TEST(BlasThreads, EachLibraryReadsItsOwnVariables) {
  const Texts all{{"OMP_NUM_THREADS", "5"},
                  {"OPENBLAS_NUM_THREADS", "2"},
                  {"MKL_NUM_THREADS", "3"},
                  {"BLIS_NUM_THREADS", "6"}};
  EXPECT_EQ(threads_of("OpenBLAS", "pthreads", all), 2U);
  EXPECT_EQ(threads_of("OpenBLAS", "OpenMP", all), 5U);
  EXPECT_EQ(threads_of("OpenBLAS", "none", all), 1U);
  EXPECT_EQ(threads_of("MKL", "OpenMP", all), 3U);
  EXPECT_EQ(threads_of("BLIS", "pthreads", all), 6U);
  EXPECT_EQ(threads_of("OpenBLAS", "pthreads", {{"OMP_NUM_THREADS", "48"}}), 8U);
  EXPECT_EQ(threads_of("OpenBLAS", "pthreads", {{"OMP_THREAD_LIMIT", "2"}}), 8U);
  EXPECT_EQ(threads_of("MKL", "OpenMP", {}), 4U);
  EXPECT_EQ(threads_of("BLIS", "OpenMP", {}), 1U);
}

class OnTwoCpus : public ::testing::Test {
 protected:
  void SetUp() override {
    if (Topology().allowed_cpus().size() < 2) GTEST_SKIP() << "this needs two CPUs";
  }
  static Report placed(const std::string& variables, const std::string& options) {
    return measure("unset ${!OMP_@}; " + variables + " assay placement " + options).report;
  }
  static constexpr const char* kOwnThreads = "--n 32 --op matmul --blas $TESTING/pthread-blas.so";
};

TEST_F(OnTwoCpus, ABlasWithItsOwnThreadsIsNotBound) {
  for (const char* binding : {"", "OMP_PROC_BIND=close OMP_PLACES=cores"}) {
    const Report report = placed(std::string("OMP_NUM_THREADS=2 ") + binding, kOwnThreads);
    const Rank& rank = report.ranks.at(0);
    ASSERT_EQ(rank.threads.size(), 2U);
    for (const Thread& thread : rank.threads) EXPECT_EQ(thread.allowed, rank.cpus) << binding;
    EXPECT_THAT(codes(report), Not(Contains("threads-share-cpu")));
    EXPECT_THAT(codes(report), Not(Contains("thread-count-conflict")));
  }
}

TEST_F(OnTwoCpus, ALeftoverVariableIsFollowedAndNamedAndTheRemedyClearsIt) {
  const std::string variables = "export OMP_NUM_THREADS=2 OPENBLAS_NUM_THREADS=1;";
  const Report report = placed(variables, kOwnThreads);
  EXPECT_EQ(report.ranks.at(0).threads.size(), 1U);
  for (const Report& each : {report, placed(variables, "--affinity-only")}) {
    const Finding& conflict = finding(each, "thread-count-conflict");
    EXPECT_EQ(conflict.severity, Severity::kWarn);
    EXPECT_THAT(conflict.evidence, HasSubstr("OPENBLAS_NUM_THREADS=1"));
    EXPECT_THAT(codes(report_from(shell(variables + conflict.command.value()).out)),
                Not(Contains("thread-count-conflict")));
  }
}

TEST_F(OnTwoCpus, AffinityOnlyEndsInAVerdictAndHasARowForEachThread) {
  const std::string command = "assay placement --affinity-only --threads 2";
  EXPECT_THAT(shell(command + " --quiet").out, HasSubstr("(the placement of 2 threads in 1 rank"));
  const std::vector<std::string> lines = split(trim(shell(command + " --csv -").out), '\n');
  ASSERT_EQ(lines.size(), 3U);
  EXPECT_THAT(lines[0], HasSubstr("thread,name,rank_cpus,allowed_cpus,ran_on_cpus"));
  EXPECT_EQ(shell("OMP_PROC_BIND=master OMP_PLACES=threads " + command + " --strict").code, 1);
}

}  // namespace
}  // namespace assay::testing
