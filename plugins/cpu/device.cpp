#include "device.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <assay/sdk/host_data.hpp>
#include <chrono>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "affinity.hpp"
#include "clock.hpp"
#include "cycle_probe.hpp"
#include "gemm/engines.hpp"
#include "pages.hpp"
#include "sensors.hpp"
#include "stream/jobs.hpp"
#include "stream/march.hpp"
#include "thread_layout.hpp"

namespace assay::cpu {
namespace {

/// A higher count is a typing error, and would make OpenMP end the process.
constexpr std::uint32_t kMostThreads = 8192;

/// Read once: a check opens the device again for each core.
const Topology& this_machine() {
  static const Topology topology;
  return topology;
}

ThreadLayout thread_layout_for(const assay_options& options) {
  if (options.threads > kMostThreads) {
    throw sdk::Failure(ASSAY_UNAVAILABLE, "--threads " + std::to_string(options.threads) +
                                              " is too many. The maximum is " +
                                              std::to_string(kMostThreads) + ".");
  }
  // Asked first, because hwloc moves the thread over every CPU while it reads the machine.
  const int first_cpu = current_cpu();
  return place_threads(this_machine(), cpus_for_team(), static_cast<int>(options.threads),
                       first_cpu);
}

std::vector<int> cpus_of(const ThreadLayout& layout) {
  std::set<int> cpus;
  for (const ThreadSlot& slot : layout.slots) cpus.insert(slot.cpu);
  return {cpus.begin(), cpus.end()};
}

Pinning pinning_for(const assay_work& work) {
  if (work.op == ASSAY_OP_GEMM && work.engine != nullptr &&
      std::string_view(work.engine) != "native") {
    return Pinning::kLibrary;
  }
  return work.repeatable != 0 ? Pinning::kExact : Pinning::kLoose;
}

/// The types that a CPU's specification covers, in a product long enough to settle the clock.
bool loads_fma_units(const assay_work& work) {
  const bool plain = work.dtype == ASSAY_FP64 || work.dtype == ASSAY_FP32 ||
                     work.dtype == ASSAY_C64 || work.dtype == ASSAY_C128;
  return plain && std::min({work.m, work.n, work.k}) >= 1024;
}

using CycleProbe = std::function<void(double seconds, assay_ceiling& ceiling)>;
using Outcomes = std::deque<assay_outcome>;

/// Work is done by the time that `run` returns, so only its outcome is queued.
class TimedJob : public sdk::Job {
 public:
  /// `result` is where the job leaves its sum or checksum, if it has one.
  TimedJob(std::unique_ptr<sdk::Job> job, const assay_outcome* result, Team& team, Pinning pinning,
           Outcomes& outcomes, CycleProbe probe = {})
      : job_(std::move(job)),
        result_(result),
        team_(team),
        pinning_(pinning),
        outcomes_(outcomes),
        probe_(std::move(probe)) {}

  [[nodiscard]] std::string kernel() const override { return job_->kernel(); }

  void run(const assay_matrix* operands, std::uint64_t iterations, std::uint64_t turn) override {
    team_.set_pinning(pinning_);
    // Wake the threads before the timing, because waking takes longer than small work.
    team_.run([](int) {});
    const double seconds = seconds_taken([&] { job_->run(operands, iterations, turn); });
    outcomes_.push_back(result_ != nullptr ? *result_ : assay_outcome{});
    outcomes_.back().seconds = seconds;
  }

  assay_ceiling ceiling(double seconds) override {
    team_.set_pinning(pinning_);
    assay_ceiling ceiling = job_->ceiling(seconds);
    if (probe_) probe_(seconds / 2, ceiling);
    return ceiling;
  }

  [[nodiscard]] std::int32_t locate(std::uint64_t row, std::uint64_t col) const override {
    return job_->locate(row, col);
  }

 private:
  std::unique_ptr<sdk::Job> job_;
  const assay_outcome* result_;
  Team& team_;
  Pinning pinning_;
  Outcomes& outcomes_;
  CycleProbe probe_;
};

class CpuDevice : public sdk::Device {
 public:
  explicit CpuDevice(const assay_options& options)
      : team_(thread_layout_for(options)),
        context_{&team_, usable_isas(options.isa), options.blas != nullptr ? options.blas : ""},
        sensors_("/", cpus_of(team_.layout())) {
    team_.set_pinning(Pinning::kLoose);
  }

  void sensors(const assay_readings& readings) override {
    const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
    for (const auto& [sensor, value] : sensors_.read(now.count())) {
      readings.reading(readings.context, sensor, value);
    }
  }

  void* allocate(assay_place place, std::uint64_t bytes) override {
    if (place != ASSAY_PLACE_DEVICE) {
      throw sdk::Failure(ASSAY_UNSUPPORTED, "a CPU has no separate device memory for transfers");
    }
    Pages pages(bytes, allocations_++, team_);
    void* buffer = pages.data();
    buffers_.emplace(buffer, std::move(pages));
    return buffer;
  }

