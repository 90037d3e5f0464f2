#include "checks/link/group_driver.hpp"

#include <algorithm>
#include <cstring>

#include "core/clock.hpp"
#include "core/text.hpp"
#include "device/plugin.hpp"
#include "verify/fault_injector.hpp"

namespace assay {
namespace {

/// The header has the first page of each buffer to itself.
constexpr std::uint64_t kDataOffset = 4096;

assay_transfer transfer_of(LinkOp op) {
  switch (op) {
    case LinkOp::kAllReduce: return ASSAY_ALL_REDUCE;
    case LinkOp::kAllGather: return ASSAY_ALL_GATHER;
    case LinkOp::kAllToAll: return ASSAY_ALL_TO_ALL;
    default: return ASSAY_PING_PONG;
  }
}

/// `count` payloads in a row. Each block of each member has its own weight, so none can stand in
/// for another.
template <class WeightOf>
Words payload_blocks(std::uint64_t seed, std::uint32_t count, std::uint64_t block_bytes,
                     const WeightOf& weight_of) {
  Words words;
  words.reserve(count * words_in(block_bytes));
  for (std::uint32_t block = 0; block < count; ++block)
    append(words, payload(seed, weight_of(block), block_bytes));
  return words;
}

Words data_sent(std::uint64_t seed, const Transfer& transfer, std::uint32_t member,
                std::uint32_t size) {
  const std::uint64_t block = transfer.bytes / size;
  switch (transfer.op) {
    case LinkOp::kAllGather: return payload(seed, member + 1, block);
    case LinkOp::kAllToAll:
      return payload_blocks(seed, size, block, [&](auto to) { return member * size + to + 1; });
    default: return payload(seed, member + 1, transfer.bytes);
  }
}

Words data_received(std::uint64_t seed, const Transfer& transfer, std::uint32_t member,
                    std::uint32_t size) {
  const std::uint64_t block = transfer.bytes / size;
  switch (transfer.op) {
    case LinkOp::kAllReduce: return payload(seed, weight_of_all(size), transfer.bytes);
    case LinkOp::kAllGather:
      return payload_blocks(seed, size, block, [](auto from) { return from + 1; });
    case LinkOp::kAllToAll:
      return payload_blocks(seed, size, block, [&](auto from) { return from * size + member + 1; });
    default: return payload(seed, 2 - member, transfer.bytes);
  }
}

std::vector<const char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers(texts.size());
  std::ranges::transform(texts, pointers.begin(), &std::string::c_str);
  return pointers;
}

}  // namespace

GroupDriver::GroupDriver(const assay_transport& transport, const Plan& plan, GroupPlace place,
                         double timeout_seconds, std::function<void()> between_batches)
    : transport_(transport),
      plan_(plan),
      place_(std::move(place)),
      between_batches_(std::move(between_batches)) {
  const std::vector<const char*> places = c_strings(place_.places);
  const assay_group group{place_.size,
                          place_.first,
                          local_count(),
                          places.data(),
                          kDataOffset + 4 * words_in(place_.bytes),
                          timeout_seconds};
  check(transport_.open(&group));
}

GroupOpened GroupDriver::opened() const {
  GroupOpened opened;
  for (std::uint32_t local = 0; local < local_count() && place_.first + local < 2; ++local)
    opened.addresses.emplace_back(transport_.address(local));
  return opened;
}

void GroupDriver::check(assay_status status) const {
  if (status != ASSAY_OK) throw DeviceError(status, transport_.message());
}

void GroupDriver::check_link(assay_status status) const {
  if (status == ASSAY_ERROR) throw BrokenLink(transport_.message());
  check(status);
}

void GroupDriver::load_sources() {
  for (std::uint32_t local = 0; local < local_count(); ++local) {
    Words words = data_sent(plan_.seed, transfer_, place_.first + local, place_.size);
    if (local == 0) inject_fault(words, plan_.inject);
    check(transport_.write_source(local, kDataOffset, words.data(), 4 * words.size()));
    between_batches_();
  }
}

