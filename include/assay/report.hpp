// What happened. The JSON report has the same names; schema/report.schema.json describes each.
// Figures are in base units, and one that is not known is absent.
#pragma once

#include <assay/analysis.hpp>
#include <assay/plan.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace assay {

enum class Status { kPass, kWarn, kFail, kUnsupported, kError };
enum class Verdict { kPass, kWarn, kFail, kError };
enum class Severity { kInfo, kWarn, kFail, kError };

// A later release may add values to the enumerations below, so a report holds them as `Open`.
enum class CeilingSource { kMeasured, kComputed, kTable };
/// What limits the rate of a product.
enum class Bound { kCompute, kMemory };
/// A language model reads the prompt at once, and then makes one token at a time.
enum class Phase { kPrefill, kDecode };
/// Why a result is `fail` or `error`.
enum class Cause {
  kWrongResult,
  kWorkerDied,
  kWorkerStalled,
  kDeviceFault,
  kTooHot,
  kNoMemory,
  kNotMeasured,
  kDeviceError,  // one that a bug could also cause
  kThrottled,
  kEccErrors,
  kLibraryFailed,
  kTorchNoGpu  // only of a Problem
};
enum class ExpectedSource { kUser, kBaseline, kPeers, kDevice };
/// Where wrong values lie. A lane is every fourth, eighth or sixteenth column; `kBit` is the same
/// bit of values anywhere.
enum class Spread { kElement, kRow, kColumn, kLane, kTile, kBit, kScattered };
enum class GpuState {
  kListed,    // by a back end
  kUnlisted,  // although this job may use it
  kHidden,    // by a variable such as CUDA_VISIBLE_DEVICES
  kNoAccess,  // this job may not open its device file
  kNoDriver,  // it is only seen on the PCI bus
  kDisplay    // it is there to drive a screen
};
enum class Launcher { kNone, kOpenMpi, kMpich, kSlurm, kIntelMpi, kTorchrun };
/// A stalled rank stopped responding; a lost one did not respond when the job was stopped.
enum class RankState { kRunning, kFinished, kStalled, kLost };
enum class PartKind { kHost, kDevice, kCore, kMemory, kPort, kLink };

using Value = std::variant<std::uint64_t, double, std::string>;
using Values = std::map<std::string, Value>;
using Texts = std::map<std::string, std::string>;
using CpuList = std::vector<int>;

struct Cache {
  int level = 0;
  std::uint64_t bytes = 0;  // of each cache
  std::uint32_t count = 0;  // that the allowed CPUs use
};

struct NumaNode {
  int id = 0;
  CpuList cpus;
  std::uint64_t memory_bytes = 0;
};

/// A card in the machine, whether or not it could be measured.
struct HostGpu {
  std::string vendor;  // "NVIDIA" or "AMD"; empty for any other
  Open<GpuState> state = GpuState::kNoDriver;
  std::optional<std::string> pci_address, uuid, name;
};

/// What a result or a finding is about, and what a person would replace or drain.
struct Part {
  Open<PartKind> kind = PartKind::kHost;
  std::string
      id;  // a host's name, a device's id, a CPU's or NUMA node's number, or a link's two ends
  std::optional<std::string> pci_address, serial;
};

/// A GPU, a network port, a memory module or the host itself.
struct PartHealth {
  Part part;
  std::string vendor, name;
  std::optional<std::string> uuid, firmware;
  bool in_job = true;                // this job may use it
  std::vector<std::string> bridges;  // PCI addresses, from the root port down
  Values readings;
  Values at_start;  // the earlier value of each reading that changed during the run
  std::optional<std::string> driver;  // its version
};

enum class FaultKind {
  kXid,
  kSwitchXid,
  kOffBus,
  kInitFailed,
  kAmdReset,
  kAmdCorrected,
  kAmdUncorrected,
  kPcieCorrected,
  kPcieUncorrected,
  kCpuCorrected,
  kCpuUncorrected,
  kMemoryCorrected,
  kMemoryUncorrected,
  kAdapter,
  kOomKill
};

/// All repeats of one message of the kernel or a driver.
struct LoggedFault {
  Open<FaultKind> kind;
  std::string subject;  // a PCI address, a memory module's label or a CPU's number; may be empty
  std::uint32_t number = 0;  // of an Xid or an SXid
  bool fatal = false;        // by the message's own words
  std::uint64_t count = 0, count_in_run = 0;
  std::string first, last;  // the times, as the log gives them
  std::string message;      // the first
  std::optional<std::string> serial;
  std::optional<std::string> cleared_by;  // such as "a reboot", after the last repeat
  bool in_job = true;
};

