// What a link between hosts or adapters should carry, by the rates of their ports.
#pragma once

#include <assay/report.hpp>
#include <optional>

#include "checks/link/adapters.hpp"

namespace assay::network {

/// Smaller messages mostly measure a latency.
inline constexpr double kBandwidthBytes = 1 << 20;

/// In the unit of the result's own rate.
struct PortLimits {
  std::optional<double> ceiling, minimum;
  const char* why_no_minimum = "";
  bool no_port_rate = false;  // a minimum would apply if it were known
};

class PortCeilings {
 public:
  explicit PortCeilings(const Report& report) : report_(report), hosts_(report) {}

  /// For a result between ranks that has a rate.
  [[nodiscard]] PortLimits limits_of(const Result& result) const;

 private:
  const Report& report_;
  HostsByName hosts_;
};

}  // namespace assay::network
