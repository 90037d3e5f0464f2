#include "host/accelerators.hpp"

#include <algorithm>
#include <initializer_list>

#include "core/text.hpp"

namespace assay {
namespace {

#ifdef __APPLE__
constexpr bool kHasMetal = true;
#else
constexpr bool kHasMetal = false;
#endif

struct GpuVendors {
  bool nvidia = false, amd = false, intel = false, intel_card = false;
};

GpuVendors vendors_on_bus(const Path& root) {
  GpuVendors found;
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(root / "sys/bus/pci/devices", ignored)) {
    const Path& folder = entry.path();
    // Class 03 is a display controller, and 12 an accelerator such as AMD's Instinct.
    const std::string kind = read_text(folder / "class");
    if (!kind.starts_with("0x03") && !kind.starts_with("0x12")) continue;
    const std::string vendor(trim(read_text(folder / "vendor")));
    found.nvidia |= vendor == "0x10de";
    found.amd |= vendor == "0x1002";
    found.intel |= vendor == "0x8086";
    // The GPU inside one of Intel's CPUs always has this address.
    found.intel_card |= vendor == "0x8086" && folder.filename() != "0000:00:02.0";
  }
  return found;
}

}  // namespace

Texts plugins_without_hardware(const Path& root) {
  const auto any_exists = [&](std::initializer_list<const char*> files) {
    return std::any_of(files.begin(), files.end(), [&](const char* file) {
      std::error_code ignored;
      return std::filesystem::exists(root / file, ignored);
    });
  };
  const GpuVendors bus = vendors_on_bus(root);
  // Under WSL, any vendor's GPU is behind /dev/dxg. A Jetson's is not on the PCI bus.
  const bool nvidia = bus.nvidia || any_exists({"dev/nvidiactl", "proc/driver/nvidia", "dev/dxg",
                                                "dev/nvgpu", "dev/nvhost-gpu"});
  const bool amd = bus.amd || any_exists({"dev/kfd", "dev/dxg"});
  const bool any = nvidia || amd || bus.intel || kHasMetal ||
                   any_exists({"dev/dri/renderD128", "dev/mali0", "dev/kgsl-3d0"});
  Texts reasons;
  if (!nvidia) reasons["cuda"] = "no NVIDIA GPU was seen, and no NVIDIA driver is loaded";
  if (!amd) reasons["hip"] = "no AMD GPU was seen, and there is no /dev/kfd";
  if (!any) reasons["opencl"] = "no GPU was seen. `assay info --device opencl` asks its drivers";
  if (!bus.intel_card && !kHasMetal)
    reasons["torch"] = "not asked for. `assay info --engine torch` shows your PyTorch";
  return reasons;
}

}  // namespace assay
