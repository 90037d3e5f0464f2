// A JobSpec describes any kind of work. One Job tunes, replays and times them all.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "card.hpp"
#include "queue.hpp"
#include "rotation.hpp"

namespace assay::gpu {

/// One way to do the work.
struct Variant {
  std::string name;
  /// Queues one iteration.
  std::function<void(const assay_matrix* operands)> enqueue;
};

enum class Replay {
  kNever,
  kWhenShort,  // where launching one by one would time the host, not the GPU
  kAlways
};

struct JobSpec {
  std::vector<Variant> variants;  // the most promising first
  Replay replay = Replay::kWhenShort;
  unsigned exchangeable_operands = 0;  // that a run may replace
  Queue::Work begin;                   // before a run, and not timed
  Queue::Report report;                // after it
  std::shared_ptr<void> scratch;
  std::shared_ptr<Rotation> rotation;  // only in a burn
  /// Gets the time of an iteration. Empty for work that has no ceiling.
  std::function<assay_ceiling(double seconds)> ceiling;
};

/// Times the variants on the operands, and keeps the fastest.
std::unique_ptr<sdk::Job> make_job(Queue& queue, JobSpec spec, const assay_matrix* operands);

/// The work and the device that a JobSpec is built for.
struct JobRequest {
  const Card& card;
  const Stream& stream;
  const assay_work& work;
  const assay_matrix* operands;
};

/// Blocks for a kernel that loops over its items: enough to fill the card, and no idle ones.
std::uint64_t blocks_for(const Card& card, std::uint64_t items);
std::uint64_t resident_blocks(const Card& card);

/// Work on vectors; it allocates at most kVectorScratchBytes.
JobSpec vector_spec(const JobRequest& request);
constexpr std::uint64_t kVectorScratchBytes = 128 << 10;

bool is_transfer(const assay_work& work, const assay_matrix* operands);

JobSpec permute_spec(const JobRequest& request);

}  // namespace assay::gpu
