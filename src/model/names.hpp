// The name of every enumerator, as it is on the command line and in reports.
#pragma once

#include <array>
#include <assay/report.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/dtype.hpp"

namespace assay {

template <class... Text>
constexpr auto in_order(Text... names) {
  return std::array<std::string_view, sizeof...(names)>{names...};
}

constexpr auto names(GemmOp) { return in_order("matmul", "tensordot"); }
constexpr auto names(MemoryOp) {
  return in_order("alloc", "fill", "copy", "read", "triad", "latency", "h2d", "d2h");
}
constexpr auto names(PipelineMode) { return in_order("fused", "reduce", "staged"); }
constexpr auto names(Level) { return in_order("quick", "standard", "long"); }
constexpr auto names(CheckName) {
  return in_order("gemm", "cores", "memory", "pipeline", "burn", "link", "memtest", "health");
}
constexpr auto names(Transport) { return in_order("mpi", "fabric", "nccl"); }
constexpr auto names(Fault) { return in_order("bitflip", "nan", "zero", "stall", "crash", "slow"); }
constexpr auto names(Status) { return in_order("pass", "warn", "fail", "unsupported", "error"); }
constexpr auto names(Verdict) { return in_order("pass", "warn", "fail", "error"); }
constexpr auto names(Severity) { return in_order("info", "warn", "fail", "error"); }
constexpr auto names(CeilingSource) { return in_order("measured", "computed", "table"); }
constexpr auto names(Bound) { return in_order("compute", "memory"); }
constexpr auto names(Phase) { return in_order("prefill", "decode"); }
constexpr auto names(Launcher) {
  return in_order("none", "openmpi", "mpich", "slurm", "intelmpi", "torchrun");
}
constexpr auto names(RankState) { return in_order("running", "finished", "stalled", "lost"); }
constexpr auto names(Cause) {
  return in_order("wrong-result", "worker-died", "worker-stalled", "device-fault", "too-hot",
                  "no-memory", "not-measured", "device-error", "throttled", "ecc-errors",
                  "library-failed", "torch-no-gpu");
}
constexpr auto names(ExpectedSource) { return in_order("user", "baseline", "peers", "device"); }
constexpr auto names(PartKind) {
  return in_order("host", "device", "core", "memory", "port", "link");
}
constexpr auto names(Spread) {
  return in_order("element", "row", "column", "lane", "tile", "bit", "scattered");
}
constexpr auto names(GpuState) {
  return in_order("listed", "unlisted", "hidden", "no-access", "no-driver", "display");
}
constexpr auto names(FaultKind) {
  return in_order("xid", "sxid", "off-bus", "init-failed", "amdgpu-reset", "amdgpu-corrected",
                  "amdgpu-uncorrected", "pcie-corrected", "pcie-uncorrected", "cpu-corrected",
                  "cpu-uncorrected", "memory-corrected", "memory-uncorrected", "adapter",
                  "oom-kill");
}
constexpr auto names(Dtype) {
  std::array<std::string_view, kDtypes.size()> all;
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = kDtypes[i].name;
  return all;
}

template <class Enum>
std::string name_of(Enum value) {
  return std::string(names(Enum{}).at(static_cast<std::size_t>(value)));
}

template <class Enum>
std::string name_of(const Open<Enum>& value) {
  return static_cast<int>(value.value) < 0 ? value.unknown_name : name_of(value.value);
}

template <class Enum>
std::vector<Enum> all_of() {
  std::vector<Enum> values;
  for (std::size_t i = 0; i < names(Enum{}).size(); ++i) values.push_back(static_cast<Enum>(i));
  return values;
}

template <class Enum>
std::optional<Enum> named(std::string_view name) {
  constexpr auto kNames = names(Enum{});
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (kNames[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace assay
