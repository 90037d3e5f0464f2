// One rank's part in measuring links between hosts or adapters.
#pragma once

#include <functional>
#include <optional>

#include "run/communicator.hpp"
#include "run/serving_worker.hpp"

namespace assay {

/// The rest of the job. The base class is a job of one rank.
class LinkPartners {
 public:
  LinkPartners() = default;
  LinkPartners(const LinkPartners&) = delete;
  LinkPartners& operator=(const LinkPartners&) = delete;
  virtual ~LinkPartners() = default;

  virtual ServingWorker* mpi() { return nullptr; }
  /// Gives the group this rank's addresses, or the news that it cannot take part. Returns those of
  /// members 0 and 1, unless any rank cannot.
  virtual std::optional<GroupOpened> connect(std::optional<GroupOpened> own) { return own; }
  /// Called often. Returns whether the job is being stopped.
  virtual bool poll() = 0;
  /// The report has changed, but not in this many first results.
  virtual void changed(const Report& report, std::size_t kept) = 0;
};

class LinkRunner {
 public:
  /// The report is this rank's own.
  LinkRunner(const Plan& plan, Report& report, LinkPartners& partners, double timeout_seconds);

  /// Lists the host's adapters, and says which transports it cannot use. Returns false if the
  /// messages do not fit into memory.
  bool prepare(const Share& share, int ranks);
  void measure(const LinkStep& step);

 private:
  ServingWorker& worker_for(const LinkStep& step);
  ServingWorker& transport_worker();
  void list_adapters();
  void note_unusable(Transport via, const std::string& reason);
  /// Returns false, and rejects the result, if `body` ends in a failure of the link or its worker.
  bool attempt(const LinkStep& step, Result& result, const std::function<void()>& body);
  void transfer(const LinkStep& step, const Transfer& transfer, Result& result);
  void record(Result result);

  const Plan& plan_;
  LinkTask task_;
  Report& report_;
  LinkPartners& partners_;
  double timeout_seconds_;
  Log log_;
  std::optional<ServingWorker> transport_;
  bool transport_is_spent_ = false;
};

/// Without a launcher, only each adapter's loopback can be measured.
void measure_links_alone(const Plan& plan, const Share& share, const Observer& observer,
                         Report& report);

}  // namespace assay