/// A source that could not be read, or only in part.
struct Unread {
  std::string source, reason;
  std::optional<Open<Cause>> cause;  // where it hung or crashed the worker, or gave no answer
};

/// What a machine has on record about its own faults. docs/health.md lists the readings.
struct Health {
  bool saved = false;                 // it is from saved output, and not from a running machine
  bool with_tests = false;            // it was read before and after other tests
  std::optional<double> run_seconds;  // between those two readings
  std::vector<std::string> sources;   // those that were read
  std::vector<Unread> unread;
  std::vector<PartHealth> parts;
  std::vector<LoggedFault> faults;
};

/// A network port that is up.
struct Adapter {
  std::string name;  // such as "mlx5_0" or "eth0"
  bool rdma = false;
  std::optional<double> bits_per_second;
  std::optional<std::string> pci_address;
  std::optional<int> numa_node;
  // Only where `link --via fabric` uses it:
  std::optional<std::string> provider, network, address;
};

/// The memory modules of a whole host. Speeds are in transfers a second.
struct MemoryLayout {
  std::string source;  // "SMBIOS" or "EDAC"
  std::optional<std::uint32_t> modules;
  std::optional<std::uint32_t> channels, filled_channels;
  std::vector<std::string> empty_channels;  // where the firmware names them
  bool unbalanced = false;                  // the filled channels hold different amounts
  std::optional<double> speed, lowest_rated_speed, highest_rated_speed;
};

struct Host {
  std::string name;
  std::optional<std::string> system, cpu_model;
  std::uint32_t sockets = 0, cores = 0, cpus = 0;
  std::vector<Cache> caches;
  std::vector<NumaNode> numa_nodes;
  std::optional<std::uint64_t> memory_bytes, free_memory_bytes, memory_limit_bytes;
  std::optional<std::uint64_t> address_limit_bytes;  // ulimit -v or -d, if under `memory_bytes`
  std::optional<double> cpu_quota;                   // in CPUs
  std::vector<CpuList> cpu_kinds;  // where cores differ by design, the CPUs of each kind
  std::optional<std::string> governor;
  std::optional<double> clock_limit_hertz, clock_max_hertz;  // by policy, and by design
  std::vector<std::string> pci_gpus;
  Texts libraries, environment;
  Texts absent;                    // unavailable back ends and engines, each with the reason
  std::vector<CpuList> core_cpus;  // the CPUs of each core, neighbours in order
  CpuList usable_cpus;             // what the cgroup allows; a mask may allow less
  std::optional<std::uint64_t> planned_bytes;  // by `placement`, for all ranks here
  std::vector<HostGpu> gpus;                   // empty where only the CPU was asked for
  std::optional<Health> health;
  std::optional<std::string> id;  // tells machines with the same name apart, and outlasts a reboot
  std::optional<std::string> boot_id;   // tells them apart until they reboot
  std::optional<std::string> hostname;  // the kernel's name for it, if `name` is another
  std::vector<Adapter> adapters;        // only where links between hosts or adapters were measured
  std::optional<std::string> cpu_generation;          // such as "Zen 4"
  std::optional<std::string> hypervisor;              // only in a virtual machine
  std::optional<std::string> product, instance_type;  // as the firmware gives them
  std::optional<double> base_clock_hertz;             // of the slowest kind of core that is allowed
  std::optional<MemoryLayout> memory_layout;
};

struct Device {
  std::string host, id, backend, name;
  bool gpu = false;
  std::optional<std::string> uuid, pci_address, architecture, problem;
  std::optional<std::uint64_t> memory_bytes, cache_bytes;
  std::optional<std::uint32_t> compute_units;
  std::optional<std::uint32_t> threads;  // of the CPU: how many are used
  std::optional<double> clock_hertz, memory_clock_hertz;
  std::vector<std::string> engines, instruction_sets;
  std::optional<int> rank;  // the rank that owns it, if there are several; `id` is local to it
  bool display = false;     // an integrated or display GPU that is measured only when it is named
  std::optional<std::string> serial, firmware;
};

struct Thread {
  CpuList allowed, ran;
  std::string name{};  // in the user's program
};

