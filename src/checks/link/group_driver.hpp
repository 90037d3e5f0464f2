// Times and verifies transfers over any transport, in a worker.
#pragma once

#include <map>

#include "checks/link/steps.hpp"
#include "checks/link/transfers.hpp"
#include "modules/transport_table.h"

namespace assay {

/// The data did not get through, and neither end is known to be the cause.
struct BrokenLink : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Any other error of the transport is thrown as a DeviceError.
class GroupDriver {
 public:
  /// `between_batches` is called often, and never while a transfer is timed.
  GroupDriver(const assay_transport& transport, const Plan& plan, GroupPlace place,
              double timeout_seconds, std::function<void()> between_batches);

  [[nodiscard]] GroupOpened opened() const;
  Transferred measure(const Transfer& transfer);

 private:
  /// Each process sends one before a batch, and gets the sum of all.
  struct Header {
    std::uint32_t count = 0;  // of the batch's transfers, from the initiator; 0 ends the case
    std::uint32_t wrong = 0;
    std::uint32_t slow_initiator = 0, slow_others = 0;  // by --inject
  };

  void check(assay_status status) const;
  void check_link(assay_status status) const;
  [[nodiscard]] bool is_initiator() const { return place_.first == 0; }
  [[nodiscard]] std::uint32_t local_count() const {
    return static_cast<std::uint32_t>(place_.places.size());
  }
  void load_sources();
  void poison_targets() const;
  void verify_targets();
  Header announce(std::uint64_t count);
  /// Returns its seconds.
  double run_batch(const Header& header);

  const assay_transport& transport_;
  const Plan& plan_;
  GroupPlace place_;
  std::function<void()> between_batches_;
  // Of the current case:
  Transfer transfer_;
  Transferred outcome_;
  std::map<std::uint32_t, Words> expected_;  // by member
  Words arrived_;
};

}  // namespace assay
