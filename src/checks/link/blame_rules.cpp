#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "checks/link/adapters.hpp"
#include "checks/link/link.hpp"
#include "checks/link/rules.hpp"
#include "core/text.hpp"
#include "diagnose/rule.hpp"
#include "model/result.hpp"
#include "report/summary.hpp"

namespace assay::network {
namespace {

constexpr std::size_t kMostSingleLinks = 3, kMostGroups = 8, kMostHostsOfGroup = 32;

struct Wording {
  Code of_part, of_groups, of_link;
  const char* symptom;  // completes "its links ..."
  const char *for_part, *for_link;
};

constexpr Wording kWrongWording{
    Code::kWrongResult,
    Code::kWrongResult,
    Code::kWrongResult,
    "carry wrong data",
    "Drain this host. Check its adapter's error counters, and its memory with `assay memtest`.",
    "Either end can be the cause, or the cable or a switch between them. Check the error counters "
    "of both, and test each with other hosts."};
constexpr Wording kNoReplyWording{
    Code::kLinkStalled,
    Code::kLinkStalled,
    Code::kLinkStalled,
    "get no reply",
    "Drain this host. Check its cable, its switch port, its routes and its firewall.",
    "Check the cables, the switch ports, the routes and any firewall between them."};
constexpr Wording kSlowWording{
    Code::kSlowNode,
    Code::kSlowUplink,
    Code::kSlowLink,
    "are slow",
    "Check the cable, and the port's speed and error counters (`ibstat`, `ethtool`).",
    "Check the cables and switch ports between them. Neither end is known to be the cause."};
constexpr const char* kGroupsRemedy =
    "The likely cause is a switch or an uplink between the groups, and no host. Check those, "
    "unless "
    "the network is oversubscribed there by design.";
constexpr const char* kSlowGpuRemedy =
    "Compare with `nvidia-smi topo -m` or `rocm-smi --showtopo`. If that shows a faster link, "
    "reseat the card.";
constexpr const char* kWrongGpuRemedy =
    "Drain the node. Check the GPUs' link errors with `assay health`, and their memory with "
    "`assay memtest`.";

struct Culprit {
  End end;
  Trouble trouble;
  std::size_t links = 0;
  ResultList bad{};
};

class BlameWriter {
 public:
  BlameWriter(const Report& report, const Standings& standings, Findings& findings)
      : report_(report), standings_(standings), hosts_(report), findings_(findings) {}

  void write(const std::vector<TroubledNetwork>& networks) {
    std::map<std::tuple<Trouble, std::string, std::string>, std::vector<Culprit>> by_host;
    // By trouble, engine, a host for its GPUs, and whether the network works at all.
    std::map<std::tuple<Trouble, std::string, std::string, bool>, ResultList> links;
    for (const TroubledNetwork& network : networks) {
      const std::string& engine = network.evidence[0]->engine;
      for (const Culprit& each : culprits_of(network))
        by_host[{each.trouble, engine, each.end.host}].push_back(each);
      const std::string host = network.ends[0].gpu.empty() ? "" : network.ends[0].host;
      const bool works = network.carried_data || network.trouble != Trouble::kNoReply;
      for (const std::size_t edge : network.blame.unexplained)
        links[{network.trouble, engine, host, works}].push_back(network.evidence[edge]);
      if (!network.blame.groups.empty()) add_groups(network);
    }
    for (const auto& [key, culprits] : by_host) add_culprits(culprits);
    for (const auto& [key, bad] : links)
      add_links(std::get<Trouble>(key), bad, std::get<bool>(key));
  }

 private:
  static const Wording& wording_of(Trouble trouble) {
    return trouble == Trouble::kWrongData ? kWrongWording
           : trouble == Trouble::kNoReply ? kNoReplyWording
                                          : kSlowWording;
  }

