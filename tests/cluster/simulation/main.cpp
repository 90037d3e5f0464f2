// For bench/cluster.py:
//   simulate_ranks RANKS RANKS_PER_HOST  gathers, judges and prints a job. Standard error gets the
//                                        seconds that went into simulating the other ranks.
//   simulate_ranks links HOSTS           writes the report of a default `assay link`, in which one
//                                        host is slow. Standard error gets the number of rounds.
//   simulate_ranks judge FILE            reads a report, judges it again and prints it.
#include <assay/stored.hpp>
#include <cstdio>
#include <string>

#include "core/text.hpp"
#include "job.hpp"
#include "links.hpp"

namespace assay::testing {
namespace {

std::string link_report(int hosts) {
  Report cluster = idle_cluster(hosts, 1, "pack:2 numa:1 core:32 pu:2");
  const auto [report, rounds] = simulate_links(cluster, {}, [](const network::Meeting& meeting) {
    return Conditions{contains(meeting.seats, network::Seat{5}) ? 0.2 : 0.92};
  });
  std::fprintf(stderr, "%zu\n", rounds);
  return to_json(report);
}

std::string output_for(const std::string& first, const std::string& second) {
  if (first == "links") return link_report(std::stoi(second));
  if (first == "judge") return to_text(cluster::finalize_report(read_report(second)));
  const Report report = badly_bound_job(std::stoi(first), std::stoi(second));
  std::fprintf(stderr, "%f\n", others_seconds);
  return to_text(report);
}

}  // namespace
}  // namespace assay::testing

int main(int argc, char** argv) try {
  if (argc != 3)
    throw std::invalid_argument("give RANKS RANKS_PER_HOST, links HOSTS or judge FILE");
  return std::fputs(assay::testing::output_for(argv[1], argv[2]).c_str(), stdout) < 0 ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "simulate_ranks: %s\n", error.what());
  return 2;
}
