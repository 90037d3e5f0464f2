// The plug-in's own kernels, run on the host one thread at a time.
#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "gpu/kernels/all.hpp"
#include "machine.hpp"

namespace assay::gpu {
namespace {

/// Launches take their blocks and threads forwards and backwards in turn, so that a kernel which
/// lacks a barrier gives a wrong answer.
struct HostBlock {
  template <class T>
  using Private = std::array<T, kThreads>;

  std::uint64_t position, blocks;
  unsigned flip;

  [[nodiscard]] std::uint64_t index() const { return position; }
  [[nodiscard]] std::uint64_t count() const { return blocks; }

  template <class Body>
  void each(const Body& body) const {
    for (unsigned thread = 0; thread < kThreads; ++thread) body(thread ^ flip);
  }

  template <class Pointer>
  static Pointer aligned(Pointer packet) {
    const volatile auto address = reinterpret_cast<std::uintptr_t>(packet);
    if (address % sizeof(Packet) != 0) stand_in::undefined("a misaligned 128-bit access");
    return packet;
  }
  template <bool Streaming>
  static Packet load(const Packet* packet) {
    return *aligned(packet);
  }
  template <bool Streaming>
  static void store(Packet* packet, const Packet& value) {
    *aligned(packet) = value;
  }
  static void add(std::uint64_t* to, std::uint64_t value) { *to += value; }
  static void pause(std::uint32_t /*cycles*/) {}
};

template <class Kernel>
void run_grid(const Kernel& kernel, unsigned blocks) {
  static_assert(sizeof(Kernel) <= 4096, "the limit on a kernel's arguments");
  static_assert(sizeof(typename Kernel::Shared) <= 48 << 10, "the limit on static shared memory");
  static bool backwards = false;
  backwards = !backwards;
  typename Kernel::Shared shared;
  for (unsigned block = 0; block < blocks; ++block) {
    std::memset(static_cast<void*>(&shared), 0xA5, sizeof shared);
    kernel.run(
        HostBlock{backwards ? blocks - 1 - block : block, blocks, backwards ? kThreads - 1 : 0},
        shared);
  }
}

// What a kernel costs, where WRONG strikes it, and whether a repeat may be skipped.

template <class Kernel>
void describe(const Kernel& /*kernel*/, stand_in::Operation& operation) {
  operation.seconds = stand_in::seconds_for(0);
  operation.identity.clear();
}

template <class Op>
void describe(const Sweep<Op>& kernel, stand_in::Operation& operation) {
  const double bytes = static_cast<double>(kernel.n) * 4 * (Op::kInputs + Op::kOutputs);
  operation.seconds = stand_in::seconds_for(bytes * (kernel.streaming ? 1 : 1.1));
  if (Op::kOutputs > 0) operation.result = kernel.out[0];
}

template <class Arithmetic, bool TransposedA>
void describe(const IntegerGemm<Arithmetic, TransposedA>& kernel, stand_in::Operation& operation) {
  // Of one product; `bind` knows how many there are.
  const double m = kernel.m, n = kernel.n, k = kernel.k;
  operation.seconds =
      stand_in::seconds_for(std::max(2 * m * n * k, (m * k + k * n + m * n) * sizeof *kernel.a));
  operation.result = kernel.c;
}

void describe(const Chase& kernel, stand_in::Operation& operation) {
  operation.seconds = 500e-9 * static_cast<double>(kernel.steps);
  operation.identity.clear();
}

// Whichever of the two is slower is never chosen, so the small ones go to Gather.
void describe(const Gather& kernel, stand_in::Operation& operation) {
  operation.seconds = stand_in::seconds_for(16 * static_cast<double>(kernel.count));
}

void describe(const Transpose& kernel, stand_in::Operation& operation) {
  operation.seconds = stand_in::seconds_for(2048 * static_cast<double>(kernel.tiles));
}

template <class Kernel>
stand_in::Operation bind(const void* arguments, unsigned blocks) {
  const Kernel kernel = *static_cast<const Kernel*>(arguments);
  stand_in::Operation operation{[kernel, blocks] { run_grid(kernel, blocks); }};
  for (std::size_t at = 0; at + sizeof(void*) <= sizeof kernel; at += sizeof(void*)) {
    std::memcpy(&operation.touches.emplace_back(), static_cast<const char*>(arguments) + at,
                sizeof(void*));
  }
  operation.identity = std::to_string(Kernels::index_of<Kernel>()) + " " + std::to_string(blocks);
  operation.identity.append(static_cast<const char*>(arguments), sizeof kernel);
  describe(kernel, operation);
  if constexpr (requires { kernel.batch_strides; }) {
    const std::uint64_t batch =
        blocks / (divide_up(kernel.m, kGemmTile) * divide_up(kernel.n, kGemmTile));
    operation.seconds *= static_cast<double>(batch);
  }
  return operation;
}

template <class... Kernel>
const void* address_in(KernelList<Kernel...> /*list*/, std::size_t index) {
  static constexpr stand_in::HostKernel kAll[] = {{bind<Kernel>}...};
  return &kAll[index];
}

}  // namespace

const void* kernel_address(std::size_t index) { return address_in(Kernels{}, index); }

/// CUDA's code reads the number at the start, and HIP's looks for a name.
const char* built_architectures() { return "750+gfx90a+gfx942"; }

}  // namespace assay::gpu
