#pragma once

#include <functional>
#include <optional>

#include "checks/link/group_driver.hpp"
#include "run/protocol.hpp"

namespace assay {

/// Answers a supervisor's requests about links between hosts or adapters, one at a time.
class TransportServer {
 public:
  /// `mpi` is the module of an MPI worker, and else empty.
  TransportServer(TransportStart start, std::string mpi, std::function<Request()> next_request,
                  std::function<void(const Event&)> send);

  [[noreturn]] void serve();

 private:
  Event answer(const Request& request);
  GroupOpened open(const GroupPlace& place);

  TransportStart start_;
  std::string mpi_;
  std::function<Request()> next_request_;
  std::function<void(const Event&)> send_;
  std::optional<GroupDriver> group_;
};

}  // namespace assay
