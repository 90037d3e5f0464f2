// A whole back end: plain loops on one thread of the host. It declines what it cannot do.
#include <algorithm>
#include <assay/sdk/backend.hpp>
#include <assay/sdk/host_data.hpp>
#include <chrono>
#include <cmath>
#include <cstring>
#include <queue>

namespace {

namespace sdk = assay::sdk;
using Outcomes = std::queue<assay_outcome>;

/// Does one iteration, and returns its sum if it has one.
using Kernel = double (*)(const assay_work& work, const assay_matrix* operands);

template <class T>
double multiply(const assay_work& work, const assay_matrix* operands) {
  // The strides also say whether an operand is transposed.
  const assay_matrix &a = operands[0], &b = operands[1];
  for (std::uint64_t product = 0; product < std::max<std::uint64_t>(work.batch, 1); ++product) {
    const auto row = [&](int operand, std::uint64_t index) {
      return sdk::data_of<T>(operands[operand]) + index * operands[operand].row_stride +
             product * work.batch_strides[operand] / sizeof(T);
    };
    for (std::uint64_t i = 0; i < work.m; ++i) {
      T* sums = row(2, i);
      std::fill_n(sums, work.n, T{0});
      for (std::uint64_t p = 0; p < work.k; ++p) {
        const T factor = row(0, i)[p * a.col_stride];
        const T* terms = row(1, p);
        for (std::uint64_t j = 0; j < work.n; ++j) sums[j] += factor * terms[j * b.col_stride];
      }
    }
  }
  return 0;
}

double fill(const assay_work& work, const assay_matrix* operands) {
  std::fill_n(sdk::data_of<float>(operands[0]), work.n, work.scalar);
  return 0;
}

double copy(const assay_work& work, const assay_matrix* operands) {
  std::copy_n(sdk::data_of<float>(operands[0]), work.n, sdk::data_of<float>(operands[1]));
  return 0;
}

double fused(const assay_work& work, const assay_matrix* operands) {
  const auto vector = [&](int operand) { return sdk::data_of<float>(operands[operand]); };
  const float *a = vector(0), *b = vector(1), *c = vector(2);
  float *d = vector(3), *e = vector(4);
  double sum = 0;
  for (std::uint64_t i = 0; i < work.n; ++i) {
    d[i] = a[i] + b[i];
    e[i] = std::fma(d[i], c[i], b[i]);
    sum += e[i];
  }
  return sum;
}

Kernel kernel_for(const assay_work& work) {
  if (work.op == ASSAY_OP_GEMM && work.dtype == ASSAY_FP32) return multiply<float>;
  if (work.op == ASSAY_OP_GEMM && work.dtype == ASSAY_FP64) return multiply<double>;
  if (work.op == ASSAY_OP_FILL) return fill;
  if (work.op == ASSAY_OP_COPY) return copy;
  if (work.op == ASSAY_OP_FUSED) return fused;
  throw sdk::Failure(ASSAY_UNSUPPORTED, "the plain back end has no loop for this work");
}

class Job : public sdk::Job {
 public:
  Job(const assay_work& work, Outcomes& outcomes)
      : work_(work), kernel_(kernel_for(work)), outcomes_(outcomes) {}

  [[nodiscard]] std::string kernel() const override { return "plain loop"; }

  void run(const assay_matrix* operands, std::uint64_t iterations, std::uint64_t) override {
    using Clock = std::chrono::steady_clock;
    assay_outcome outcome{};
    const auto start = Clock::now();
    for (std::uint64_t i = 0; i < iterations; ++i) outcome.sum += kernel_(work_, operands);
    outcome.seconds = std::chrono::duration<double>(Clock::now() - start).count();
    outcomes_.push(outcome);
  }

 private:
  assay_work work_;
  Kernel kernel_;
  Outcomes& outcomes_;
};

class Device : public sdk::Device {
 public:
  void* allocate(assay_place, std::uint64_t bytes) override {
    return std::memset(::operator new(bytes, kAlignment), 0, bytes);
  }
  void deallocate(assay_place, void* buffer) noexcept override {
    ::operator delete(buffer, kAlignment);
  }
  void read(const assay_matrix& matrix, std::uint64_t offset, std::uint64_t bytes,
            void* to) override {
    std::memcpy(to, static_cast<const char*>(matrix.buffer) + offset, bytes);
  }
  void write(const assay_matrix& matrix, std::uint64_t offset, std::uint64_t bytes,
             const void* from) override {
    std::memcpy(static_cast<char*>(matrix.buffer) + offset, from, bytes);
  }

  // The SDK makes and checks data wherever the host can address it.
  void generate(const assay_matrix& matrix, const assay_pattern& pattern) override {
    sdk::generate_on_host(matrix, pattern, sdk::serial_for);
  }
  std::uint64_t project(const assay_matrix& matrix, const std::uint64_t* weights,
                        std::uint64_t* sums) override {
    return sdk::project_on_host(matrix, weights, sums, sdk::serial_for);
  }
  void audit(const assay_audit& audit) override {
    outcomes_.push(sdk::audit_on_host(audit, sdk::serial_for));
  }

  assay_layout layout(const assay_work& work) override {
    kernel_for(work);
    return sdk::plain_layout(work.dtype);
  }
  std::unique_ptr<sdk::Job> prepare(const assay_work& work, const assay_matrix*) override {
    return std::make_unique<Job>(work, outcomes_);
  }
  assay_outcome collect() override {
    const assay_outcome oldest = outcomes_.front();
    outcomes_.pop();
    return oldest;
  }

 private:
  static constexpr std::align_val_t kAlignment{256};
  Outcomes outcomes_;
};

struct Backend {
  static void devices(const assay_options&, const assay_inventory& inventory) {
    assay_device_info info{};
    info.backend = "plain";
    info.flags = ASSAY_DEVICE_HOST_MEMORY;
    info.name = "Plain loops";
    info.engines = "loops";
    inventory.device(inventory.context, &info);
  }
  static std::unique_ptr<sdk::Device> open(const char*, std::uint32_t, const assay_options&) {
    return std::make_unique<Device>();
  }
};

}  // namespace

const assay_plugin* assay_plugin_entry() { return sdk::plugin_table<Backend>(); }
