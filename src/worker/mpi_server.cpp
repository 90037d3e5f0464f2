#include "worker/mpi_server.hpp"

#include <csignal>

#include "worker/mpi_modules.hpp"
#include "worker/transport_server.hpp"

namespace assay {
namespace {

MpiMessages send_and_receive(const assay_mpi& mpi, const MpiMessages& outgoing) {
  // If a message cannot be sent, the receiver notices the silence and reports this rank.
  for (const Envelope& each : outgoing.list)
    mpi.post(each.rank, each.text.data(), each.text.size());
  MpiMessages incoming;
  const char* data = nullptr;
  std::uint64_t bytes = 0;
  for (int from = 0; (from = mpi.poll(&data, &bytes)) >= 0;)
    incoming.list.push_back({from, {data, bytes}});
  return incoming;
}

}  // namespace

void serve_mpi(const MpiStart& start, const std::function<Request()>& next_request,
               const std::function<void(const Event&)>& send) {
  // A scheduler signals every process of a job, and the supervisor needs MPI to stop in order.
  for (const int signal : {SIGTERM, SIGHUP}) std::signal(signal, SIG_IGN);
  const assay_mpi& mpi = load_mpi(start.module);
  MpiStarted started{mpi.library()};
  if (start.init && mpi.start(&started.rank, &started.size) != 0)
    throw std::runtime_error(mpi.message());
  send(started);

  const auto serve_until_transfer = [&] {
    while (true) {
      Request request = next_request();
      if (const auto* outgoing = std::get_if<MpiMessages>(&request)) {
        send(send_and_receive(mpi, *outgoing));
      } else if (const auto* end = std::get_if<MpiEnd>(&request)) {
        end->abort_code ? mpi.abort(*end->abort_code) : mpi.finish();
        send(Paused{true});
      } else {
        return request;
      }
    }
  };
  TransportServer({start.plan, start.timeout_seconds}, mpi_plugin_for(start.module),
                  serve_until_transfer, send)
      .serve();
}

}  // namespace assay
