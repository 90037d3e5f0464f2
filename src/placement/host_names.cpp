#include "placement/host_names.hpp"

#include <map>
#include <set>

namespace assay {
namespace {

/// Enough that two of 10,000 machines have the same suffix in one job of 20,000.
constexpr std::size_t kSuffixDigits = 10;

/// Clones of one disk share an `id`, and only the boot tells them apart.
using MachineKey = std::pair<std::optional<std::string>, std::optional<std::string>>;
using Machines = std::map<MachineKey, const Host*>;

bool all_differ_in(const Machines& machines, std::optional<std::string> Host::*field) {
  std::set<std::string> values;
  for (const auto& [key, host] : machines) {
    if (host->*field) values.insert(*(host->*field));
  }
  return values.size() == machines.size();
}

/// For machines that have the same name. The names stay the same from job to job if they can.
std::map<MachineKey, std::string> names_of(const Machines& machines) {
  // A scheduler's name that came with a copied environment is right for one machine at most.
  std::map<MachineKey, std::string> names;
  std::set<std::string> hostnames;
  for (const auto& [key, host] : machines)
    hostnames.insert(names[key] = host->hostname.value_or(host->name));
  if (hostnames.size() == machines.size()) return names;
  names.clear();
  const bool by_id = all_differ_in(machines, &Host::id);
  const bool by_boot = all_differ_in(machines, &Host::boot_id);
  for (const auto& [key, host] : machines) {
    const std::string suffix = by_id     ? *host->id
                               : by_boot ? *host->boot_id
                                         : std::to_string(names.size() + 1);
    names[key] = host->name + "-" + suffix.substr(0, kSuffixDigits);
  }
  return names;
}

}  // namespace

std::vector<std::string> distinct_host_names(const std::vector<const Report*>& reports) {
  std::map<std::string, Machines> by_name;
  for (const Report* report : reports) {
    const Host& host = report->hosts.at(0);
    by_name[host.name].try_emplace({host.id, host.boot_id}, &host);
  }
  std::map<std::string, std::map<MachineKey, std::string>> renamed;
  for (const auto& [name, machines] : by_name) {
    if (machines.size() > 1) renamed[name] = names_of(machines);
  }
  std::vector<std::string> names;
  names.reserve(reports.size());
  for (const Report* report : reports) {
    const Host& host = report->hosts[0];
    const auto found = renamed.find(host.name);
    names.push_back(found == renamed.end() ? host.name : found->second.at({host.id, host.boot_id}));
  }
  return names;
}

}  // namespace assay
