#include <assay/expectations.hpp>
#include <map>
#include <set>
#include <tuple>

#include "core/statistics.hpp"
#include "diagnose/floors.hpp"

namespace assay {

std::vector<Expectation> expectations_from(const Report& baseline, const std::string& source) {
  using Work = std::tuple<std::string, std::string, std::string, std::uint64_t, std::string>;
  struct Kind {
    std::map<Work, std::vector<double>> rates;
    std::map<std::string, std::set<std::string>> ids_by_host;
  };
  std::map<std::pair<std::string, std::string>, const Device*> devices;
  for (const Device& device : baseline.devices) devices[{device.host, device.id}] = &device;
  std::map<std::string, Kind> kinds;
  for (const Result& result : baseline.results) {
    const auto device = devices.find({result.host, result.device});
    // A link's rate is not one device's.
    const Floor own = floor_from(result);
    if (!result.verified || own.rate <= 0 || device == devices.end() ||
        rate_source_of(result) == RateSource::kErratic || is_about_link(result) ||
        !covers(own, result))
      continue;
    Kind& kind = kinds[device->second->name];
    kind.rates[{own.check, own.op, own.dtype, *own.size, own.shape}].push_back(own.rate);
    kind.ids_by_host[result.host].insert(result.device);
  }
  if (kinds.empty() || baseline.injected) {
    throw PlanError(
        source +
        (baseline.injected ? " is from a run with an injected fault" : " has no verified rate") +
        ", so it cannot be used as a baseline");
  }
  std::vector<Expectation> expectations;
  for (const auto& [name, kind] : kinds) {
    const auto count = static_cast<std::uint32_t>(kind.ids_by_host.begin()->second.size());
    Expectation& expectation =
        expectations.emplace_back(Expectation{source, name, count, {}, true});
    for (const auto& [work, rates] : kind.rates) {
      const auto& [check, op, dtype, size, shape] = work;
      expectation.floors.push_back({check, op, dtype, size, median(rates), shape});
    }
  }
  return expectations;
}

}  // namespace assay
