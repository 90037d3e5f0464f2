// The schedule of `link` and its verdict, on simulated networks.
#include "simulation/links.hpp"

#include <gmock/gmock.h>

#include <assay/expectations.hpp>
#include <bit>
#include <set>

#include "checks/link/adapters.hpp"
#include "checks/link/pairing.hpp"
#include "diagnose/diagnose.hpp"
#include "report/summary.hpp"
#include "support/process.hpp"

namespace assay::testing {
namespace {

using network::Meeting;
using network::Seat;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

const LinkTask kViaFabric{.via = {Transport::kFabric}}, kViaNccl{.via = {Transport::kNccl}};
constexpr Conditions kHealthy{}, kSlow{0.1}, kWrong{.failure = Cause::kWrongResult},
    kDead{.failure = Cause::kWorkerStalled};

/// Each finding as "code host kind", with the id of a port or a GPU.
std::vector<std::string> blamed(const Report& report) {
  return texts_of(report.findings, [](const Finding& each) {
    const bool by_id = each.part->kind == PartKind::kPort || each.part->kind == PartKind::kDevice;
    return title_from({each.code, each.host, name_of(each.part->kind), by_id ? each.part->id : ""});
  });
}

NetworkModel healthy_network() {
  return [](const Meeting&) { return kHealthy; };
}

/// With no adapter, all of the host.
NetworkModel bad_end(int rank, Conditions conditions, const std::string& adapter = "") {
  return [=](const Meeting& meeting) {
    const auto is_it = [&](const Seat& seat) {
      return seat.rank == rank && (adapter.empty() || seat.adapter == adapter);
    };
    return std::ranges::any_of(meeting.seats, is_it) ? conditions : kHealthy;
  };
}

NetworkModel bad_pairs(const std::function<bool(int, int)>& is_bad, Conditions conditions) {
  return [=](const Meeting& meeting) {
    const std::vector<Seat>& seats = meeting.seats;
    return seats.size() == 2 && is_bad(seats[0].rank, seats[1].rank) ? conditions : kHealthy;
  };
}

Report link_run(const Report& cluster, const NetworkModel& model, const LinkTask& task = {}) {
  return simulate_links(cluster, task, model).report;
}

Report gpu_cluster(int hosts) {
  Report report = idle_cluster(hosts, 1);
  for (Rank& rank : report.ranks) {
    for (const char* id : {"cuda:0", "cuda:1"}) {
      report.devices.push_back({rank.host, id, "cuda", "H100", true});
      report.devices.back().rank = rank.rank;
      rank.gpus.push_back({id});
    }
  }
  return report;
}

std::vector<Expectation> link_entries(const std::string& text) {
  const Scratch folder;
  folder.write("e.toml", "[[link]]\n" + text);
  return read_expectations(folder.path() / "e.toml");
}

TEST(Pairing, AllPairsMeetOnceInATournament) {
  for (std::size_t members = 2; members < 20; ++members) {
    std::set<network::Pair> met;
    const auto rounds = network::tournament_rounds(members, 100);
    EXPECT_LE(rounds.size(), members);
    for (const network::Pairs& round : rounds) {
      for (const network::Pair& pair : round) EXPECT_TRUE(met.insert(pair).second);
    }
    EXPECT_EQ(met.size(), members * (members - 1) / 2);
  }
}

TEST(Pairing, TheDefaultHasLogarithmicRoundsAndNoRepeats) {
  for (std::size_t members = 2; members < 300; ++members) {
    std::set<network::Pair> met;
    const auto rounds = network::sparse_rounds(members);
    EXPECT_LE(rounds.size(), std::bit_width(members - 1) + 1);
    for (const network::Pairs& round : rounds) {
      std::set<std::size_t> busy;
      for (const auto& [a, b] : round)
        ASSERT_TRUE(a < b && b < members && busy.insert(a).second && busy.insert(b).second &&
                    met.emplace(a, b).second)
            << members;
    }
  }
}

TEST(LinkBlame, AHealthyClusterPassesAndEveryPairIsJudged) {
  const auto [report, rounds] = simulate_links(idle_cluster(32, 1), {}, healthy_network());
  EXPECT_THAT(blamed(report), IsEmpty());
  EXPECT_EQ(rounds, 6 + 1U);
  for (const Result& result : report.results) {
    if (!result.params.contains("to_rank")) continue;
    EXPECT_EQ(result.ceiling.value().value, kPortBytesPerSecond);
    EXPECT_TRUE(result.expected);
  }
}

TEST(LinkBlame, OneBadHostIsNamedAloneWhereverItIs) {
  for (int hosts = 3; hosts <= 8; ++hosts) {
    const Report cluster = idle_cluster(hosts, 1);
    for (int bad = 0; bad < hosts; ++bad) {
      const std::string host = fmt::format(" n{} host", bad);
      EXPECT_THAT(blamed(link_run(cluster, bad_end(bad, kSlow))), ElementsAre("slow-node" + host));
      const Report wrong = link_run(cluster, bad_end(bad, kWrong));
      EXPECT_THAT(blamed(wrong), ElementsAre("wrong-result" + host));
      EXPECT_THAT(fleet_of(wrong)->bad_hosts, ElementsAre(fmt::format("n{}", bad)));
    }
  }
}

TEST(LinkBlame, OnlyAHostThatIsFarTooSlowFails) {
  EXPECT_EQ(link_run(idle_cluster(5, 1), bad_end(2, kSlow)).verdict, Verdict::kFail);
  const Report half = link_run(idle_cluster(5, 1), bad_end(2, {0.46}));
  EXPECT_THAT(blamed(half), ElementsAre("slow-node n2 host"));
  EXPECT_EQ(half.verdict, Verdict::kWarn);
}

TEST(LinkBlame, SuspectsMeetKnownGoodHosts) {
  EXPECT_THAT(blamed(link_run(idle_cluster(8, 1), bad_end(6, kSlow), {.most_rounds = 1})),
              ElementsAre("slow-node n6 host"));
  // All of n1's first partners are bad.
  const std::set bad{0, 2, 3, 9, 5};
  const Report report =
      link_run(idle_cluster(16, 1),
               bad_pairs([&](int a, int b) { return bad.contains(a) || bad.contains(b); }, kSlow));
  EXPECT_THAT(texts_of(report.findings, [](auto& each) { return each.host; }),
              ::testing::UnorderedElementsAre("n0", "n2", "n3", "n5", "n9"));
}

TEST(LinkBlame, AHostThatWasSlowOnlyAtFirstIsNotNamed) {
  std::set<std::vector<Seat>> seen;
  const auto once = [&](const Meeting& meeting) {
    return seen.insert(meeting.seats).second ? bad_end(3, kSlow)(meeting) : kHealthy;
  };
  EXPECT_THAT(blamed(link_run(idle_cluster(6, 1), once)), IsEmpty());
}

TEST(LinkBlame, ALinkIsSlowerThanItsPeersOnlyIfItsBestSampleIs) {
  Report report = link_run(idle_cluster(4, 1), healthy_network());
  accept_transfers(report.results[0], {2e-5, 2e-5, 2e-5});
  EXPECT_THAT(blamed(diagnose(report)), ElementsAre("slow-link link"));
  accept_transfers(report.results[0], {2e-6, 2e-5, 2e-5});
  EXPECT_THAT(blamed(diagnose(report)), IsEmpty());
}

TEST(LinkBlame, ASingleBadLinkNamesBothEndsAndFailsNeither) {
  for (const auto& [conditions, code] :
       {std::pair{kSlow, "slow-link"}, {kWrong, "wrong-result"}, {kDead, "link-stalled"}}) {
    const Report report = link_run(
        idle_cluster(6, 1), bad_pairs([](int a, int b) { return a == 0 && b == 1; }, conditions));
    ASSERT_THAT(blamed(report), ElementsAre(code + std::string(" link")));
    EXPECT_THAT(report.findings[0].evidence, HasSubstr("between n0 and n1"));
    EXPECT_THAT(fleet_of(report)->bad_hosts, IsEmpty());
  }
}

TEST(LinkBlame, WrongDataOnTwoOfAHostsLinksNamesIt) {
  const auto some = bad_pairs([](int a, int b) { return a == 2 && (b == 3 || b == 6); }, kWrong);
  EXPECT_THAT(blamed(link_run(idle_cluster(8, 1), some)), ElementsAre("wrong-result n2 host"));
}

TEST(LinkBlame, ALinkIsOnlyBlamedIfBothEndsLive) {
  Report report = link_run(idle_cluster(2, 1), healthy_network());
  reject(report.results[0], Status::kFail, Cause::kWorkerStalled, "no reply");
  EXPECT_THAT(codes(diagnose(report)), ElementsAre("link-stalled"));
  report.ranks[1].state = RankState::kStalled;
  EXPECT_THAT(codes(diagnose(report)), ElementsAre("rank-stalled"));
}

TEST(LinkBlame, GroupsPointToASwitchAndToNoHost) {
  const std::vector<std::tuple<int, std::set<int>, std::string>> cases{
      {6, {1, 2, 4}, "(n1, n2, n4)"},
      {8, {0, 2, 4, 6}, "(n0, n2, n4, n6)"},
      {40, {14, 15, 16, 17, 18}, "2 groups are slow: (n14, n15, n16, n17, n18)"}};
  for (const auto& [hosts, leaf, text] : cases) {
    const std::set<int>& inside = leaf;
    const auto crosses = [&](int a, int b) { return inside.contains(a) != inside.contains(b); };
    const Report report = link_run(idle_cluster(hosts, 1), bad_pairs(crosses, kSlow));
    ASSERT_THAT(blamed(report), ElementsAre("slow-uplink link")) << text;
    EXPECT_THAT(report.findings[0].evidence, HasSubstr(text));
  }
}

TEST(LinkBlame, EquallySlowLinksDoNotPassInSilence) {
  Report cluster = idle_cluster(5, 1);
  const auto all_slow = [](const Meeting&) { return Conditions{0.2}; };
  EXPECT_THAT(blamed(link_run(cluster, all_slow)), ElementsAre("below-expected link"));
  for (Host& host : cluster.hosts) host.adapters[0].bits_per_second.reset();
  EXPECT_THAT(blamed(link_run(cluster, all_slow)), ElementsAre("not-judged link"));
}

TEST(LinkBlame, TheGpuThatWrongCopiesHaveInCommonIsNamed) {
  Report report = idle_cluster(1, 0);
  for (const auto& [from, to] : {std::pair{0, 1}, {0, 2}, {1, 0}, {1, 2}, {2, 0}, {2, 1}}) {
    const std::string source = fmt::format("cuda:{}", from);
    if (to == (from + 1) % 3) report.devices.push_back({"n0", source, "cuda", "H100", true});
    Result& copy = report.results.emplace_back(Result{"link", "n0", 0, source, "runtime"});
    copy.params = {{"op", "peer-copy"},
                   {"from_device", source},
                   {"to_device", fmt::format("cuda:{}", to)},
                   {"bytes", 1e8}};
    accept_transfers(copy, {1e-3});
    if (to == 1) reject(copy, Status::kFail, Cause::kWrongResult, "wrong data");
  }
  EXPECT_THAT(blamed(diagnose(report)), ElementsAre("wrong-result n0 device cuda:1"));
}

TEST(Rails, OneBadAdapterOfEightIsNamed) {
  for (const int hosts : {1, 2, 5}) {
    const Report cluster = idle_cluster(hosts, 8);
    EXPECT_THAT(blamed(link_run(cluster, healthy_network(), kViaFabric)), IsEmpty());
    for (const auto& [conditions, code] :
         {std::pair{kSlow, "slow-node"}, {kWrong, "wrong-result"}, {kDead, "link-stalled"}}) {
      const Report report = link_run(cluster, bad_end(0, conditions, "mlx5_6"), kViaFabric);
      ASSERT_THAT(blamed(report), ElementsAre(code + std::string(" n0 port mlx5_6"))) << hosts;
      EXPECT_EQ(report.findings[0].part->pci_address, "0000:6b:00.0");
    }
  }
}

TEST(Rails, AllAdaptersOfAHostHaveTheHostInCommon) {
  EXPECT_THAT(blamed(link_run(idle_cluster(4, 4), bad_end(1, kSlow), kViaFabric)),
              ElementsAre("slow-node n1 host"));
}

TEST(Rails, APortAtHalfRateIsNamedAndASlowerRailIsNot) {
  Report cluster = idle_cluster(5, 4);
  for (Host& host : cluster.hosts) host.adapters[3].bits_per_second = 100e9;
  cluster.hosts[2].adapters[1].bits_per_second = 200e9;
  const auto model = [](const Meeting& meeting) {
    return meeting.rail == "mlx5_3" ? Conditions{0.23} : bad_end(2, {0.46}, "mlx5_1")(meeting);
  };
  EXPECT_THAT(blamed(link_run(cluster, model, kViaFabric)),
              ElementsAre("slow-node n2 port mlx5_1"));
}

TEST(Rails, AMissingAdapterIsReportedAndARailThatJoinsNothingFailsNoHost) {
  Report cluster = idle_cluster(4, 3);
  const auto dead_rail = [](const Meeting& meeting) {
    return meeting.rail == "mlx5_0" && meeting.seats.size() == 2 ? kDead : kHealthy;
  };
  const Report unjoined = link_run(cluster, dead_rail, kViaFabric);
  EXPECT_THAT(blamed(unjoined), ElementsAre("link-stalled link"));
  EXPECT_EQ(unjoined.verdict, Verdict::kWarn);
  cluster.hosts[1].adapters.pop_back();
  EXPECT_THAT(blamed(link_run(cluster, healthy_network(), kViaFabric)),
              ElementsAre("port-count n1 port mlx5_2"));
}

TEST(Rails, SubnetsMatchAdaptersWhoseNamesDiffer) {
  Report report = idle_cluster(2, 0);
  const auto port = [](const char* name, const char* subnet, const char* address) {
    return Adapter{.name = name, .provider = "tcp", .network = subnet, .address = address};
  };
  report.hosts[0].adapters = {port("eth0", "a", "a1"), port("eth1", "b", "b1"),
                              port("usb", "c", "c1")};
  report.hosts[1].adapters = {port("ens4", "b", "b2"), port("ens5", "a", "a2"),
                              port("usb", "c", "c1")};
  const auto rails = network::rails_of(report);
  ASSERT_EQ(rails.size(), 3U);
  EXPECT_EQ(rails[0].ports.at("n1")->name, "ens5");
  EXPECT_TRUE(rails[0].joins_hosts);
  EXPECT_FALSE(rails[2].joins_hosts) << "both have the same address";
}

TEST(Rails, AWorkerRunsOnItsAdaptersNumaNode) {
  const Report cluster = idle_cluster(1, 2);
  const Meeting loopback{Transport::kFabric, {{0, "mlx5_1"}}, {{LinkOp::kLoopback, 8}}};
  EXPECT_THAT(network::Equipment(cluster).steps_of(loopback).at(0).place.cpus, ElementsAre(2, 3));
}

TEST(Adapters, AreReadFromSysfsWithoutDownPortsAndBridges) {
  const Scratch root;
  for (const auto& [file, text] : Texts{{"infiniband/mlx5_0/ports/1/state", "4: ACTIVE\n"},
                                        {"infiniband/mlx5_0/ports/1/rate", "400 Gb/sec (4X NDR)\n"},
                                        {"infiniband/mlx5_0/device/numa_node", "1\n"},
                                        {"infiniband/mlx5_1/ports/1/state", "1: DOWN\n"},
                                        {"net/bond0/operstate", "up\n"},
                                        {"net/bond0/speed", "-1\n"},
                                        {"net/bond0/lower_eth0/device/numa_node", "-1\n"},
                                        {"net/docker0/operstate", "up\n"},
                                        {"net/docker0/speed", "10000\n"}})
    root.write("sys/class/" + file, text);
  const std::vector<Adapter> adapters = network::read_adapters(root.path());
  ASSERT_THAT(texts_of(adapters, [](auto& each) { return each.name; }),
              ElementsAre("mlx5_0", "bond0"));
  EXPECT_EQ(adapters[0].bits_per_second, 400e9);
  EXPECT_EQ(adapters[0].numa_node, 1);
  EXPECT_FALSE(adapters[1].bits_per_second);
}

TEST(Collectives, PairsAreTestedOnlyWhenTheWholeJobIsSlow) {
  const auto healthy = simulate_links(gpu_cluster(8), kViaNccl, healthy_network());
  EXPECT_THAT(blamed(healthy.report), IsEmpty());
  EXPECT_EQ(healthy.rounds, 1U);
  EXPECT_THAT(blamed(link_run(gpu_cluster(8), bad_end(5, kSlow), kViaNccl)),
              ElementsAre("slow-node n5 host"));
  const auto only_together = [](const Meeting& each) {
    return each.seats.size() > 2 ? kSlow : kHealthy;
  };
  EXPECT_THAT(blamed(link_run(gpu_cluster(8), only_together, kViaNccl)),
              ElementsAre("below-expected link"));
}

TEST(Collectives, SocketsBesideAnRdmaPortAreAWarning) {
  const auto sockets = [](const Meeting&) { return Conditions{.route = "Socket"}; };
  Report cluster = gpu_cluster(2);
  EXPECT_EQ(finding(link_run(cluster, sockets, kViaNccl), "socket-fallback").severity,
            Severity::kWarn);
  for (Host& host : cluster.hosts) host.adapters[0].rdma = false;
  EXPECT_EQ(finding(link_run(cluster, sockets, kViaNccl), "socket-fallback").severity,
            Severity::kInfo);
}

TEST(LinkMinimums, TheUsersRateFailsAndACollectivesIsABusRate) {
  Report cluster = gpu_cluster(4);
  cluster.expectations = link_entries("via = 'nccl'\nall-reduce = '45 GB/s'");
  EXPECT_THAT(blamed(link_run(cluster, healthy_network(), kViaNccl)), IsEmpty());
  cluster.expectations = link_entries("via = 'nccl'\nall-gather = '47 GB/s'");
  const Report report = link_run(cluster, healthy_network(), kViaNccl);
  EXPECT_THAT(blamed(report), ElementsAre("below-expected link"));
  EXPECT_EQ(report.verdict, Verdict::kFail);
  cluster.expectations = link_entries("via = 'fabric'\nadapter = 'efa*'\nloopback = '1 GB/s'");
  EXPECT_THAT(blamed(link_run(cluster, healthy_network(), kViaFabric)),
              ElementsAre("missing-result link"));
}

TEST(LinkMinimums, MistakesAreRefused) {
  for (const char* entry :
       {"ping-pong = '1 GB/s'", "via = 'mpi'", "via = 'mpi'\nloopback = '1 GB/s'",
        "via = 'mpi'\nping-pong = '400 Gb/s'", "via = 'mpi'\nping-pong = 5"})
    EXPECT_THROW(link_entries(entry), PlanError) << entry;
}

}  // namespace
}  // namespace assay::testing