/// The user's program on one rank, as `placement -- COMMAND` saw it.
struct Program {
  std::optional<int> exit_code, signal;  // neither, if its end was not seen
  double seconds = 0;
  // While the rank's `threads` worked: for how long, and the time that they got and waited for.
  double busy_seconds = 0, cpu_over_wall = 0;
  std::optional<double> waiting_over_wall;
  bool threaded = false;  // it loaded OpenMP or a BLAS
  bool uses_gpu = false;
  bool own_count = false, own_binding = false;  // these did not come from the rank's variables
};

struct VisibleGpu {
  std::string id;
  std::string identity;  // the same for all ranks that see this GPU, whatever they call it
  std::optional<int> numa_node;
  bool own = false;  // assigned to this rank
};

struct Rank {
  int rank = 0;
  std::string host;
  std::int64_t pid = 0;
  CpuList cpus;
  std::map<std::string, CpuList> numa;
  CpuList share;  // where other ranks have the same `cpus`, the part that this one used
  std::vector<VisibleGpu> gpus;
  std::optional<Open<RankState>> state;  // in a job of several
  // Only from `placement`:
  Texts environment;
  std::optional<std::uint32_t> threads_asked;
  std::optional<std::string> threads_from;  // "--threads" or a variable; absent: one for each CPU
  std::optional<std::string> binding;       // "none", "environment" or "ignored"
  std::vector<Thread> threads;
  std::optional<std::uint32_t> threads_used;  // if the library or the program decides on it
  std::optional<Program> program;
};

/// How the job was started.
struct Launch {
  Open<Launcher> launcher = Launcher::kNone;
  int ranks = 1;                        // as the launcher counts them
  std::optional<std::string> mpi;       // the library
  std::optional<std::string> mismatch;  // why the ranks could not connect
  bool container = false, root = false;
  std::optional<int> local_ranks{};  // on this host, where each host writes its own report
};

/// The memory plan of `placement`.
struct Placement {
  std::uint64_t n = 0;
  std::uint64_t matrix_bytes = 0, rank_bytes = 0, total_bytes = 0;
  bool affinity_only = false;
  std::vector<std::string> program{};  // what each rank ran instead of the products
  bool named_blas = false;             // the BLAS is the user's, and does not stand in for another
};

/// Per iteration.
struct Seconds {
  double median = 0, min = 0, max = 0;
  std::uint64_t samples = 0;
};

struct Rate {
  double value = 0;
  std::string unit;  // "flop/s", "op/s" or "B/s"
};

struct Ceiling {
  double value = 0;
  Open<CeilingSource> source = CeilingSource::kMeasured;
  std::optional<double> data_sheet, healthy_share;
  // Only for a product. The two limits are given where both were found; `value` is the lower one.
  std::optional<Open<Bound>> bound;
  std::optional<double> compute_limit, memory_limit;
};

/// The lowest rate that passes.
struct Expected {
  double value = 0;
  Open<ExpectedSource> source = ExpectedSource::kDevice;
};

/// The first wrong scalar.
struct Mismatch {
  std::uint64_t row = 0, col = 0;
  std::string actual_bits;  // hexadecimal
  std::optional<std::string> expected_bits, xor_bits;
  std::optional<std::uint64_t> iteration;
  std::optional<int> cpu;
  std::optional<Open<Spread>> spread;
  std::optional<std::uint64_t> product;  // of a batch, counted from 0
  // Only from a test of the memory itself:
  std::optional<std::uint64_t> offset_bytes;
  std::optional<std::string> pattern, second_read_bits;
  std::optional<int> numa_node;
  std::vector<std::uint64_t> aliased_offsets_bytes;  // two that share their cells, or none
};

/// One point of a burn's time series.
struct Interval {
  double elapsed_seconds = 0;  // at its end
  double seconds = 0;
  std::uint64_t iterations = 0, errors = 0;
  double rate = 0;
  std::optional<double> temperature_celsius, power_watts, clock_hertz;
  std::vector<std::string> throttle;
  std::optional<double> cpu_over_wall;  // a CPU's burn: how many CPUs' time it got
  CpuList cpus;                         // those that it had left, if it lost some
};

/// A lasting fall in a burn's rate.
struct Fall {
  double start_seconds = 0;
  Interval before, during;
};

