// The plug-in's calls on one device, with exceptions for statuses and a heartbeat before each.
#pragma once

#include <assay/sdk/backend.hpp>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "device/plugin.hpp"
#include "device/sensor_guard.hpp"

namespace assay {

/// Tells the watchdog that the worker is alive, and how long its next step may take.
using Heartbeat = std::function<void(double busy_seconds)>;

/// More time than any healthy device needs to read or write that many bytes.
constexpr double ample_seconds(double bytes) { return bytes / 2e8; }

/// A part of a matrix, cut off at its edges. A plug-in may be given it only if it starts at a
/// multiple of 256 bytes.
assay_matrix block_of(assay_matrix matrix, std::uint64_t top, std::uint64_t left,
                      std::uint64_t rows, std::uint64_t cols);

struct Projection {
  std::vector<std::uint64_t> sums;
  std::uint64_t inexact = 0;
};

class OpenDevice {
 public:
  OpenDevice(const Target& target, const assay_options& options, Heartbeat heartbeat);
  OpenDevice(const OpenDevice&) = delete;
  OpenDevice& operator=(const OpenDevice&) = delete;
  ~OpenDevice();

  [[nodiscard]] const Target& target() const { return target_; }
  /// A heartbeat that allows for this much work on top of what is queued.
  void expect(double seconds) const;

  /// `hook` is called before the plug-in is given work for an engine. It may throw DeviceError.
  void before_each_engine(std::function<void(const std::string&)> hook) {
    engine_hook_ = std::move(hook);
  }

  /// Closes the device, calls `between`, and opens it again. No operand or job may be left.
  void reopen(const assay_options& options, const std::function<void()>& between);

  Readings sensors();
  sdk::Capacity capacity();
  assay_layout layout(const assay_work& work);

  /// The bits of one scalar.
  std::uint64_t read(const assay_matrix& matrix, std::uint64_t row, std::uint64_t col);
  /// Copies a matrix's bytes, from its first scalar to its last, and describes the copy.
  assay_matrix read(const assay_matrix& matrix, std::vector<std::uint64_t>& memory);
  void write(const assay_matrix& matrix, std::uint64_t row, std::uint64_t col, std::uint64_t bits);
  void generate(const assay_matrix& matrix, const assay_pattern& pattern);
  void fill(const assay_matrix& matrix, std::uint64_t bits);
  void poison(const assay_matrix& matrix);
  Projection project(const assay_matrix& matrix, const std::vector<std::uint64_t>& weights);
  /// ASSAY_REAL_WEIGHTS weights for each column give as many sums for each row.
  std::vector<double> project_real(const assay_matrix& matrix, const std::vector<double>& weights);
  /// The host's NUMA node that holds a scalar, if the back end can tell.
  std::optional<int> numa_node(const assay_matrix& matrix, std::uint64_t row, std::uint64_t col);

  void queue(const assay_audit& audit);
  assay_outcome collect();
  /// Queues and collects; nothing else may be queued.
  assay_outcome audit(const assay_audit& audit);
  /// Throws away whatever is queued, so that work after a failure starts clean.
  void drain() noexcept;

 private:
  friend class Job;
  friend class Operand;

  void announce_engine(const assay_work& work) const {
    if (engine_hook_ && work.engine != nullptr) engine_hook_(work.engine);
  }

  void project_real_here(const assay_matrix& matrix, const double* weights, double* sums);

  [[nodiscard]] const PluginAbi& abi() const { return plugin_.abi(); }

  /// Sends a heartbeat that allows `seconds`, makes the call and checks its status.
  template <class Call, class... Arguments>
  void call(double seconds, Call assay_plugin::*member, Arguments&&... arguments) {
    expect(seconds);
    plugin_.check((plugin_.calls().*member)(arguments...));
  }

  Target target_;
  Plugin plugin_;
  Heartbeat heartbeat_;
  std::function<void(const std::string&)> engine_hook_;
  assay_device* handle_ = nullptr;
  unsigned threads_ = 1;
  std::deque<double> queued_seconds_;
};

}  // namespace assay