  static std::vector<Culprit> culprits_of(const TroubledNetwork& network) {
    std::map<std::size_t, Culprit> found;
    for (const std::size_t end : network.blame.culprits)
      found.emplace(end, Culprit{network.ends[end], network.trouble});
    for (std::size_t i = 0; i < network.edges.size(); ++i) {
      const Edge& edge = network.edges[i];
      for (const std::size_t end : std::set{edge.a, edge.b}) {
        const auto culprit = found.find(end);
        if (culprit == found.end()) continue;
        ++culprit->second.links;
        if (edge.bad) culprit->second.bad.push_back(network.evidence[i]);
      }
    }
    std::vector<Culprit> culprits;
    culprits.reserve(found.size());
    for (auto& [end, culprit] : found) culprits.push_back(std::move(culprit));
    return culprits;
  }

  [[nodiscard]] std::string evidence_of(const Result& result) const {
    if (result.rate) return rate_evidence(report_, result, standings_.at(&result)) + ".";
    return fmt::format("{}: {}.", link_text(report_, result), result.reason.value_or(""));
  }

  [[nodiscard]] std::string remedy_of(Trouble trouble, const Result& result,
                                      const char* between_hosts) const {
    if (report_.injected) return kInjectedRemedy;
    if (is_between_ranks(result)) return between_hosts;
    return trouble == Trouble::kWrongData ? kWrongGpuRemedy : kSlowGpuRemedy;
  }

  /// A slow link fails only under the user's minimum.
  [[nodiscard]] Severity severity_of(Trouble trouble, const ResultList& bad) const {
    const auto under_users = [&](const Result* each) {
      return standings_.at(each).entry != nullptr && standings_.at(each).under_minimum;
    };
    return trouble < Trouble::kBandwidth || std::ranges::any_of(bad, under_users) ? Severity::kFail
                                                                                  : Severity::kWarn;
  }

  /// Many boards join some pairs of GPUs better than others by design.
  [[nodiscard]] Severity severity_of_links(Trouble trouble, const ResultList& bad) const {
    const Severity severity = severity_of(trouble, bad);
    const auto is_under = [&](const Result* each) { return standings_.at(each).under_minimum; };
    const bool by_design = severity == Severity::kWarn && !is_between_ranks(*bad[0]) &&
                           std::ranges::none_of(bad, is_under);
    return by_design ? Severity::kInfo : severity;
  }

  [[nodiscard]] Finding culprit_finding(const Culprit& culprit) const {
    const Wording& words = wording_of(culprit.trouble);
    const End& end = culprit.end;
    const Result& first = *culprit.bad[0];
    // TCP's loopback is only the kernel's work, so it is no hard evidence.
    const auto is_far_too_slow = [](const Result* each) {
      return each->expected && each->rate->value < each->expected->value / 2 &&
             metric_of(*each, Metric::kMeasurements) > 1.0 &&
             (each->params.contains("to_rank") || each->ceiling);
    };
    const bool hard =
        culprit.trouble == Trouble::kBandwidth && std::ranges::all_of(culprit.bad, is_far_too_slow);
    Finding finding{
        name_of(words.of_part),
        hard ? Severity::kFail : severity_of(culprit.trouble, culprit.bad),
        end.host,
        std::nullopt,
        fmt::format("{} of the {} links of {} {}: {}", culprit.bad.size(), culprit.links,
                    end_text(report_, end), words.symptom, evidence_of(first)),
        remedy_of(culprit.trouble, first, words.for_part)};
    if (culprit.links == 1) finding.evidence = evidence_of(first);
    if (const Adapter* adapter = hosts_.adapter(end.host, end.adapter))
      finding.part = Part{PartKind::kPort, adapter->name, adapter->pci_address};
    if (end.gpu.empty()) return finding;
    finding.device = end.gpu;
    for (const Device& device : report_.devices) {
      if (device.host == end.host && device.id == end.gpu) finding.rank = device.rank;
    }
    return finding;
  }