struct Result {
  std::string check, host;
  int rank = 0;
  std::string device, engine;
  Values params;
  Status status = Status::kError;
  bool verified = false;
  std::optional<Open<Cause>> cause;
  std::optional<std::string> reason;
  std::optional<std::string> kernel, accumulator;
  std::optional<std::string> level;  // the cache that holds the working set, or "memory"
  std::optional<Seconds> seconds;
  std::optional<Rate> rate;
  std::optional<Ceiling> ceiling;
  Values metrics;
  std::map<std::string, std::uint64_t> throttle;  // how many readings showed each reason
  std::optional<Mismatch> mismatch;
  std::vector<Interval> series;
  // A result with a rate has one of these two.
  std::optional<Expected> expected;
  std::optional<std::string> not_judged;  // the reason
  std::optional<Part> part;
  std::optional<Fall> fall;
};

struct Finding {
  std::string code;
  Severity severity = Severity::kWarn;
  std::string host;
  std::optional<std::string> device;
  std::string evidence, remedy;
  std::optional<int> rank;  // in a job of several
  std::optional<Part> part;
  std::optional<std::string> command;         // repeats the measurement or applies the remedy
  std::optional<Severity> original_severity;  // where --fail-on or --ignore changed it
};

/// Why a device or a back end could not be measured at all.
struct Problem {
  std::string host, subject, reason;
  bool requested = false;            // it had to be measured, so this is an error
  std::optional<Open<Cause>> cause;  // where the device gave an error when it was opened
};

/// A part of `assay check` that was not run.
struct Skipped {
  std::string what, reason;
};

/// One kind of a model's products, in one step of a phase and on one device.
struct ModelProduct {
  Open<Phase> phase;
  std::string name;
  std::uint64_t m = 0, n = 0, k = 0;
  double count = 0, operations = 0;      // in all layers; experts give a mean
  std::optional<double> unmasked_share;  // of the operations; only these take time
};

struct ProductTime {
  Open<Phase> phase;
  std::string name, engine;
  double seconds = 0, share = 0;  // of one step
  std::optional<Open<Bound>> bound;
};

/// Under tensor parallelism, the bytes are this device's and the rates are the whole group's.
struct ModelDevice {
  std::string host;
  int rank = 0;
  std::string device;
  Open<Dtype> dtype;
  bool fits = false;
  std::uint64_t weight_bytes = 0, cache_bytes = 0, free_bytes = 0;
  std::uint64_t largest_context = 0;                   // that fits; 0 if none does
  std::optional<std::uint64_t> least_tensor_parallel;  // that fits
  // Upper estimates, for a phase whose products were all verified:
  std::optional<double> prefill_tokens_per_second, decode_tokens_per_second;
  std::optional<Open<Bound>> prefill_bound, decode_bound;
  std::vector<ProductTime> products;
};

/// From `assay model`.
struct Model {
  std::string config, type;
  std::uint64_t parameters = 0, active_parameters = 0;
  std::optional<std::uint64_t> max_context;
  Open<Dtype> dtype;
  std::uint64_t batch = 1, context = 0, tensor_parallel = 1;
  double prefill_operations = 0, decode_operations = 0;  // the sums over `products`
  std::vector<std::string> notes;
  std::vector<std::string> left_out;  // of the rates
  std::vector<ModelProduct> products;
  std::vector<ModelDevice> devices;
};

struct Tool {
  std::string name = "assay";
  std::string version;
};

struct Report {
  int schema = 1;
  Tool tool;
  std::vector<std::string> command;
  std::string started;               // UTC, as 2026-01-31T09:30:00Z
  std::optional<std::string> ended;  // cleanly or not; absent while it runs, and if it was killed
  std::uint64_t seed = 0;
  Texts labels;
  std::optional<Open<Fault>> injected;
  bool strict = false;
  std::vector<std::string> fail_on, ignore;  // codes of findings
  bool measuring = true;                     // false where the machine was only described
  bool complete = false;
  Verdict verdict = Verdict::kError;
  std::vector<Host> hosts;
  std::vector<Device> devices;
  std::vector<Rank> ranks;
  std::optional<Launch> launch;
  std::optional<Placement> placement;
  std::vector<Problem> problems;
  std::vector<Result> results;
  std::vector<Finding> findings;
  std::vector<Skipped> skipped;
  std::vector<Expectation> expectations;
  std::optional<Analysis> analysis;
  std::optional<Model> model;
};

}  // namespace assay
