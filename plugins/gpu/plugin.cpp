// The plug-in's entry: discovery, and an open device.
#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "../common.hpp"
#include "ceiling.hpp"
#include "checker.hpp"
#include "gemm.hpp"
#include "job.hpp"

namespace assay::gpu {
namespace {

class Device final : public sdk::Device {
 public:
  Device(Card card, const assay_options& options)
      : card_(std::move(card)),
        sensors_(sensors_of(card_)),
        queue_(sensors_),
        checker_(card_, queue_, options.threads) {}
  ~Device() override { queue_.stream().wait_ignoring_errors(); }

  void sensors(const assay_readings& readings) override {
    const Health health = sensors_();
    if (health.lost) throw sdk::Failure(ASSAY_DEVICE_FAULT, kLost);
    for (const auto& [sensor, value] : with_design_link(card_, health.readings)) {
      readings.reading(readings.context, sensor, value);
    }
  }

  sdk::Capacity capacity() override {
    // There the runtime's figure leaves out the page cache, which the kernel would give up.
    if (card_.shares_host_memory) return {};
    // Libraries load their kernels on first use, and graphs and page tables need room too.
    constexpr std::uint64_t kReserveBytes = 512 << 20;
    const std::uint64_t free = free_device_bytes();
    const std::uint64_t usable = free - std::min(kReserveBytes, free / 8);
    return {usable, usable};
  }

  void* allocate(assay_place place, std::uint64_t bytes) override {
    // Asked for nothing, the runtime returns null, which would mean an absent operand.
    bytes = std::max<std::uint64_t>(bytes, 1);
    void* buffer = allocate_bytes(place, bytes);
    if (place != ASSAY_PLACE_DEVICE) return std::memset(buffer, 0, bytes);
    try {
      queue_.complete([&] { queue_.stream().zero(buffer, bytes); });
    } catch (...) {
      free_bytes(place, buffer);
      throw;
    }
    return buffer;
  }

  void deallocate(assay_place place, void* buffer) noexcept override {
    queue_.stream().wait_ignoring_errors();
    free_bytes(place, buffer);
  }

  void read(const assay_matrix& matrix, std::uint64_t offset, std::uint64_t bytes,
            void* to) override {
    copy(matrix.place, to, static_cast<const char*>(matrix.buffer) + offset, bytes);
  }

  void write(const assay_matrix& matrix, std::uint64_t offset, std::uint64_t bytes,
             const void* from) override {
    copy(matrix.place, static_cast<char*>(matrix.buffer) + offset, from, bytes);
  }

  void generate(const assay_matrix& matrix, const assay_pattern& pattern) override {
    checker_.generate(matrix, pattern);
  }

  std::uint64_t project(const assay_matrix& matrix, const std::uint64_t* weights,
                        std::uint64_t* sums) override {
    return checker_.project(matrix, weights, sums);
  }

  void project_real(const assay_matrix& matrix, const double* weights, double* sums) override {
    checker_.project_real(matrix, weights, sums);
  }

  void audit(const assay_audit& audit) override { checker_.audit(audit); }

  assay_layout layout(const assay_work& work) override {
    if (work.op == ASSAY_OP_GEMM) return gemm_layout(card_, work);
    plugins::require_known(work.op <= ASSAY_OP_STAGED, "operation");
    assay_layout layout = sdk::plain_layout(ASSAY_FP32);
    layout.scratch_bytes = kVectorScratchBytes;
    return layout;
  }

  std::unique_ptr<sdk::Job> prepare(const assay_work& work, const assay_matrix* operands) override {
    const JobRequest request{card_, queue_.stream(), work, operands};
    if (work.op == ASSAY_OP_GEMM) return gemm_job(queue_, request);
    JobSpec spec = work.op == ASSAY_OP_PERMUTE ? permute_spec(request) : vector_spec(request);
    if (is_transfer(work, operands)) {
      // Read while the link is active, because some cards reduce the width of an idle link.
      spec.ceiling = [this, host = std::max(operands[0].place, operands[1].place),
                      bytes = 4 * work.n](double /*seconds*/) {
        return transfer_ceiling(card_, with_design_link(card_, sensors_().readings), host, bytes);
      };
    }
    return make_job(queue_, std::move(spec), operands);
  }

