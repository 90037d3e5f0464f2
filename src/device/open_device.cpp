#include "device/open_device.hpp"

#include <algorithm>
#include <assay/sdk/host_data.hpp>
#include <bit>
#include <numeric>
#include <utility>

namespace assay {
namespace {

static_assert(std::endian::native == std::endian::little, "a scalar is read into a word's low end");

/// A driver that is not kept loaded takes this long to bring up a node's GPUs.
constexpr double kOpeningSeconds = 30;

double pass_seconds(const Target& target, const assay_matrix& matrix) {
  const bool in_gpu_memory = target.has(ASSAY_DEVICE_GPU) &&
                             target.has(ASSAY_DEVICE_ASYNCHRONOUS) &&
                             matrix.place == ASSAY_PLACE_DEVICE;
  return ample_seconds(static_cast<double>(matrix.rows * matrix.cols) * 4) /
         (in_gpu_memory ? 20 : 1);
}

}  // namespace

assay_matrix block_of(assay_matrix matrix, std::uint64_t top, std::uint64_t left,
                      std::uint64_t rows, std::uint64_t cols) {
  matrix.offset = sdk::byte_offset(matrix, top, left);
  matrix.rows = std::min(rows, matrix.rows - top);
  matrix.cols = std::min(cols, matrix.cols - left);
  return matrix;
}

OpenDevice::OpenDevice(const Target& target, const assay_options& options, Heartbeat heartbeat)
    : target_(target), plugin_(target.plugin), heartbeat_(std::move(heartbeat)) {
  reopen(options, [] {});
}

OpenDevice::~OpenDevice() {
  if (handle_ != nullptr) plugin_.calls().close(handle_);
}

void OpenDevice::reopen(const assay_options& options, const std::function<void()>& between) {
  if (handle_ != nullptr) plugin_.calls().close(std::exchange(handle_, nullptr));
  between();
  threads_ = std::max(options.threads, 1U);
  call(kOpeningSeconds, &assay_plugin::open, target_.device.backend.c_str(), target_.index,
       abi().in(options), &handle_);
}

void OpenDevice::expect(double seconds) const {
  heartbeat_(std::accumulate(queued_seconds_.begin(), queued_seconds_.end(), seconds));
}

Readings OpenDevice::sensors() {
  Readings readings;
  const assay_readings receiver{&readings, [](void* to, assay_sensor sensor, double value) {
                                  (*static_cast<Readings*>(to))[sensor] = value;
                                }};
  call(0, &assay_plugin::sensors, handle_, abi().in(receiver));
  return readings;
}

sdk::Capacity OpenDevice::capacity() {
  sdk::Capacity capacity;
  call(0, &assay_plugin::capacity, handle_, &capacity.free_bytes, &capacity.buffer_bytes);
  return capacity;
}

assay_layout OpenDevice::layout(const assay_work& work) {
  assay_layout layout{};
  announce_engine(work);
  // The first question about an engine may load its library.
  call(kOpeningSeconds, &assay_plugin::layout, handle_, abi().in(work), abi().out(layout));
  return layout;
}

std::uint64_t OpenDevice::read(const assay_matrix& matrix, std::uint64_t row, std::uint64_t col) {
  std::uint64_t bits = 0;
  call(0, &assay_plugin::read, handle_, abi().in(matrix), sdk::byte_offset(matrix, row, col),
       sdk::size_of(matrix.format), &bits);
  return bits;
}

assay_matrix OpenDevice::read(const assay_matrix& matrix, std::vector<std::uint64_t>& memory) {
  const std::uint64_t bytes = sdk::byte_offset(matrix, matrix.rows - 1, matrix.cols - 1) +
                              sdk::size_of(matrix.format) - matrix.offset;
  memory.resize(bytes / sizeof memory[0] + 1);
  // The call needs only the buffer.
  assay_matrix copy = matrix;
  copy.offset = 0;
  call(ample_seconds(static_cast<double>(bytes)), &assay_plugin::read, handle_, abi().in(copy),
       matrix.offset, bytes, memory.data());
  copy.buffer = memory.data();
  return copy;
}

void OpenDevice::write(const assay_matrix& matrix, std::uint64_t row, std::uint64_t col,
                       std::uint64_t bits) {
  call(0, &assay_plugin::write, handle_, abi().in(matrix), sdk::byte_offset(matrix, row, col),
       sdk::size_of(matrix.format), &bits);
}

void OpenDevice::generate(const assay_matrix& matrix, const assay_pattern& pattern) {
  call(pass_seconds(target_, matrix), &assay_plugin::generate, handle_, abi().in(matrix),
       abi().in(pattern));
}

void OpenDevice::fill(const assay_matrix& matrix, std::uint64_t bits) {
  generate(matrix, {.kind = ASSAY_PATTERN_CONSTANT, .parameter = bits});
}

void OpenDevice::poison(const assay_matrix& matrix) { fill(matrix, sdk::all_ones(matrix.format)); }

Projection OpenDevice::project(const assay_matrix& matrix,
                               const std::vector<std::uint64_t>& weights) {
  Projection projection{std::vector<std::uint64_t>(matrix.rows)};
  call(pass_seconds(target_, matrix), &assay_plugin::project, handle_, abi().in(matrix),
       weights.data(), projection.sums.data(), &projection.inexact);
  return projection;
}

std::vector<double> OpenDevice::project_real(const assay_matrix& matrix,
                                             const std::vector<double>& weights) {
  std::vector<double> sums(matrix.rows * ASSAY_REAL_WEIGHTS);
  const auto on_device = plugin_.calls().project_real;
  expect(4 * pass_seconds(target_, matrix));
  const assay_status status =
      on_device == nullptr ? ASSAY_UNSUPPORTED
                           : on_device(handle_, abi().in(matrix), weights.data(), sums.data());
  if (status == ASSAY_UNSUPPORTED) {
    project_real_here(matrix, weights.data(), sums.data());
  } else {
    plugin_.check(status);
  }
  return sums;
}

void OpenDevice::project_real_here(const assay_matrix& matrix, const double* weights,
                                   double* sums) {
  constexpr std::uint64_t kBlockScalars = 1 << 21;
  const std::uint64_t rows = std::max<std::uint64_t>(kBlockScalars / matrix.row_stride, 1);
  const std::uint64_t cols = std::max<std::uint64_t>(kBlockScalars / matrix.col_stride, 1);
  std::vector<std::uint64_t> memory;
  std::vector<double> parts;
  for (std::uint64_t top = 0; top < matrix.rows; top += rows) {
    for (std::uint64_t left = 0; left < matrix.cols; left += cols) {
      const assay_matrix copy = read(block_of(matrix, top, left, rows, cols), memory);
      parts.resize(copy.rows * ASSAY_REAL_WEIGHTS);
      sdk::project_real_on_host(copy, weights + left * ASSAY_REAL_WEIGHTS, parts.data(),
                                sdk::on_threads(threads_));
      double* totals = sums + top * ASSAY_REAL_WEIGHTS;
      std::transform(parts.begin(), parts.end(), totals, totals, std::plus{});
    }
  }
}

std::optional<int> OpenDevice::numa_node(const assay_matrix& matrix, std::uint64_t row,
                                         std::uint64_t col) {
  const auto locate = plugin_.calls().numa_node;
  if (locate == nullptr) return std::nullopt;
  const int node = locate(handle_, abi().in(matrix), sdk::byte_offset(matrix, row, col));
  return node < 0 ? std::nullopt : std::optional(node);
}

void OpenDevice::queue(const assay_audit& audit) {
  const double seconds = pass_seconds(target_, sdk::extent_of(audit));
  call(seconds, &assay_plugin::audit, handle_, abi().in(audit));
  queued_seconds_.push_back(target_.has(ASSAY_DEVICE_ASYNCHRONOUS) ? seconds : 0);
}

assay_outcome OpenDevice::collect() {
  assay_outcome outcome{};
  const double seconds = queued_seconds_.front();
  queued_seconds_.pop_front();
  call(seconds, &assay_plugin::collect, handle_, abi().out(outcome));
  return outcome;
}

assay_outcome OpenDevice::audit(const assay_audit& audit) {
  queue(audit);
  return collect();
}

void OpenDevice::drain() noexcept {
  for (; !queued_seconds_.empty(); queued_seconds_.pop_front()) {
    assay_outcome ignored{};
    plugin_.calls().collect(handle_, abi().out(ignored));
  }
}

}  // namespace assay
