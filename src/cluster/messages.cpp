#include "cluster/messages.hpp"

#include <stdexcept>

#include "reading/decode.hpp"
#include "report/report_fields.hpp"
#include "run/link_fields.hpp"

namespace assay {

ASSAY_FIELDS(Share, host_name, cpus, gpus, neighbours, first_on_host, memory_bytes, refused);
ASSAY_FIELDS(LinkStep, via, place, transfers, params);

}  // namespace assay

namespace assay::cluster {

ASSAY_FIELDS(Heartbeat, host);
ASSAY_FIELDS(ReportUpdate, report, kept, finished);
ASSAY_FIELDS(BarrierReached, stage, group);
ASSAY_FIELDS(BarrierReleased, all_running, share, if_any(more_rounds), step, group);
ASSAY_FIELDS(Halt, signal);
ASSAY_FIELDS(Shutdown, clean);

std::string serialize(const Message& message) { return dumped(encoded(message)); }

Message message_from(const std::string& text) try {
  return decoded<Message>(text);
} catch (const std::exception&) {
  throw std::runtime_error(
      "A message from another rank cannot be read. Run the same version of assay on all nodes.");
}

}  // namespace assay::cluster