  /// They are of one host. If they are all its adapters, they have the host in common.
  void add_culprits(const std::vector<Culprit>& culprits) {
    const End& first = culprits[0].end;
    const auto adapters =
        std::ranges::count_if(hosts_.named(first.host).adapters,
                              [](const Adapter& each) { return each.provider.has_value(); });
    if (first.adapter.empty() || adapters < 2 || std::ssize(culprits) < adapters) {
      for (const Culprit& each : culprits) findings_.push_back(culprit_finding(each));
      return;
    }
    Culprit host{{first.host, first.rank}, culprits[0].trouble};
    for (const Culprit& each : culprits) {
      host.links += each.links;
      append(host.bad, each.bad);
    }
    findings_.push_back(culprit_finding(host));
  }

  void add_groups(const TroubledNetwork& network) {
    ResultList bad;
    for (const std::size_t edge : network.blame.between_groups)
      bad.push_back(network.evidence[edge]);
    const bool gpus = !is_between_ranks(*bad[0]);
    const auto groups = texts_of(network.blame.groups, [&](std::vector<std::size_t> group) {
      std::ranges::stable_sort(group, {}, [&](std::size_t end) { return network.ends[end].rank; });
      const auto names = texts_of(group, [&](std::size_t end) {
        return gpus ? network.ends[end].gpu : network.ends[end].host;
      });
      return "(" + abbreviate_list(names, kMostHostsOfGroup) + ")";
    });
    // One switch may carry several rails.
    const std::string list = abbreviate_list(groups, kMostGroups);
    if (!reported_groups_.emplace(network.trouble, gpus ? bad[0]->host : "", list).second) return;
    const Wording& words = wording_of(network.trouble);
    Finding finding = link_finding(
        report_, *bad[0],
        {.code = name_of(words.of_groups),
         .severity = severity_of_links(network.trouble, bad),
         .evidence =
             fmt::format("The {} links between these {} groups {}: {}. For example, {}", bad.size(),
                         groups.size(), words.symptom, list, evidence_of(*bad[0])),
         .remedy = remedy_of(network.trouble, *bad[0], kGroupsRemedy)});
    finding.part->id = list;
    findings_.push_back(std::move(finding));
  }

  /// A network on which nothing arrives may not be meant to join these hosts. MPI's is.
  [[nodiscard]] Severity severity_of_dead(const Result& result) const {
    if (transport_of(result) == Transport::kMpi) return Severity::kFail;
    const bool others = std::ranges::any_of(report_.results, [&](const Result& each) {
      return each.verified && each.device == result.device && each.params.contains("to_rank");
    });
    return others ? Severity::kWarn : Severity::kError;
  }

  void add_links(Trouble trouble, const ResultList& bad, bool works) {
    const Wording& words = wording_of(trouble);
    const auto add = [&](const ResultList& some, const std::string& evidence) {
      findings_.push_back(link_finding(
          report_, *some[0],
          {.code = name_of(words.of_link),
           .severity = works ? severity_of_links(trouble, some) : severity_of_dead(*some[0]),
           .evidence = evidence + evidence_of(*some[0]),
           .remedy = remedy_of(trouble, *some[0], words.for_link)}));
    };
    if (bad.size() <= kMostSingleLinks) {
      for (const Result* each : bad) add({each}, "");
      return;
    }
    const auto ids = texts_of(bad, [&](auto* each) { return link_part(report_, *each).id; });
    add(bad, fmt::format("{} links with no end in common {}: {}. For example, ", bad.size(),
                         words.symptom, abbreviate_list(ids, kMostGroups)));
  }

  const Report& report_;
  const Standings& standings_;
  HostsByName hosts_;
  Findings& findings_;
  std::set<std::tuple<Trouble, std::string, std::string>> reported_groups_;
};

}  // namespace

void report_troubles(const Report& report, const Standings& standings,
                     const std::vector<TroubledNetwork>& networks, Findings& findings) {
  BlameWriter(report, standings, findings).write(networks);
}

}  // namespace assay::network
