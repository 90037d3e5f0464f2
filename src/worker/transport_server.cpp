#include "worker/transport_server.hpp"

#include <algorithm>

#include "checks/link/adapters.hpp"
#include "host/os.hpp"
#include "modules/module.hpp"

namespace assay {
namespace {

/// A dead adapter has several links, and each costs this wait.
constexpr double kFabricWaitSeconds = 5, kSlowestBytesPerSecond = 1e6;

const assay_transport& load_transport(const char* folder, const std::string& name,
                                      const char* build_with) {
  return *load_module<assay_transport>(folder, name, "assay_transport_entry",
                                       ASSAY_TRANSPORT_VERSION, build_with);
}

const assay_transport& transport_named(const std::string& name) {
  return load_transport("transport", name, name == "fabric" ? "fabric" : "gpu");
}

std::vector<Adapter> offered_adapters() {
  const assay_transport& fabric = transport_named("fabric");
  const assay_adapter* each = nullptr;
  if (fabric.adapters(&each) != ASSAY_OK) throw std::runtime_error(fabric.message());
  std::vector<Adapter> offered;
  for (; each->name != nullptr; ++each) {
    offered.push_back({.name = each->name, .provider = each->provider, .network = each->network});
    if (*each->address != '\0') offered.back().address = each->address;
  }
  if (offered.empty()) {
    throw std::runtime_error(
        "libfabric has no adapter of its providers efa, verbs and tcp; see `fi_info`, and check "
        "FI_PROVIDER");
  }
  return offered;
}

AdapterList adapter_list(const AdapterQuery& query) {
  AdapterList list{network::read_adapters("/")};
  try {
    if (query.fabric) network::add_offered(list.adapters, offered_adapters());
  } catch (const std::runtime_error& error) {
    list.no_fabric = error.what();
  }
  return list;
}

}  // namespace

TransportServer::TransportServer(TransportStart start, std::string mpi,
                                 std::function<Request()> next_request,
                                 std::function<void(const Event&)> send)
    : start_(std::move(start)),
      mpi_(std::move(mpi)),
      next_request_(std::move(next_request)),
      send_(std::move(send)) {}

GroupOpened TransportServer::open(const GroupPlace& place) {
  if (!place.cpus.empty()) os::confine_to(place.cpus);
  // Half the timeout, so that the waiting rank sends a heartbeat before it counts as stalled.
  double wait_seconds = start_.timeout_seconds / 2;
  if (mpi_.empty()) {
    wait_seconds = std::min(wait_seconds, kFabricWaitSeconds + static_cast<double>(place.bytes) /
                                                                   kSlowestBytesPerSecond);
  }
  const auto pause = [this] {
    send_(Paused{});
    next_request_();  // which is Go
  };
  return group_
      .emplace(mpi_.empty() ? transport_named(place.module) : load_transport("mpi", mpi_, "mpi"),
               start_.plan, place, wait_seconds, pause)
      .opened();
}

Event TransportServer::answer(const Request& request) try {
  if (const auto* query = std::get_if<AdapterQuery>(&request)) return adapter_list(*query);
  if (const auto* place = std::get_if<GroupPlace>(&request)) return open(*place);
  return group_.value().measure(std::get<Transfer>(request));
} catch (const BrokenLink& error) {
  return WorkerError{error.what(), false, Cause::kWorkerStalled};
} catch (const DeviceError& error) {
  return WorkerError{error.what(), error.status() == ASSAY_UNSUPPORTED, cause_of(error.status())};
} catch (const std::exception& error) {
  return WorkerError{error.what()};
}

void TransportServer::serve() {
  while (true) send_(answer(next_request_()));
}

}  // namespace assay
