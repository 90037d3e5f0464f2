#include "checks/link/ends.hpp"

#include <fmt/format.h>

#include "checks/link/link.hpp"
#include "model/parts.hpp"
#include "model/result.hpp"

namespace assay {
namespace network {

std::optional<EndPair> ends_of(const Report& report, const Result& result) {
  const Values& params = result.params;
  if (params.contains("to_device")) {
    return EndPair{{.host = result.host, .gpu = text_in(params, "from_device")},
                   {.host = result.host, .gpu = text_in(params, "to_device")}};
  }
  if (params.contains("adapter")) {
    const End own{result.host, result.rank, text_in(params, "adapter")};
    return EndPair{own, own};
  }
  if (!params.contains("to_rank")) return std::nullopt;
  const auto end = [&](const std::string& side) {
    const int rank = rank_in(params, side + "_rank");
    return End{host_of(report, rank), rank, text_in(params, side + "_adapter")};
  };
  return EndPair{end("from"), end("to")};
}

std::string end_text(const Report& report, const End& end) {
  if (!end.gpu.empty()) return end.gpu;
  const bool by_rank = report.hosts.size() == 1 && report.ranks.size() > 1;
  return title_from({end.host, by_rank ? fmt::format("rank {}", end.rank) : "", end.adapter});
}

std::string link_text(const Report& report, const Result& result) {
  const auto ends = ends_of(report, result);
  if (!ends) return title_of(result);
  const std::string from = end_text(report, ends->first);
  if (ends->first == ends->second) return title_of(result) + " on " + from;
  return fmt::format("{} between {} and {}", title_of(result), from,
                     end_text(report, ends->second));
}

}  // namespace network

Part link_part(const Report& report, const Result& result) {
  const auto ends = network::ends_of(report, result);
  if (!ends) return {PartKind::kLink, text_in(result.params, "op")};
  return {PartKind::kLink, network::end_text(report, ends->first) + " -> " +
                               network::end_text(report, ends->second)};
}

}  // namespace assay
