#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "core/text.hpp"
#include "host/files.hpp"
#include "placement/cpus.hpp"
#include "placement/host_layout.hpp"
#include "placement/share.hpp"
#include "report/text_job.hpp"
#include "report/text_parts.hpp"

namespace assay {
namespace {

/// Up to this many, every rank is shown; beyond, two of each kind of host.
constexpr std::size_t kListedRanks = 32, kSampleRanks = 2, kListedKinds = 3;

using RankList = std::vector<const Rank*>;

struct Kind {
  const Host* host;
  RankList ranks;  // of that host
  std::vector<std::string> names;
};

std::string thread_cpus_text(const Rank& rank) {
  if (rank.threads.empty()) return "";
  CpuList ran;
  for (const Thread& thread : rank.threads) {
    if (thread.ran.size() == 1) ran.push_back(thread.ran[0]);
  }
  if (ran.size() > 4 && ran.size() == rank.threads.size() &&
      std::adjacent_find(ran.begin(), ran.end(), std::greater_equal<>()) == ran.end()) {
    return "; they ran on " + format_cpus(ran) + ", one each in order";
  }
  return "; they ran on " +
         join(texts_of(rank.threads, [](auto& each) { return format_cpus(each.ran); }), " | ");
}

std::string settings_text(const Rank& rank) {
  Texts shown = rank.environment;
  for (const char* name : {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS",
                           "OMP_PROC_BIND", "OMP_PLACES"})
    shown.try_emplace(name, "unset");
  return join(texts_of(shown, [](auto& each) { return each.first + "=" + each.second; }), " ");
}

std::string threads_text(const Rank& rank) {
  const std::string count = std::to_string(rank.threads.size());
  const bool is_one_each = rank.threads_asked == rank.cpus.size();
  return fmt::format("threads: {} requested ({}), {} {}{}", rank.threads_asked.value_or(0),
                     rank.threads_from.value_or(is_one_each ? "one for each CPU" : "the default"),
                     rank.threads.empty() && !rank.program ? "an unknown number" : count,
                     rank.program ? "at work" : "started", thread_cpus_text(rank));
}

std::string binding_text(const Rank& rank) {
  if (rank.program && rank.program->own_binding) return "the command's own";
  if (rank.binding == "environment") return "from the environment";
  if (rank.binding == "ignored") return "none, since this BLAS does not use OpenMP";
  // Earlier releases bound the threads themselves.
  return rank.binding == "default" ? "close on cores (the default)" : "none";
}

std::string program_text(const Program& program) {
  const std::string end =
      program.exit_code ? fmt::format(", and exited with {}", *program.exit_code)
      : program.signal  ? fmt::format(", and ended by signal {}", *program.signal)
                        : "";
  std::string text = "program: it ran for " + format_seconds(program.seconds) + end;
  if (program.busy_seconds == 0) return text;
  text += fmt::format("; for {} those threads got {:.2f} CPUs",
                      format_seconds(program.busy_seconds), program.cpu_over_wall);
  if (program.waiting_over_wall)
    text += fmt::format(", and waited for {:.2f} more", *program.waiting_over_wall);
  return text;
}

std::string rank_text(const Report& report, const Rank& rank, const Host& host) {
  const auto nodes = texts_of(
      rank.numa, [](auto& each) { return "node " + each.first + ": " + format_cpus(each.second); });
  const auto gpus = texts_of(rank.gpus, [](const VisibleGpu& gpu) {
    return gpu.id + (gpu.numa_node ? fmt::format(" on node {}", *gpu.numa_node) : "") +
           (gpu.own ? " (assigned)" : "");
  });
  return wrapped(fmt::format("rank {} of {} on {}, pid {}: {} allowed ({}); NUMA {}{}", rank.rank,
                             rank.program && report.launch ? report.launch->ranks
                                                           : std::ssize(report.ranks),
                             rank.host, rank.pid, counted(rank.cpus.size(), "CPU"),
                             format_cpus(rank.cpus), join(nodes),
                             rank.share.empty() ? "" : "; its share is " + format_cpus(rank.share)),
                 2) +
         wrapped(threads_text(rank), 4) +
         (rank.program ? wrapped(program_text(*rank.program), 4) : "") +
         wrapped(fmt::format("binding: {}; quota: {}; GPUs: {}", binding_text(rank),
                             host.cpu_quota ? fmt::format("{:g} CPUs", *host.cpu_quota) : "none",
                             !gpus.empty()                            ? join(gpus)
                             : rank.program && rank.program->uses_gpu ? "in use"
                                                                      : "none"),
                 4) +
         wrapped(settings_text(rank), 4);
}

/// A line for each NUMA node, and a character for each core.
std::string core_map(const Kind& kind) {
  constexpr std::string_view kMarks = "0123456789abcdefghijklmnopqrstuvwxyz";
  std::map<int, char> marks;
  for (std::size_t i = 0; i < kind.ranks.size(); ++i) {
    for (const CpuList& core :
         placement::cores_of(*kind.host, placement::reach_of(*kind.ranks[i]))) {
      for (const int cpu : core) marks[cpu] = marks.contains(cpu) ? '*' : kMarks[i % kMarks.size()];
    }
  }
  std::map<int, std::string> lines;
  for (const CpuList& core : kind.host->core_cpus) {
    char mark = '.';
    for (const int cpu : core) {
      const auto found = marks.find(cpu);
      if (found != marks.end()) mark = mark == '.' || mark == found->second ? found->second : '*';
    }
    if (!core.empty()) lines[node_of(*kind.host, core[0]).value_or(0)] += mark;
  }
  std::string text;
  for (const auto& [node, line] : lines)
    text += fmt::format("  cores of node {}: {}\n", node, line);
  return text;
}

std::vector<Kind> kinds_of(const Report& report) {
  std::map<std::string, RankList> ranks;
  for (const Rank& rank : report.ranks) ranks[rank.host].push_back(&rank);
  std::vector<Kind> kinds;
  std::map<std::string, std::size_t> places;
  for (const Host& host : report.hosts) {
    std::string key = fmt::format("{} {} {} {}", host.cpu_model.value_or(""), host.cpus,
                                  host.numa_nodes.size(), host.cpu_quota.value_or(0));
    for (const Rank* rank : ranks[host.name]) {
      key += fmt::format("|{} {} {} {}", format_cpus(rank->cpus),
                         format_cpus(placement::reach_of(*rank)), rank->threads.size(),
                         rank->gpus.size());
    }
    const auto [place, fresh] = places.try_emplace(key, kinds.size());
    if (fresh) kinds.push_back({&host, ranks[host.name]});
    kinds[place->second].names.push_back(host.name);
  }
  std::stable_sort(kinds.begin(), kinds.end(),
                   [](auto& a, auto& b) { return a.names.size() > b.names.size(); });
  return kinds;
}

std::string kind_text(const Report& report, const Kind& kind, bool color) {
  Host folded = *kind.host;
  folded.name = host_list(kind.names);
  std::string text = "\n" + painted(printable(host_summary(folded)), Color::kBold, color) + "\n";
  text +=
      fmt::format("  {}{}", counted(kind.ranks.size(), "rank"),
                  kind.names.size() > 1 ? " on each of " + counted(kind.names.size(), "host") : "");
  if (folded.planned_bytes)
    text += ", with " + format_bytes(static_cast<double>(*folded.planned_bytes)) + " planned";
  text += "\n" + core_map(kind);
  if (!report.placement || report.ranks.size() <= kListedRanks) return text;
  for (std::size_t i = 0; i < std::min(kind.ranks.size(), kSampleRanks); ++i)
    text += rank_text(report, *kind.ranks[i], *kind.host);
  return text;
}

}  // namespace

std::string host_list(const std::vector<std::string>& names) {
  constexpr std::size_t kLongest = 160;
  std::map<std::pair<std::string, std::size_t>, CpuList> numbers;  // by stem and padded width
  for (const std::string& name : names) {
    const std::size_t start = name.find_last_not_of("0123456789") + 1;
    const std::size_t width = name.size() - start;
    if (width == 0 || width > 9) {
      numbers[{name, 0}];
    } else {
      numbers[{name.substr(0, start), width}].push_back(
          static_cast<int>(*leading_number(name.substr(start))));
    }
  }
  std::vector<std::string> parts;
  for (auto& [key, list] : numbers) {
    std::sort(list.begin(), list.end());
    list.erase(std::unique(list.begin(), list.end()), list.end());
    const std::size_t width = key.second;
    const auto ranges = texts_of(split(format_cpus(list), ','), [&](const std::string& range) {
      return join(texts_of(split(range, '-'),
                           [&](auto& end) { return std::string(width - end.size(), '0') + end; }),
                  "-");
    });
    parts.push_back(key.first + (list.size() > 1 ? "[" + join(ranges, ",") + "]" : join(ranges)));
  }
  const std::string text = join(parts, ",");
  return text.size() <= kLongest ? text : text.substr(0, kLongest) + "...";
}

std::string hosts_text(const Report& report, bool color) {
  std::string text;
  std::vector<std::string> rest;
  const std::vector<Kind> kinds = kinds_of(report);
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (i < kListedKinds || report.ranks.size() <= kListedRanks) {
      text += kind_text(report, kinds[i], color);
    } else {
      rest.insert(rest.end(), kinds[i].names.begin(), kinds[i].names.end());
    }
  }
  if (!rest.empty()) text += "\n" + wrapped("Other hosts: " + host_list(rest), 0);
  if (!report.placement || report.hosts.empty()) return text;
  text += "  (each core shows its local rank; * is several ranks, and . is idle)\n\n";
  if (report.ranks.size() > kListedRanks) return text + "Every rank is in the JSON report.\n";
  for (const Rank& rank : report.ranks) {
    for (const Host& host : report.hosts) {
      if (host.name == rank.host) text += rank_text(report, rank, host);
    }
  }
  return text;
}

}  // namespace assay
