// The adapters that libfabric offers, each once.
#pragma once

#include <rdma/fabric.h>

#include <string>
#include <vector>

namespace assay::fabric {

struct Adapter {
  std::string name, provider, network, address;
  fi_info* info;
};

/// Those of the best provider that has any: efa, verbs or tcp. FI_PROVIDER narrows the choice.
const std::vector<Adapter>& adapters();

/// Throws for a negative result of libfabric's.
void check(long result, const char* call);

}  // namespace assay::fabric
