// What to run. Every default is the command line's.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace assay {

enum class Dtype {
  kFp64,
  kFp32,
  kTf32,
  kFp16,
  kBf16,
  kFp8,
  kInt8,
  kInt16,
  kInt32,
  kBool,
  kC64,
  kC128
};
enum class GemmOp { kMatmul, kTensordot };
enum class MemoryOp { kAlloc, kFill, kCopy, kRead, kTriad, kLatency, kH2d, kD2h };
enum class PipelineMode { kFused, kReduce, kStaged };
enum class Level { kQuick, kStandard, kLong };
enum class CheckName { kGemm, kCores, kMemory, kPipeline, kBurn, kLink, kMemtest, kHealth };
enum class Transport { kMpi, kFabric, kNccl };
enum class Fault { kBitflip, kNan, kZero, kStall, kCrash, kSlow };

/// An enumerator, or the name of one that this version does not know. That equals no enumerator.
template <class Enum>
struct Open {
  Open(Enum known = {}) : value(known) {}
  explicit Open(std::string name) : value(static_cast<Enum>(-1)), unknown_name(std::move(name)) {}
  operator Enum() const { return value; }

  Enum value;
  std::string unknown_name;
};

/// C (m x n) = A (m x k) times B (k x n).
struct Shape {
  std::uint64_t m = 0, n = 0, k = 0;
  auto operator<=>(const Shape&) const = default;
};

/// One side of a tensordot. Negative axes count from the end.
struct Tensor {
  std::vector<std::uint64_t> extents;  // empty: a matrix for each of the task's sizes
  std::vector<int> axes;               // those that are contracted
};

struct GemmTask {
  std::vector<Dtype> dtypes{Dtype::kFp32};
  std::vector<Shape> sizes;  // empty: the sweep
  std::vector<GemmOp> ops{GemmOp::kMatmul};
  Tensor a{{}, {-1}}, b{{}, {0}};
  std::optional<double> search_seconds;  // look for each type's fastest shape instead
  // Only for matmul:
  std::uint64_t batch = 1;                          // products in one call, each with its own data
  bool transposed_a = false, transposed_b = false;  // stored by columns
};

struct MemoryTask {
  std::vector<MemoryOp> ops{MemoryOp::kAlloc, MemoryOp::kFill, MemoryOp::kCopy};
  std::vector<std::uint64_t> bytes;  // empty: the sweep
  bool caches = false;               // also sizes from inside the first cache to past the last
};

/// Bandwidth and latency from the CPUs of each NUMA node to the memory of each.
struct NumaTask {
  bool even_with_one_node = false;
};

struct PipelineTask {
  std::uint64_t n = 100'000'000;
  std::vector<PipelineMode> modes{PipelineMode::kFused};
};

struct BurnTask {
  std::optional<double> duration_seconds;  // absent: until stopped
  std::optional<std::uint64_t> n;          // absent: fitted to the device
  std::vector<Dtype> dtypes;               // used in rotation; empty: fp16 on a GPU, else fp32
  double report_seconds = 5;               // 0 is silent
  std::optional<std::uint64_t> memory_bytes;
  std::optional<double> memory_share;  // of what is free, from 0 to 1
  std::optional<double> max_celsius;
  std::optional<double> pulse_seconds;  // the period of full load and idle, half each
};

/// Tests memory with patterns. With neither a size nor a share, it takes 90% of a GPU's free memory
/// and 50% of the host's.
struct MemtestTask {
  std::optional<std::uint64_t> memory_bytes;
  std::optional<double> memory_share;  // of what is free, from 0 to 1
  // It ends at the first of these two limits; with neither, after one pass.
  std::optional<std::uint64_t> passes;
  std::optional<double> duration_seconds;
};

/// Reads the machine's error records, and puts no load on it. With a saved file, only the inputs
/// that are given here are judged. It must be the plan's only task.
struct HealthTask {
  std::optional<std::string> root;                    // the folder that holds `sys` and `proc`
  std::optional<std::string> kernel_log, nvidia_smi;  // saved output; "-" is standard input
  std::optional<double> since_seconds;                // before now, or before a saved log's end
};

/// `assay check`: a fixed set of the tasks above, sized for each device.
struct CheckTask {
  Level level = Level::kQuick;
  std::vector<Open<CheckName>> only, skip;
  std::optional<double> max_celsius;
};

