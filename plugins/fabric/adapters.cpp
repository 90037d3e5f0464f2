#include "adapters.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <rdma/fi_errno.h>

#include <algorithm>
#include <array>
#include <assay/sdk/backend.hpp>
#include <cstdlib>
#include <memory>

namespace assay::fabric {
namespace {

/// The list is never freed, since endpoints are made from it.
fi_info* reliable_endpoints() {
  // Otherwise two EFA endpoints of one host talk through shared memory, and not the adapter.
  setenv("FI_EFA_ENABLE_SHM_TRANSFER", "0", 1);
  const std::unique_ptr<fi_info, void (*)(fi_info*)> hints(fi_allocinfo(), fi_freeinfo);
  if (!hints) check(-FI_ENOMEM, "fi_allocinfo");
  hints->ep_attr->type = FI_EP_RDM;
  hints->caps = FI_MSG;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  fi_info* list = nullptr;
  const int result = fi_getinfo(FI_VERSION(1, 9), nullptr, nullptr, 0, hints.get(), &list);
  if (result != -FI_ENODATA) check(result, "fi_getinfo");
  return list;
}

/// Empty for an address that is not IP, as EFA's is.
std::string ip_address_of(const fi_info& info) {
  const bool ip = info.addr_format == FI_SOCKADDR || info.addr_format == FI_SOCKADDR_IN ||
                  info.addr_format == FI_SOCKADDR_IN6;
  std::array<char, NI_MAXHOST> text{};
  if (ip && info.src_addr != nullptr) {
    getnameinfo(static_cast<const sockaddr*>(info.src_addr),
                static_cast<socklen_t>(info.src_addrlen), text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
  }
  return text.data();
}

/// IPv4, then IPv6. A link-local address is last: it holds the number of a local interface.
int preference_of(const Adapter& adapter) {
  if (adapter.address.starts_with("fe80:")) return 2;
  return adapter.address.find(':') == std::string::npos ? 0 : 1;
}

std::vector<Adapter> adapters_of(const std::string& provider, fi_info* list) {
  std::vector<Adapter> found;
  for (fi_info* info = list; info != nullptr; info = info->next) {
    const std::string layers = info->fabric_attr->prov_name;
    Adapter adapter{info->domain_attr->name, provider, info->fabric_attr->name,
                    ip_address_of(*info), info};
    // RxD copies each packet, XRC needs a shared receive queue, and efa-direct sends only 8 KiB.
    if ((layers != provider && layers != provider + ";ofi_rxm") || adapter.name.ends_with("-xrc") ||
        adapter.network == "efa-direct")
      continue;
    if (provider == "efa" && adapter.name.ends_with("-rdm"))
      adapter.name.resize(adapter.name.size() - 4);
    const auto same = std::ranges::find(found, adapter.name, &Adapter::name);
    if (same == found.end()) {
      found.push_back(adapter);
    } else if (preference_of(adapter) < preference_of(*same)) {
      *same = adapter;
    }
  }
  std::erase_if(found, [](const Adapter& each) {
    return each.provider == "tcp" && preference_of(each) == 2;
  });
  return found;
}

}  // namespace

void check(long result, const char* call) {
  if (result >= 0) return;
  throw sdk::Failure(result == -FI_ENOMEM ? ASSAY_NO_MEMORY : ASSAY_ERROR,
                     std::string(call) + " failed: " + fi_strerror(static_cast<int>(-result)));
}

const std::vector<Adapter>& adapters() {
  static const std::vector<Adapter> best = [] {
    fi_info* list = reliable_endpoints();
    for (const char* provider : {"efa", "verbs", "tcp"}) {
      if (auto found = adapters_of(provider, list); !found.empty()) return found;
    }
    return std::vector<Adapter>{};
  }();
  return best;
}

}  // namespace assay::fabric
