#include "checks/link/between_gpus.hpp"

#include <algorithm>
#include <assay/sdk/pcie.hpp>
#include <cstring>
#include <set>

#include "checks/link/gpu_ceilings.hpp"
#include "checks/link/link.hpp"
#include "checks/link/transfers.hpp"
#include "core/clock.hpp"
#include "core/sizes.hpp"
#include "measure/context.hpp"
#include "model/levels.hpp"
#include "modules/gpu_link_table.h"
#include "modules/module.hpp"
#include "verify/evidence.hpp"

namespace assay {
namespace {

constexpr std::uint64_t kGpuLinkBytes = 128 * kMiB;

class GpuLinks {
 public:
  GpuLinks(const Plan& plan, const std::string& host, const std::vector<Target>& peers,
           const GpuLinkEvents& events)
      : plan_(plan),
        host_(host),
        peers_(peers),
        events_(events),
        gpus_(static_cast<std::uint32_t>(peers.size())),
        calls_(*load_module<assay_gpu_link>("link", peers[0].device.backend, "assay_gpu_link_entry",
                                            ASSAY_GPU_LINK_VERSION, "gpu")) {}

  void measure(const std::vector<std::uint64_t>& sizes) {
    std::vector<std::uint32_t> indices(gpus_);
    for (std::uint32_t gpu = 0; gpu < gpus_; ++gpu) indices[gpu] = peers_[gpu].index;
    total_ = sizes.size() * (gpus_ * (gpus_ - 1) + 1);
    check_sensors();
    if (ended_) return;
    const assay_status opened = calls_.open(indices.data(), gpus_, 4 * words_in(sizes.back()));
    // Only a result can name the GPU that gave an error.
    if (opened == ASSAY_DEVICE_FAULT)
      return run_transfer(0, "runtime", {{"op", "set-up"}}, [&](Result&) { check(opened); });
    check(opened);
    for (const std::uint64_t bytes : sizes) {
      for (std::uint32_t from = 0; from < gpus_; ++from) {
        for (std::uint32_t to = 0; to < gpus_; ++to) {
          if (from != to && !ended_) copy(from, to, bytes);
        }
      }
    }
    for (const std::uint64_t bytes : sizes) {
      if (!ended_) all_reduce(4 * words_in(bytes));
    }
    check_sensors();
  }

 private:
  [[nodiscard]] const std::string& id(std::uint32_t gpu) const { return peers_[gpu].device.id; }

  void check(assay_status status) const {
    if (status == ASSAY_OK) return events_.heartbeat(0);
    for (const Target& peer : peers_) {
      if (peer.index == calls_.failed_device()) failed_gpu_ = peer.device.id;
    }
    throw DeviceError(status, calls_.message());
  }

  /// A plug-in has one device open at a time, so sensors are read only before and after the copies.
  void check_sensors() {
    for (std::uint32_t gpu = 0; gpu < gpus_; ++gpu) {
      Result result{"link", host_, 0, id(gpu), "runtime", {{"op", "sensors"}}};
      attempt({&result}, [&] {
        OpenDevice device(peers_[gpu], options_of(plan_, 1), events_.heartbeat);
        const Readings readings = device.sensors();
        pcie_rates_[gpu] = sdk::pcie_bytes_per_second(readings);
        guards_[gpu].check(readings);
      });
      if (result.status != Status::kFail || !failed_.insert(id(gpu)).second) continue;
      events_.began(result, done_, total_);
      events_.finished(result);
      ended_ = true;
    }
  }

  [[nodiscard]] GpuRoute route(std::uint32_t from, std::uint32_t to) const {
    using Kind = GpuRoute::Kind;
    // A GPU that has such links must use them, so they count even if peer access is refused.
    const assay_gpu_route own = calls_.route(from, to);
    if (own.bytes_per_second <= 0)
      return {Kind::kPcie, std::min(pcie_rates_[from], pcie_rates_[to])};
    if (peers_[from].device.backend == "hip") return {Kind::kXgmi, own.bytes_per_second};
    return {own.switched != 0 ? Kind::kNvswitch : Kind::kNvlink, own.bytes_per_second};
  }

  [[nodiscard]] std::vector<std::vector<GpuRoute>> all_routes() const {
    std::vector<std::vector<GpuRoute>> routes(gpus_);
    for (std::uint32_t from = 0; from < gpus_; ++from) {
      for (std::uint32_t to = 0; to < gpus_; ++to) {
        if (from != to) routes[from].push_back(route(from, to));
      }
      events_.heartbeat(0);
    }
    return routes;
  }

