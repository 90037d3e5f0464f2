#include "device.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <string>
#include <utility>

#include "../common.hpp"
#include "bytes.hpp"
#include "requests.hpp"
#include "staging.hpp"

namespace assay::pytorch {
namespace {

/// They are started anew for each block, and more would take longer to start than to work.
constexpr std::uint32_t kMostStagingThreads = 16;

using Outcomes = std::deque<assay_outcome>;

class Job : public sdk::Job {
 public:
  Job(Python& python, const Target& target, const assay_work& work, Outcomes& outcomes)
      : python_(python),
        work_(work),
        layout_(layout_for(work, target)),
        calls_(calls_for(work, target)),
        outcomes_(outcomes) {
    if (work.op == ASSAY_OP_GEMM) python.call(prepare_product_request(work, layout_));
    if (layout_.scratch_bytes != 0)
      scratch_.emplace(python, ASSAY_PLACE_DEVICE, layout_.scratch_bytes);
  }

  [[nodiscard]] std::string kernel() const override { return calls_; }

  void run(const assay_matrix* operands, std::uint64_t iterations,
           std::uint64_t /*turn*/) override {
    const assay_matrix scratch{.buffer = scratch_ ? &*scratch_ : nullptr};
    const Fields reply = python_.call(run_request(work_, layout_, operands, scratch, iterations));
    outcomes_.push_back({.seconds = std::stod(reply.at(0)),
                         .sum = std::stod(reply.at(1)),
                         .checksum = std::stoull(reply.at(2))});
  }

 private:
  Python& python_;
  assay_work work_;
  assay_layout layout_;
  const char* calls_;
  Outcomes& outcomes_;
  std::optional<Bytes> scratch_;
};

class Device : public sdk::Device {
 public:
  Device(std::shared_ptr<Python> python, Target target, Staging staging)
      : python_(std::move(python)), target_(std::move(target)), staging_(staging) {}

  sdk::Capacity capacity() override {
    const Fields free = python_->call({"free_bytes"});
    return {free.empty() ? UINT64_MAX : std::stoull(free[0])};
  }

  void* allocate(assay_place place, std::uint64_t bytes) override {
    plugins::require_known(place <= ASSAY_PLACE_PAGEABLE, "kind of memory");
    return new Bytes(*python_, place, bytes);
  }

  void deallocate(assay_place /*place*/, void* buffer) noexcept override {
    delete static_cast<Bytes*>(buffer);
  }

  void read(const assay_matrix& matrix, std::uint64_t offset, std::uint64_t bytes,
            void* to) override {
    bytes_of(matrix).read(offset, bytes, to);
  }

  void write(const assay_matrix& matrix, std::uint64_t offset, std::uint64_t bytes,
             const void* from) override {
    bytes_of(matrix).write(offset, bytes, from);
  }

  void generate(const assay_matrix& matrix, const assay_pattern& pattern) override {
    plugins::require_known(matrix, pattern);
    generate_staged(matrix, pattern, staging_);
  }

  std::uint64_t project(const assay_matrix& matrix, const std::uint64_t* weights,
                        std::uint64_t* sums) override {
    plugins::require_known(matrix);
    return project_staged(matrix, weights, sums, staging_);
  }

  void audit(const assay_audit& audit) override {
    plugins::require_known(audit);
    outcomes_.push_back(audit_staged(audit, staging_));
  }

  assay_layout layout(const assay_work& work) override { return layout_for(work, target_); }

  std::unique_ptr<sdk::Job> prepare(const assay_work& work,
                                    const assay_matrix* /*operands*/) override {
    return std::make_unique<Job>(*python_, target_, work, outcomes_);
  }

  assay_outcome collect() override {
    if (outcomes_.empty()) throw sdk::Failure(ASSAY_ERROR, "nothing is waiting to be collected");
    const assay_outcome oldest = outcomes_.front();
    outcomes_.pop_front();
    return oldest;
  }

 private:
  std::shared_ptr<Python> python_;
  Target target_;
  Staging staging_;
  Outcomes outcomes_;
};

}  // namespace

std::unique_ptr<sdk::Device> open_device(std::shared_ptr<Python> python, const Target& target,
                                         std::uint32_t threads, std::uint64_t block_bytes) {
  python->call({"open", target.backend.c_str(), target.index, threads});
  return std::make_unique<Device>(std::move(python), target,
                                  Staging{block_bytes, std::min(threads, kMostStagingThreads)});
}

}  // namespace assay::pytorch
