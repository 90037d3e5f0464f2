#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <memory>
#include <string>

#include "adapters.hpp"
#include "transport.hpp"

namespace assay::fabric {

/// A reliable endpoint on one adapter, with one peer, and at most one send and one receive pending.
class Endpoint {
 public:
  Endpoint(const Adapter& adapter, std::uint64_t buffer_bytes);

  [[nodiscard]] const plugins::HostBuffers& buffers() const { return buffers_; }
  /// In hexadecimal.
  [[nodiscard]] const std::string& address() const { return address_; }
  void connect(const std::string& address);

  // These two return false if the provider needs `progress` first, as it does while it connects.
  /// Without `confirmed`, a short message may still wait in the provider when `sending` is false.
  bool try_send(std::uint64_t offset, std::uint64_t bytes, bool confirmed);
  bool try_receive(std::uint64_t offset, std::uint64_t bytes);
  void progress();
  [[nodiscard]] bool sending() const { return sending_; }
  [[nodiscard]] bool receiving() const { return receiving_; }

 private:
  struct Close {
    void operator()(auto* object) const { fi_close(&object->fid); }
  };
  template <class Object>
  using Owned = std::unique_ptr<Object, Close>;
  template <class Object, class Open>
  static Owned<Object> opened(const char* call, const Open& open);

  void register_buffers();

  // In the order of opening. They are closed in reverse.
  plugins::HostBuffers buffers_;
  fi_context2 send_context_{}, receive_context_{};
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_cq> completions_;
  Owned<fid_av> peers_;
  Owned<fid_mr> region_;
  Owned<fid_ep> endpoint_;
  void* descriptor_ = nullptr;
  std::uint64_t inject_bytes_;
  std::string address_;
  fi_addr_t peer_ = FI_ADDR_UNSPEC;
  bool sending_ = false, receiving_ = false;
};

}  // namespace assay::fabric