void GroupDriver::poison_targets() const {
  for (std::uint32_t local = 0; local < local_count(); ++local)
    check(transport_.poison_target(local, kDataOffset, transfer_.bytes));
}

void GroupDriver::verify_targets() {
  arrived_.resize(words_in(transfer_.bytes));
  for (std::uint32_t local = 0; local < local_count(); ++local) {
    if (transport_.on_device != 0) {
      expected_.clear();  // a gigabyte for each GPU is too much to keep
      between_batches_();
    }
    Words& expected = expected_[local];
    if (expected.empty())
      expected = data_received(plan_.seed, transfer_, place_.first + local, place_.size);
    check(transport_.read_target(local, kDataOffset, arrived_.data(), transfer_.bytes));
    outcome_.wrong_here |= std::memcmp(arrived_.data(), expected.data(), transfer_.bytes) != 0;
  }
}

GroupDriver::Header GroupDriver::announce(std::uint64_t count) {
  between_batches_();
  if (transport_.on_device == 0) poison_targets();
  Header own{static_cast<std::uint32_t>(count), outcome_.wrong_here ? 1U : 0U};
  (is_initiator() ? own.slow_initiator : own.slow_others) = plan_.inject == Fault::kSlow ? 1 : 0;
  if (local_count() == place_.size) return own;

  const Header none;
  for (std::uint32_t local = 0; local < local_count(); ++local)
    check(transport_.write_source(local, 0, local == 0 ? &own : &none, sizeof own));
  const bool pair = transfer_.op == LinkOp::kPingPong;
  check_link(transport_.run(pair ? ASSAY_PING_PONG : ASSAY_ALL_REDUCE, 0, sizeof own, 1));
  Header got;
  check(transport_.read_target(0, 0, &got, sizeof got));
  const Header& more = pair ? own : none;
  const Header sum{got.count + more.count, got.wrong + more.wrong,
                   got.slow_initiator + more.slow_initiator, got.slow_others + more.slow_others};
  outcome_.wrong_elsewhere = sum.wrong > own.wrong;
  return sum;
}

double GroupDriver::run_batch(const Header& header) {
  // The initiator's own slowness is in the count already.
  const bool slowed = header.slow_others != 0 && header.slow_initiator == 0;
  const std::uint64_t repeats = slowed ? FaultInjector(Fault::kSlow, plan_.seed).repeats() : 1;
  const double start = now_seconds();
  const assay_status status = transport_.run(transfer_of(transfer_.op), kDataOffset,
                                             transfer_.bytes, header.count * repeats);
  const double seconds = now_seconds() - start;
  check_link(status);
  if (transport_.on_device == 0) verify_targets();
  return seconds;
}

Transferred GroupDriver::measure(const Transfer& transfer) {
  if (!transfer.addresses.empty())
    check_link(transport_.join(c_strings(transfer.addresses).data()));
  transfer_ = transfer;
  outcome_ = {};
  expected_.clear();
  load_sources();
  poison_targets();
  // Rank 0 is always an initiator, so it survives to report the fault.
  if (!is_initiator() || local_count() == place_.size)
    FaultInjector(plan_.inject, plan_.seed).interrupt();

  if (is_initiator()) {
    outcome_.samples =
        sample_transfers(plan_, [&](std::uint64_t count) { return run_batch(announce(count)); });
    announce(0);
  } else {
    for (Header header = announce(0); header.count != 0; header = announce(0)) run_batch(header);
  }
  // Reading a GPU's memory takes far longer than a batch, so only the last is verified.
  if (transport_.on_device != 0) {
    verify_targets();
    announce(0);
  }
  if (transfer_of(transfer.op) == ASSAY_PING_PONG) {
    for (double& sample : outcome_.samples) sample /= 2;
  }
  outcome_.route = transport_.route();
  return outcome_;
}

}  // namespace assay