  void deallocate(assay_place /*place*/, void* buffer) noexcept override { buffers_.erase(buffer); }

  void read(const assay_matrix& matrix, std::uint64_t offset, std::uint64_t bytes,
            void* to) override {
    std::memcpy(to, static_cast<const char*>(matrix.buffer) + offset, bytes);
  }

  void write(const assay_matrix& matrix, std::uint64_t offset, std::uint64_t bytes,
             const void* from) override {
    std::memcpy(static_cast<char*>(matrix.buffer) + offset, from, bytes);
  }

  void generate(const assay_matrix& matrix, const assay_pattern& pattern) override {
    if (stream::is_march(matrix, pattern)) {
      return stream::march_write(team_, context_.isas, matrix, pattern);
    }
    sdk::generate_on_host(matrix, pattern, team_.parallel_for());
  }

  std::uint64_t project(const assay_matrix& matrix, const std::uint64_t* weights,
                        std::uint64_t* sums) override {
    return sdk::project_on_host(matrix, weights, sums, team_.parallel_for());
  }

  void project_real(const assay_matrix& matrix, const double* weights, double* sums) override {
    sdk::project_real_on_host(matrix, weights, sums, team_.parallel_for());
  }

  void audit(const assay_audit& audit) override {
    const bool march =
        audit.rule == ASSAY_RULE_PATTERN && stream::is_march(audit.subject, audit.pattern);
    outcomes_.push_back(march ? stream::march_verify(team_, context_.isas, audit)
                              : sdk::audit_on_host(audit, team_.parallel_for()));
  }

  [[nodiscard]] std::int32_t numa_node(const assay_matrix& matrix,
                                       std::uint64_t offset) const override {
    return this_machine().numa_node_of(static_cast<const char*>(matrix.buffer) + offset);
  }

  assay_layout layout(const assay_work& work) override {
    if (work.op != ASSAY_OP_GEMM) return stream_layout(work);
    team_.set_pinning(pinning_for(work));
    return gemm_layout(context_, work);
  }

  std::unique_ptr<sdk::Job> prepare(const assay_work& work, const assay_matrix* operands) override {
    const Pinning pinning = pinning_for(work);
    team_.set_pinning(pinning);
    if (work.op == ASSAY_OP_GEMM) {
      const CycleProbe probe = [this, dtype = work.dtype](double seconds, assay_ceiling& ceiling) {
        probe_cycles(team_, context_.isas, dtype, seconds, ceiling);
      };
      return std::make_unique<TimedJob>(prepare_gemm(context_, work, operands), nullptr, team_,
                                        pinning, outcomes_,
                                        loads_fma_units(work) ? probe : nullptr);
    }
    std::unique_ptr<StreamJob> job = prepare_stream(team_, context_.isas, work, operands);
    const assay_outcome* result = &job->result();
    return std::make_unique<TimedJob>(std::move(job), result, team_, pinning, outcomes_);
  }

  assay_outcome collect() override {
    if (outcomes_.empty()) throw sdk::Failure(ASSAY_ERROR, "nothing is queued to collect");
    const assay_outcome outcome = outcomes_.front();
    outcomes_.pop_front();
    return outcome;
  }

 private:
  Team team_;
  GemmContext context_;
  Sensors sensors_;
  std::map<void*, Pages> buffers_;
  std::uint64_t allocations_ = 0;
  Outcomes outcomes_;
};

}  // namespace

void Backend::devices(const assay_options& options, const assay_inventory& inventory) {
  const std::string isas = names_of(usable_isas(options.isa), ",");
  const Topology& topology = this_machine();
  const std::string name = topology.cpu_model();
  const std::string engines = find_gemm_engines(options, inventory);
  const std::size_t allowed = cpus_for_team().size();
  utsname system{};
  uname(&system);

  assay_device_info info{};
  info.backend = "cpu";
  info.flags = ASSAY_DEVICE_HOST_MEMORY;
  info.name = name.c_str();
  info.architecture = system.machine;
  info.engines = engines.c_str();
  info.instruction_sets = isas.c_str();
  info.memory_bytes = topology.memory_bytes();
  info.cache_bytes = last_cache_bytes(topology, thread_layout_for(options));
  info.compute_units = static_cast<std::uint32_t>(
      allowed != 0 ? allowed : hwloc_get_nbobjs_by_type(topology.get(), HWLOC_OBJ_PU));
  inventory.device(inventory.context, &info);
}

std::unique_ptr<sdk::Device> Backend::open(const char* backend, std::uint32_t index,
                                           const assay_options& options) {
  if (std::string_view(backend) != "cpu" || index != 0) {
    throw sdk::Failure(ASSAY_UNAVAILABLE, "there is no device " + std::string(backend) + ":" +
                                              std::to_string(index) +
                                              ". Use \"cpu\", which means all CPUs.");
  }
  return std::make_unique<CpuDevice>(options);
}

}  // namespace assay::cpu