  void load(std::uint32_t gpu, std::uint64_t bytes, bool with_fault) const {
    Words words = payload(plan_.seed, gpu + 1, bytes);
    if (with_fault) inject_fault(words, plan_.inject);
    check(calls_.load(gpu, words.data(), bytes));
  }

  void require_arrived(std::uint32_t gpu, const Words& expected, std::uint64_t bytes) const {
    Words arrived(expected.size());
    check(calls_.read(gpu, arrived.data(), bytes));
    if (std::memcmp(arrived.data(), expected.data(), bytes) != 0) {
      throw WrongResult(id(gpu) + " received wrong data");
    }
  }

  std::vector<double> sample(const std::function<assay_status(std::uint64_t)>& move) const {
    FaultInjector(plan_.inject, plan_.seed).interrupt();
    return sample_transfers(plan_, [&](std::uint64_t count) {
      const double start = now_seconds();
      const assay_status status = move(count);
      const double seconds = now_seconds() - start;
      check(status);
      return seconds;
    });
  }

  void run_transfer(std::uint32_t gpu, const char* engine, Values params,
                    const std::function<void(Result&)>& body) {
    Result result{"link", host_, 0, id(gpu), engine, std::move(params)};
    events_.began(result, done_, total_);
    attempt({&result}, [&] { body(result); });
    // Every later case with that GPU would fail too, and blame its partner.
    if (must_stop_load(result)) {
      result.device = failed_gpu_;
      if (result.status == Status::kFail) failed_.insert(failed_gpu_);
      ended_ = true;
    }
    events_.finished(result);
    ++done_;
  }

  void copy(std::uint32_t from, std::uint32_t to, std::uint64_t bytes) {
    const Values params{
        {"op", "peer-copy"}, {"from_device", id(from)}, {"to_device", id(to)}, {"bytes", bytes}};
    run_transfer(from, "runtime", params, [&](Result& result) {
      result.kernel = calls_.direct(from, to) != 0 ? "direct" : "through the host";
      load(from, bytes, true);
      load(to, bytes, false);
      const auto samples = sample([&](auto count) { return calls_.copy(from, to, bytes, count); });
      require_arrived(to, payload(plan_.seed, from + 1, bytes), bytes);
      result.ceiling = peer_copy_ceiling(route(from, to), bytes);
      accept_transfers(result, samples);
    });
  }

  void all_reduce(std::uint64_t bytes) {
    const Values params{{"op", "all-reduce"}, {"gpus", std::uint64_t{gpus_}}, {"bytes", bytes}};
    run_transfer(0, peers_[0].device.backend == "hip" ? "rccl" : "nccl", params,
                 [&](Result& result) {
                   for (std::uint32_t gpu = 0; gpu < gpus_; ++gpu) load(gpu, bytes, gpu == 0);
                   const auto samples =
                       sample([&](auto count) { return calls_.all_reduce(bytes / 4, count); });
                   const Words sum = payload(plan_.seed, weight_of_all(gpus_), bytes);
                   for (std::uint32_t gpu = 0; gpu < gpus_; ++gpu) require_arrived(gpu, sum, bytes);
                   result.ceiling = all_reduce_ceiling(all_routes(), bytes);
                   accept_transfers(result, samples, gpus_);
                 });
  }

  const Plan& plan_;
  const std::string& host_;
  const std::vector<Target>& peers_;
  const GpuLinkEvents& events_;
  std::uint32_t gpus_;
  const assay_gpu_link& calls_;
  std::vector<SensorGuard> guards_{gpus_, SensorGuard(true, max_celsius_of(plan_))};
  std::vector<double> pcie_rates_ = std::vector<double>(gpus_);
  mutable std::string failed_gpu_;  // of the last error
  std::set<std::string> failed_;
  bool ended_ = false;
  std::size_t done_ = 0, total_ = 0;
};

}  // namespace

void measure_gpu_links(const Plan& plan, const std::string& host, const std::vector<Target>& peers,
                       const GpuLinkEvents& events) {
  GpuLinks(plan, host, peers, events).measure(sizes_of(links_of(plan).value(), kGpuLinkBytes));
}

}  // namespace assay
