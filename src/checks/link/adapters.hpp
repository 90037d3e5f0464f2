// A host's network adapters, and which of them are joined across hosts.
#pragma once

#include <assay/report.hpp>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "host/files.hpp"

namespace assay::network {

/// The active RDMA ports, and the interfaces that are up. Interfaces with no hardware behind them,
/// such as a container's bridge, count only where there are no others.
std::vector<Adapter> read_adapters(const Path& root);
/// Records which of them libfabric offers.
void add_offered(std::vector<Adapter>& adapters, std::vector<Adapter> offered);

class HostsByName {
 public:
  explicit HostsByName(const Report& report);
  /// An empty host if the report does not describe it.
  [[nodiscard]] const Host& named(std::string_view name) const;
  /// Null if there is none.
  [[nodiscard]] const Adapter* adapter(std::string_view host, std::string_view name) const;

 private:
  std::map<std::string_view, const Host*> hosts_;
};

/// The adapters that have the same place in each host, and talk to each other.
struct Rail {
  std::string name;                                  // of the first host's adapter
  std::map<std::string_view, const Adapter*> ports;  // by host
  bool joins_hosts = true;                           // not if two hosts have the same address on it
};

std::vector<Rail> rails_of(const Report& report);

}  // namespace assay::network
