#include "endpoint.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>

#include <array>

namespace assay::fabric {
namespace {

/// FI_NAME_MAX is smaller than a sockaddr_storage, and was removed from later releases.
using RawAddress = std::array<unsigned char, 256>;

/// Whether the call was taken.
bool posted(long result, const char* call) {
  if (result == -FI_EAGAIN) return false;
  check(result, call);
  return true;
}

}  // namespace

template <class Object, class Open>
Endpoint::Owned<Object> Endpoint::opened(const char* call, const Open& open) {
  Object* object = nullptr;
  check(open(&object), call);
  return Owned<Object>(object);
}

Endpoint::Endpoint(const Adapter& adapter, std::uint64_t buffer_bytes)
    : buffers_(buffer_bytes), inject_bytes_(adapter.info->tx_attr->inject_size) {
  fi_info* info = adapter.info;
  fi_cq_attr queue{.format = FI_CQ_FORMAT_CONTEXT, .wait_obj = FI_WAIT_NONE};
  fi_av_attr table{.type = FI_AV_TABLE};
  fabric_ = opened<fid_fabric>(
      "fi_fabric", [&](auto made) { return fi_fabric(info->fabric_attr, made, nullptr); });
  domain_ = opened<fid_domain>(
      "fi_domain", [&](auto made) { return fi_domain(fabric_.get(), info, made, nullptr); });
  completions_ = opened<fid_cq>(
      "fi_cq_open", [&](auto made) { return fi_cq_open(domain_.get(), &queue, made, nullptr); });
  peers_ = opened<fid_av>(
      "fi_av_open", [&](auto made) { return fi_av_open(domain_.get(), &table, made, nullptr); });
  if ((info->domain_attr->mr_mode & FI_MR_LOCAL) != 0) register_buffers();
  endpoint_ = opened<fid_ep>(
      "fi_endpoint", [&](auto made) { return fi_endpoint(domain_.get(), info, made, nullptr); });
  check(fi_ep_bind(endpoint_.get(), &peers_->fid, 0), "fi_ep_bind");
  check(fi_ep_bind(endpoint_.get(), &completions_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
  check(fi_enable(endpoint_.get()), "fi_enable");

  RawAddress raw{};
  std::size_t length = raw.size();
  check(fi_getname(&endpoint_->fid, raw.data(), &length), "fi_getname");
  for (std::size_t i = 0; i < length; ++i)
    address_ += {"0123456789abcdef"[raw[i] / 16], "0123456789abcdef"[raw[i] % 16]};
}

void Endpoint::register_buffers() {
  region_ = opened<fid_mr>("fi_mr_reg, which needs a high `ulimit -l`,", [&](auto made) {
    return fi_mr_reg(domain_.get(), buffers_.source(), buffers_.bytes(), FI_SEND | FI_RECV, 0, 0, 0,
                     made, nullptr);
  });
  descriptor_ = fi_mr_desc(region_.get());
}

void Endpoint::connect(const std::string& address) {
  RawAddress raw{};
  for (std::size_t i = 0; i < std::min(raw.size(), address.size() / 2); ++i)
    raw[i] = static_cast<unsigned char>(std::stoi(address.substr(2 * i, 2), nullptr, 16));
  const int inserted = fi_av_insert(peers_.get(), raw.data(), 1, &peer_, 0, nullptr);
  check(inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "fi_av_insert");
}

bool Endpoint::try_send(std::uint64_t offset, std::uint64_t bytes, bool confirmed) {
  const char* from = buffers_.source() + offset;
  if (bytes <= inject_bytes_ && !confirmed)
    return posted(fi_inject(endpoint_.get(), from, bytes, peer_), "fi_inject");
  sending_ =
      posted(fi_send(endpoint_.get(), from, bytes, descriptor_, peer_, &send_context_), "fi_send");
  return sending_;
}

bool Endpoint::try_receive(std::uint64_t offset, std::uint64_t bytes) {
  receiving_ = posted(fi_recv(endpoint_.get(), buffers_.target() + offset, bytes, descriptor_,
                              FI_ADDR_UNSPEC, &receive_context_),
                      "fi_recv");
  return receiving_;
}

void Endpoint::progress() {
  std::array<fi_cq_entry, 2> done{};
  const long count = fi_cq_read(completions_.get(), done.data(), done.size());
  if (count == -FI_EAVAIL) {
    fi_cq_err_entry failed{};
    check(fi_cq_readerr(completions_.get(), &failed, 0), "fi_cq_readerr");
    check(-std::max(std::abs(failed.err), 1), "a transfer");
  }
  if (!posted(count, "fi_cq_read")) return;
  for (long i = 0; i < count; ++i)
    (done[i].op_context == &send_context_ ? sending_ : receiving_) = false;
}

}  // namespace assay::fabric
