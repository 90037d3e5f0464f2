#pragma once

#include <assay/report.hpp>
#include <functional>
#include <vector>

#include "checks/link/steps.hpp"

namespace assay {

/// The default size for bandwidth between ranks or adapters.
inline constexpr std::uint64_t kHostLinkBytes = 4 << 20;

using Words = std::vector<std::uint32_t>;

constexpr std::uint64_t words_in(std::uint64_t bytes) { return (bytes + 3) / 4; }

/// The data to send. It is linear in `weight`, so the result of an all-reduce can be predicted.
Words payload(std::uint64_t seed, std::uint32_t weight, std::uint64_t bytes);
/// 1 + 2 + ... + members.
constexpr std::uint32_t weight_of_all(std::uint64_t members) {
  return static_cast<std::uint32_t>(members * (members + 1) / 2);
}
/// Injects a fault into the data to send.
void inject_fault(Words& words, std::optional<Fault> fault);

/// The task's sizes in ascending order; by default one for latency and `large` for bandwidth.
std::vector<std::uint64_t> sizes_of(const LinkTask& task, std::uint64_t large);

/// Calls `batch`, which returns the seconds for `count` transfers, until the median is stable.
/// Returns the time per transfer of each sample.
std::vector<double> sample_transfers(const Plan& plan,
                                     const std::function<double(std::uint64_t count)>& batch);

Result blank_link_result(const Rank& rank, const LinkStep& step, const Transfer& transfer);

/// Completes a result whose data arrived intact. `members` is for a collective.
void accept_transfers(Result& result, const std::vector<double>& samples,
                      std::uint64_t members = 0);

/// nccl-tests' bus rate over the plain rate: what each member's link carries for a byte of the
/// message.
double bus_factor(LinkOp op, double members);

/// Adds a result. One of the same work replaces the earlier, unless that is faster or has failed.
/// Returns its place.
std::size_t keep_best_link(std::vector<Result>& results, Result result);

}  // namespace assay
