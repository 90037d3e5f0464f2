#include "checks/link/adapters.hpp"

#include <algorithm>
#include <set>

#include "health/scan.hpp"
#include "health/sysfs.hpp"

namespace assay::network {
namespace {

Adapter adapter_at(const Path& folder, bool rdma, std::optional<std::uint64_t> bits_per_second) {
  Adapter adapter{folder.filename(), rdma};
  if (bits_per_second > 0U) adapter.bits_per_second = static_cast<double>(*bits_per_second);
  std::error_code ignored;
  const std::string device = std::filesystem::canonical(folder / "device", ignored).filename();
  std::string_view address = device;
  adapter.pci_address = health::take_pci_address(address);
  if (const auto node = health::file_number(folder / "device/numa_node"))
    adapter.numa_node = static_cast<int>(*node);
  return adapter;
}

/// A bond or a VLAN has its hardware below it.
bool has_hardware(const Path& interface) {
  return std::ranges::any_of(health::folder_entries(interface), [](const Path& entry) {
    const std::string name = entry.filename();
    return name == "device" || (name.starts_with("lower_") && has_hardware(entry));
  });
}

/// Whether each subnet is one rail. It is not where all ports share one, as on InfiniBand, or where
/// each port or rack has its own.
bool subnets_are_rails(const Report& report) {
  std::set<std::string> subnets;
  std::set<std::string> names;
  for (const Host& host : report.hosts) {
    std::set<std::string> own;
    for (const Adapter& adapter : host.adapters) {
      if (!adapter.provider) continue;
      if (!own.insert(adapter.network.value_or("")).second) return false;
      names.insert(adapter.name);
    }
    subnets.merge(own);
  }
  return subnets.size() <= names.size();
}

}  // namespace

std::vector<Adapter> read_adapters(const Path& root) {
  std::vector<Adapter> adapters;
  for (const Path& folder : health::folder_entries(root / "sys/class/infiniband")) {
    for (const Path& port : health::folder_entries(folder / "ports")) {
      if (health::file_text(port / "state") != "4: ACTIVE") continue;
      adapters.push_back(
          adapter_at(folder, true, health::scaled_number(read_text(port / "rate"), 1e9)));
      break;  // libfabric also takes the first
    }
  }
  std::vector<Path> interfaces = health::folder_entries(root / "sys/class/net");
  std::erase_if(interfaces, [](const Path& each) {
    const auto state = health::file_text(each / "operstate");
    return each.filename() == "lo" || (state != "up" && state != "unknown");
  });
  if (std::ranges::any_of(interfaces, has_hardware))
    std::erase_if(interfaces, [](const Path& each) { return !has_hardware(each); });
  for (const Path& folder : interfaces) {
    const auto megabits = health::file_number(folder / "speed");
    adapters.push_back(adapter_at(folder, false, megabits.value_or(0) * 1'000'000));
  }
  return adapters;
}

void add_offered(std::vector<Adapter>& adapters, std::vector<Adapter> offered) {
  const auto listed = [&](const Adapter& each) {
    return std::ranges::find(adapters, each.name, &Adapter::name);
  };
  const auto is_virtual = [&](const Adapter& each) {
    return each.provider == "tcp" && listed(each) == adapters.end();
  };
  if (!std::ranges::all_of(offered, is_virtual)) std::erase_if(offered, is_virtual);
  if (offered.size() > 1)
    std::erase_if(offered, [](const Adapter& each) { return each.name == "lo"; });
  for (const Adapter& each : offered) {
    if (listed(each) == adapters.end()) adapters.push_back({each.name, each.provider != "tcp"});
    Adapter& adapter = *listed(each);
    adapter.provider = each.provider;
    adapter.network = each.network;
    adapter.address = each.address;
  }
}

HostsByName::HostsByName(const Report& report) {
  for (const Host& host : report.hosts) hosts_.emplace(host.name, &host);
}

const Host& HostsByName::named(std::string_view name) const {
  static const Host unknown;
  const auto found = hosts_.find(name);
  return found == hosts_.end() ? unknown : *found->second;
}

const Adapter* HostsByName::adapter(std::string_view host, std::string_view name) const {
  const std::vector<Adapter>& adapters = named(host).adapters;
  const auto found = std::ranges::find(adapters, name, &Adapter::name);
  return found == adapters.end() ? nullptr : &*found;
}

std::vector<Rail> rails_of(const Report& report) {
  const bool by_subnet = subnets_are_rails(report);
  std::vector<Rail> rails;
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  std::set<std::pair<std::size_t, std::string>> addresses;
  std::set<std::string> names;
  for (const Host& host : report.hosts) {
    for (const Adapter& adapter : host.adapters) {
      if (!adapter.provider) continue;
      const std::string key = by_subnet ? adapter.network.value_or("") : adapter.name;
      const auto [place, added] = places.try_emplace({*adapter.provider, key}, rails.size());
      if (added) rails.push_back({names.insert(adapter.name).second ? adapter.name : key});
      Rail& rail = rails[place->second];
      rail.ports[host.name] = &adapter;
      if (adapter.address)
        rail.joins_hosts &= addresses.emplace(place->second, *adapter.address).second;
    }
  }
  return rails;
}

}  // namespace assay::network
