// The only file that nvcc and hipcc compile: it puts each kernel on the GPU.
#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#endif

#include "all.hpp"

namespace assay::gpu {

struct DeviceBlock {
  template <class T>
  struct Private {
    T value;
    ASSAY_DEVICE T& operator[](unsigned /*thread*/) { return value; }
  };

  ASSAY_DEVICE std::uint64_t index() const { return blockIdx.x; }
  ASSAY_DEVICE std::uint64_t count() const { return gridDim.x; }

  template <class Body>
  ASSAY_DEVICE void each(const Body& body) const {
    body(threadIdx.x);
    __syncthreads();
  }

#ifdef __HIPCC__
  using Wide = std::uint32_t __attribute__((ext_vector_type(4)));
  ASSAY_DEVICE static Wide load_once(const Wide* from) { return __builtin_nontemporal_load(from); }
  ASSAY_DEVICE static void store_once(Wide* to, Wide wide) {
    __builtin_nontemporal_store(wide, to);
  }
#else
  using Wide = uint4;
  ASSAY_DEVICE static Wide load_once(const Wide* from) { return __ldcs(from); }
  ASSAY_DEVICE static void store_once(Wide* to, Wide wide) { __stcs(to, wide); }
#endif

  template <bool Streaming>
  ASSAY_DEVICE static Packet load(const Packet* packet) {
    const auto* from = reinterpret_cast<const Wide*>(packet);
    const Wide wide = Streaming ? load_once(from) : *from;
    return {{wide.x, wide.y, wide.z, wide.w}};
  }

  template <bool Streaming>
  ASSAY_DEVICE static void store(Packet* packet, const Packet& value) {
    auto* to = reinterpret_cast<Wide*>(packet);
    const Wide wide = {value.words[0], value.words[1], value.words[2], value.words[3]};
    if constexpr (Streaming) {
      store_once(to, wide);
    } else {
      *to = wide;
    }
  }

  ASSAY_DEVICE static void add(std::uint64_t* to, std::uint64_t value) {
    atomicAdd(reinterpret_cast<unsigned long long*>(to), static_cast<unsigned long long>(value));
  }

  ASSAY_DEVICE static void pause(std::uint32_t cycles) {
    for (const auto start = clock64(); clock64() - start < cycles;) {
    }
  }
};

template <class Kernel>
__global__ void __launch_bounds__(kThreads) enter(const Kernel kernel) {
  __shared__ typename Kernel::Shared shared;
  kernel.run(DeviceBlock{}, shared);
}

template <class... Kernel>
const void* address_in(KernelList<Kernel...> /*list*/, std::size_t index) {
  const void* const addresses[] = {reinterpret_cast<const void*>(&enter<Kernel>)...};
  return addresses[index];
}

const void* kernel_address(std::size_t index) { return address_in(Kernels{}, index); }

#define ASSAY_QUOTE(...) #__VA_ARGS__
#define ASSAY_QUOTE_VALUE(...) ASSAY_QUOTE(__VA_ARGS__)

const char* built_architectures() {
#ifdef __HIPCC__
  return ASSAY_QUOTE_VALUE(ASSAY_HIP_ARCHITECTURES);
#else
  return ASSAY_QUOTE_VALUE(__CUDA_ARCH_LIST__);
#endif
}

}  // namespace assay::gpu