/// Where ranks and threads run, and what that costs. It must be the plan's only task.
struct PlacementTask {
  std::uint64_t n = 4096;
  Dtype dtype = Dtype::kFp32;
  std::vector<GemmOp> ops{GemmOp::kMatmul, GemmOp::kTensordot};
  bool affinity_only = false;          // start the threads, and multiply nothing
  std::vector<std::string> program{};  // watch this command instead; `run` refuses it
};

/// Latency and bandwidth between ranks and between GPUs. It is a plan's only task.
struct LinkTask {
  std::vector<std::uint64_t> bytes;          // empty: one size for latency, and one for bandwidth
  std::optional<std::uint64_t> most_rounds;  // a host has one partner in each; absent: about log N
  std::vector<Transport> via{};              // empty: MPI, and the links between a host's GPUs
};

/// Whether a language model fits, and how fast its products run. A plan has at most one.
struct ModelTask {
  std::string config;                      // the text of a Hugging Face config.json
  std::string path = "config.json";        // only for the report and for errors
  std::optional<Dtype> dtype{};            // absent: the model's, or the nearest that a device has
  std::uint64_t batch = 1;                 // sequences
  std::optional<std::uint64_t> context{};  // tokens in each; absent: 2048, or the model's limit
  std::uint64_t tensor_parallel = 1;
};

/// Any check by its name, with the settings that its descriptor reads.
struct NamedTask {
  std::string check;
  std::map<std::string, std::string> settings{};
};

using Task = std::variant<CheckTask, GemmTask, MemoryTask, NumaTask, PipelineTask, BurnTask,
                          PlacementTask, LinkTask, NamedTask, MemtestTask, HealthTask, ModelTask>;

/// A minimum rate. An empty `op` or `dtype` matches any.
struct Floor {
  std::string check, op, dtype;
  // A GEMM's n, a pipeline's n or bytes. Absent: all work but thin products and small batched ones.
  std::optional<std::uint64_t> size;
  double rate = 0;
  std::string shape{};  // with `size`, for all but a plain square product: "1x64x64 NT batch 8"
};

/// At least `count` active InfiniBand or RoCE ports at this rate. Without a count, all active ones.
struct ExpectedPorts {
  std::string name = "*";  // of the adapter, such as "mlx5_*"
  std::optional<std::string> link_layer;
  std::optional<std::uint32_t> count;
  std::optional<double> bits_per_second;
};

/// The links between hosts or adapters that an entry's minimum rates are for.
struct ExpectedLinks {
  Open<Transport> via = Transport::kMpi;
  std::string adapter = "*";  // such as "mlx5_*"
};

/// What the user, or an earlier report, expects of devices.
struct Expectation {
  std::string source;  // where it was written, such as "expect.toml:3"
  std::string device;  // an id, a back end, "gpu", or a name in which * stands for any text
  std::optional<std::uint32_t> count;
  std::vector<Floor> floors;
  bool baseline = false;                 // the rates were measured, so noise is allowed for
  std::optional<ExpectedPorts> ports{};  // the entry is about these, and about no device
  std::optional<ExpectedLinks> links{};  // likewise
};

struct Plan {
  std::vector<Task> tasks;           // none: only describe the machine
  std::vector<std::string> devices;  // as for --device; empty: the default
  std::string engine = "auto";
  std::optional<std::string> blas, isa;
  std::optional<std::uint32_t> threads;
  std::optional<std::uint64_t> iterations, warmup;
  std::uint64_t seed = 0;
  std::optional<double> timeout_seconds;  // extra time before a hung test is stopped; absent: 60
  std::optional<Fault> inject;
  bool verbose = false;                      // log each step to standard error
  bool strict = false;                       // treat warnings as failures
  bool fail_fast = false;                    // one device's failure stops all
  std::vector<std::string> fail_on, ignore;  // codes of findings that fail, or are only notes
  std::vector<Expectation> expectations;
  // Only copied to the report:
  std::vector<std::string> command;
  std::map<std::string, std::string> labels;
  std::optional<std::string> host_name;  // absent: the scheduler's, or else the kernel's
};

/// The plan's first task of that kind, or null.
template <class Kind>
const Kind* task_in(const Plan& plan) {
  for (const Task& task : plan.tasks) {
    if (const auto* found = std::get_if<Kind>(&task)) return found;
  }
  return nullptr;
}

/// Whether being stopped is the plan's normal end, as it is for a burn without a limit.
inline bool runs_until_stopped(const Plan& plan) {
  const auto* burn = plan.tasks.empty() ? nullptr : std::get_if<BurnTask>(&plan.tasks.back());
  return burn != nullptr && !burn->duration_seconds && !plan.iterations;
}

/// The plan is invalid. Nothing was run.
class PlanError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace assay
