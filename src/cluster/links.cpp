#include "cluster/links.hpp"

#include "run/link_runner.hpp"

namespace assay::cluster {
namespace {

class OtherRanks final : public LinkPartners {
 public:
  explicit OtherRanks(Exchange& exchange) : exchange_(exchange) {}

  ServingWorker* mpi() override { return &exchange_.mpi(); }

  std::optional<GroupOpened> connect(std::optional<GroupOpened> own) override {
    return exchange_.barrier({Stage::kConnect, std::move(own)}).value_or(BarrierReleased{}).group;
  }

  bool poll() override {
    exchange_.poll();
    return exchange_.halted();
  }

  // A job may have a thousand rounds, so no result is sent twice.
  void changed(const Report& report, std::size_t kept) override {
    ReportUpdate update{report, kept};
    std::vector<Result>& results = update.report.results;
    results.erase(results.begin(), results.begin() + static_cast<std::ptrdiff_t>(kept));
    exchange_.send(std::move(update));
  }

 private:
  Exchange& exchange_;
};

}  // namespace

void measure_rank_links(Exchange& exchange, const Plan& plan, const Share& share, Report& report) {
  OtherRanks others(exchange);
  LinkRunner runner(plan, report, others, exchange.timeout_seconds());
  if (!runner.prepare(share, exchange.size())) return;
  exchange.send(ReportUpdate{report});
  while (true) {
    const BarrierReleased round =
        exchange.barrier({Stage::kLinks}).value_or(BarrierReleased{false});
    report.complete &= round.all_running;
    if (!round.more_rounds) return;
    if (!round.step) continue;
    exchange.set_in_collective(round.step->via == Transport::kMpi &&
                               round.step->transfers[0].op == LinkOp::kAllReduce);
    runner.measure(*round.step);
    exchange.set_in_collective(false);
  }
}

}  // namespace assay::cluster
