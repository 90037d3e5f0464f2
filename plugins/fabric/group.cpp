// libfabric as a transport: a ping-pong between two endpoints. In loopback, both are local.
#include <algorithm>
#include <deque>
#include <vector>

#include "adapters.hpp"
#include "endpoint.hpp"
#include "transport.hpp"

namespace assay::fabric {
namespace {

class Group {
 public:
  static constexpr bool kOnDevice = false;

  explicit Group(const assay_group& group)
      : first_(group.first), timeout_seconds_(group.timeout_seconds) {
    for (std::uint32_t local = 0; local < group.local_count; ++local) {
      const std::string name = group.places[local];
      const auto adapter = std::ranges::find(adapters(), name, &Adapter::name);
      if (adapter == adapters().end())
        throw sdk::Failure(ASSAY_ERROR, "libfabric no longer lists " + name);
      provider_ = adapter->provider;
      endpoints_.emplace_back(*adapter, group.buffer_bytes);
    }
  }

  [[nodiscard]] std::string address(std::uint32_t local) const {
    return endpoints_[local].address();
  }
  void join(const char* const* addresses) {
    for (std::size_t local = 0; local < endpoints_.size(); ++local)
      endpoints_[local].connect(addresses[1 - first_ - local]);
  }
  [[nodiscard]] std::string route() const { return provider_; }
  [[nodiscard]] const plugins::HostBuffers& buffers(std::uint32_t local) const {
    return endpoints_[local].buffers();
  }

  void run(assay_transfer transfer, std::uint64_t offset, std::uint64_t bytes,
           std::uint64_t iterations) {
    if (transfer != ASSAY_PING_PONG) throw sdk::Failure(ASSAY_UNSUPPORTED, "no such fabric test");
    Endpoint* initiator = first_ == 0 ? &endpoints_.front() : nullptr;
    Endpoint* responder = first_ + endpoints_.size() == 2 ? &endpoints_.back() : nullptr;
    const auto expect = [&](Endpoint& to) { await([&] { return to.try_receive(offset, bytes); }); };
    for (Endpoint& each : endpoints_) expect(each);
    for (std::uint64_t left = iterations; left > 0; --left) {
      const auto pass = [&](Endpoint* from, Endpoint* to) {
        if (from != nullptr) {
          await([&] { return !from->sending() && from->try_send(offset, bytes, left == 1); });
        }
        if (to == nullptr) return;
        await([&] { return !to->receiving(); });
        // Before the reply, so that the next message never has to be stored and copied.
        if (left > 1) expect(*to);
      };
      pass(initiator, responder);
      pass(responder, initiator);
    }
    await([&] { return std::ranges::none_of(endpoints_, &Endpoint::sending); });
  }

 private:
  template <class Done>
  void await(const Done& done) {
    if (done()) return;
    plugins::spin_until(timeout_seconds_, [&] {
      for (Endpoint& each : endpoints_) each.progress();
      return done();
    });
  }

  std::uint32_t first_;
  double timeout_seconds_;
  std::string provider_;
  std::deque<Endpoint> endpoints_;
};

using Table = plugins::TransportTable<Group>;

assay_status list_adapters(const assay_adapter** list) {
  static std::vector<assay_adapter> listed;
  return Table::guarded([&] {
    listed.clear();
    for (const Adapter& each : adapters()) {
      listed.push_back(
          {each.name.c_str(), each.provider.c_str(), each.network.c_str(), each.address.c_str()});
    }
    listed.emplace_back();
    *list = listed.data();
  });
}

constexpr assay_transport kTable = Table::make(list_adapters);

}  // namespace
}  // namespace assay::fabric

const assay_transport* assay_transport_entry() { return &assay::fabric::kTable; }