  assay_outcome collect() override { return queue_.collect(); }

 private:
  void copy(assay_place place, void* to, const void* from, std::uint64_t bytes) {
    if (place == ASSAY_PLACE_DEVICE) {
      return queue_.complete([&] { queue_.stream().copy(to, from, bytes); });
    }
    queue_.drain();
    std::memcpy(to, from, bytes);
  }

  Card card_;
  Sensors sensors_;
  Queue queue_;
  Checker checker_;
};

/// An engine whose library is missing stays in the list, so that work for it gets the remedy.
std::string report_engines(const assay_inventory& inventory) {
  std::string names;
  for (const Engine& engine : all_engines()) {
    names += (names.empty() ? "" : ",") + std::string(engine.name);
    if (engine.version == nullptr) continue;
    try {
      inventory.library(inventory.context, engine.name, engine.version().c_str());
    } catch (const sdk::Failure& failure) {
      inventory.absent(inventory.context, engine.name, failure.what());
    }
  }
  return names;
}

void report_card(const Card& card, const std::string& engines, const assay_inventory& inventory) {
  assay_device_info info{};
  info.backend = backend_name();
  info.index = card.index;
  info.flags = ASSAY_DEVICE_GPU | ASSAY_DEVICE_TRANSFERS | ASSAY_DEVICE_ASYNCHRONOUS;
  if (card.shares_host_memory) info.flags |= ASSAY_DEVICE_HOST_MEMORY;
  info.name = plugins::or_null(card.name);
  info.uuid = plugins::or_null(card.uuid);
  info.pci_address = plugins::or_null(card.pci_address);
  info.architecture = plugins::or_null(card.architecture);
  info.engines = engines.c_str();
  info.problem = plugins::or_null(card.problem);
  info.memory_bytes = card.memory_bytes;
  info.cache_bytes = card.cache_bytes;
  info.compute_units = card.units;
  info.clock_hertz = card.clock_hertz;
  info.memory_clock_hertz = card.memory_clock_hertz;
  inventory.device(inventory.context, &info);
}

/// One card that does not answer must not hide the others.
Card describe_or_explain(std::uint32_t index) {
  try {
    return describe_card(index);
  } catch (const sdk::Failure& failure) {
    Card card;
    card.index = index;
    card.problem = failure.what();
    return card;
  }
}

struct Backend {
  static void devices(const assay_options& /*options*/, const assay_inventory& inventory) {
    std::uint32_t count = 0;
    try {
      count = count_cards();
    } catch (const sdk::Failure& failure) {
      inventory.absent(inventory.context, backend_name(), failure.what());
    }
    report_cards(inventory);
    if (count == 0) return;
    report_software(inventory);
    const std::string engines = report_engines(inventory);
    for (std::uint32_t index = 0; index < count; ++index) {
      report_card(describe_or_explain(index), engines, inventory);
    }
  }

  static std::unique_ptr<sdk::Device> open(const char* backend, std::uint32_t index,
                                           const assay_options& options) {
    if (std::strcmp(backend, backend_name()) != 0 || index >= count_cards()) {
      throw sdk::Failure(ASSAY_UNAVAILABLE, "there is no device " + std::string(backend) + ":" +
                                                std::to_string(index) + ". See `assay info`.");
    }
    Card card = describe_card(index);
    if (!card.problem.empty()) throw sdk::Failure(ASSAY_UNAVAILABLE, card.problem);
    select_device(index);
    return std::make_unique<Device>(std::move(card), options);
  }
};

}  // namespace
}  // namespace assay::gpu

const assay_plugin* assay_plugin_entry() { return assay::sdk::plugin_table<assay::gpu::Backend>(); }
