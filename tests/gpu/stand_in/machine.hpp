// A stand-in for a machine with NVIDIA GPUs, behind the vendor's own declarations.
//
// It is stricter than a real one where that finds mistakes: work runs only when it is waited for,
// new memory holds garbage, and the host cannot touch device memory. What the documentation gives
// an error for gets that error; what it leaves undefined ends the process.
//
// Its clock is a model, so its rates are steady and mean nothing.
//
// Settings are environment variables ASSAY_STAND_IN_<NAME>, each a comma-separated list of VALUE
// or GPU:VALUE, in which the last that applies wins. The defaults are in brackets.
//   The machine:  GPUS [1]; DRIVER, its CUDA version [the toolkit's; 0 is none]; MISSING, a part of
//                 the name of a library that does not load; PACED [1], whether waiting takes as
//                 long as the model says.
//   A card:       NAME; PCI_ID [0], in hexadecimal; CAPABILITY [90]; MEMORY_MIB [256]; UNITS [4];
//                 CLOCK_MHZ [4]; MAX_CLOCK_MHZ [4]; MEMORY_CLOCK_MHZ [75]; BUS_BITS [64]; SPEED
//                 [1], in 10^9 operations or bytes a second, without which a transfer runs at 83%
//                 of its link; COMPUTE_MODE [0]; INTEGRATED [0]; NVLINK_TO_HOST [0]; VIRTUAL [0], a
//                 vGPU.
//   Not usable:   MUTE [0], no answer to a query; UNLISTED [0], only NVML knows it; NO_ACCESS [0],
//                 another job has it; OPEN_ERROR [0], the error on opening it.
//   As an AMD card: GFX [gfx942].
//   Faults, from so many seconds of the GPU's work on:
//                 WRONG, a bit flips in each result; HUNG; LOST; ABORT, in the library;
//                 SLOW, work takes ten times as long;
//                 ERROR, the sticky error ERROR_CODE [214, uncorrectable ECC].
//                 BAD_UNIT is the number of a unit whose fp32 fractions always have a wrong last
//                 bit.
//   Sensors, as VALUE or as START+STEP for each reading; a negative one is not supported:
//                 TEMPERATURE [55]; SLOWDOWN_TEMPERATURE [92]; POWER [300]; POWER_LIMIT [700];
//                 DEFAULT_POWER_LIMIT [700];
//                 THROTTLE [0], NVML's bits; ECC_CORRECTED [0]; ECC_UNCORRECTED [0]; PCIE_WIDTH
//                 [16]; PCIE_MAX_WIDTH [16]; PCIE_GENERATION [5]; PCIE_MAX_GENERATION [5];
//                 PROCESSES [1], with the plug-in's own.
//   The library:  ONLY_SPLIT [0], it proposes nothing but a split of k unless that is forbidden;
//                 NO_KERNELS [0]; NO_CAPTURE [0], a product breaks a capture; CUBLAS_VERSION.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace stand_in {

std::optional<std::string> setting(const std::string& name, int gpu);
double number(const std::string& name, int gpu, double otherwise);

[[noreturn]] void undefined(const std::string& what);

/// GPUs are numbered as NVML numbers them. These are the ones that CUDA shows, in its order.
std::vector<int> visible_gpus();
int current_gpu();
cudaUUID_t uuid_of(int gpu, bool of_mig_instance);
std::string uuid_text(int gpu);
std::string pci_address_of(int gpu);
/// How many units a second stream keeps busy when the next product starts.
unsigned take_busy_units();
/// Whether the fault has begun on that GPU.
bool has(const std::string& fault, int gpu);

struct Operation {
  std::function<void()> work;
  double seconds = 0;
  std::vector<const void*> touches;  // the device memory that it may reach
  void* result = nullptr;            // where WRONG strikes
  /// If set, doing it twice in a row changes nothing, and the host is spared the second time.
  std::string identity;
};

/// What an operation of so many flops or bytes takes on the current GPU.
double seconds_for(double amount);
double transfer_seconds(double bytes);
cudaError_t enqueue(cudaStream_t stream, Operation operation);
bool is_capturing(cudaStream_t stream);
/// The error for a call that is not allowed during a capture, which it also breaks.
cudaError_t refuse_in_capture();
/// Whether the bytes lie within one allocation on the device.
bool is_on_device(const void* address, std::size_t bytes);

/// What `kernel_address` points to.
struct HostKernel {
  Operation (*bind)(const void* arguments, unsigned blocks);
};

using Symbols = std::map<std::string, void*>;
Symbols cublaslt_symbols();
Symbols nvml_symbols();

struct Counters {
  int allocations = 0;  // of memory, events, streams and graphs
  int alive = 0;        // of those
  int waits = 0;
  int launches = 0;  // of kernels and products, outside graphs
  int graph_launches = 0;
};
Counters& counters();
/// As in a new process, once everything has been released.
void restart();
void restart_sensors();

}  // namespace stand_in
