// The engine "torch" of the CPU and of CUDA and ROCm devices, and the back ends "mps" and "xpu".
#include <map>
#include <memory>
#include <string>

#include "../common.hpp"
#include "device.hpp"

namespace assay::pytorch {
namespace {

struct Family {
  const char* backend;
  std::uint32_t flags;
  const char* needs;  // null where assay has a back end of its own, which explains an absence
};

constexpr std::uint32_t kCard = ASSAY_DEVICE_GPU | ASSAY_DEVICE_TRANSFERS;
constexpr Family kGpuFamilies[] = {
    {"cuda", kCard, nullptr},
    {"hip", kCard, nullptr},
    {"mps", ASSAY_DEVICE_GPU | ASSAY_DEVICE_HOST_MEMORY, "a Mac with Apple silicon"},
    {"xpu", kCard, "an Intel GPU, its Level Zero driver and a PyTorch built for xpu"},
};

/// The name under which it is said why PyTorch lists no GPU.
constexpr const char* kOnGpus = "PyTorch on GPUs";

struct Build {
  std::string version_text, interpreter, built_for, blas;

  [[nodiscard]] Version version() const {
    return {std::stoi(version_text), std::stoi(version_text.substr(version_text.find('.') + 1))};
  }
};

Build describe_build(Python& python) {
  const Fields fields = python.call({"describe"});
  return {fields.at(0), fields.at(1), fields.at(2), fields.at(3)};
}

struct Card {
  std::string name, uuid, pci_address, architecture;
  std::uint64_t memory_bytes;
  std::uint32_t units;
};

Card describe_card(Python& python, const char* backend, std::uint32_t index) {
  const Fields fields = python.call({"card", backend, index});
  return {fields.at(0),
          fields.at(1),
          fields.at(2),
          fields.at(3),
          std::stoull(fields.at(4)),
          static_cast<std::uint32_t>(std::stoul(fields.at(5)))};
}

void report_cpu(const assay_inventory& inventory, const char* problem) {
  const assay_device_info info = {
      .backend = "cpu", .flags = ASSAY_DEVICE_HOST_MEMORY, .engines = "torch", .problem = problem};
  inventory.device(inventory.context, &info);
}

void report_cards(Python& python, const Family& family, std::uint32_t count,
                  const assay_inventory& inventory) {
  std::map<std::string, std::string> problems;  // by architecture: starting a card takes long
  for (std::uint32_t index = 0; index < count; ++index) {
    const Card card = describe_card(python, family.backend, index);
    if (!card.architecture.empty() && !problems.contains(card.architecture))
      problems[card.architecture] = python.call({"lacks_kernels", index}).at(0);
    using plugins::or_null;
    const assay_device_info info = {.backend = family.backend,
                                    .index = index,
                                    .flags = family.flags,
                                    .name = or_null(card.name),
                                    .uuid = or_null(card.uuid),
                                    .pci_address = or_null(card.pci_address),
                                    .architecture = or_null(card.architecture),
                                    .engines = "torch",
                                    .problem = or_null(problems[card.architecture]),
                                    .memory_bytes = card.memory_bytes,
                                    .compute_units = card.units};
    inventory.device(inventory.context, &info);
  }
}

void report_family(Python& python, const Family& family, const Build& build,
                   const assay_inventory& inventory) {
  const auto absent = [&](const char* name, const std::string& reason) {
    inventory.absent(inventory.context, name, reason.c_str());
  };
  const std::string title = "PyTorch " + build.version_text;
  if (family.needs != nullptr && build.version() < kRecent)
    return absent(family.backend, title + " is too old for it. Install 2.5 or later");
  const Fields found = python.call({"count", family.backend});
  const auto count = static_cast<std::uint32_t>(std::stoul(found.at(0)));
  if (count == 0 && family.needs != nullptr)
    return absent(family.backend, title + " finds no such device. It needs " + family.needs);
  if (count == 0 && !found.at(1).empty()) return absent(kOnGpus, found[1]);
  report_cards(python, family, count, inventory);
}

void report_gpus(Python& python, const Build& build, const assay_inventory& inventory) {
  try {
    for (const Family& family : kGpuFamilies) report_family(python, family, build, inventory);
  } catch (const sdk::Failure& failure) {
    inventory.absent(inventory.context, kOnGpus, failure.what());
  }
}

struct Backend {
  static void devices(const assay_options& /*options*/, const assay_inventory& inventory) {
    try {
      Python python;
      const Build build = describe_build(python);
      inventory.library(inventory.context, "PyTorch", build.version_text.c_str());
      inventory.library(inventory.context, "PyTorch BLAS", build.blas.c_str());
      inventory.library(inventory.context, "PyTorch built for", build.built_for.c_str());
      inventory.library(inventory.context, "Python", build.interpreter.c_str());
      report_cpu(inventory, nullptr);
      report_gpus(python, build, inventory);
    } catch (const Broken& broken) {
      report_cpu(inventory, broken.what());
    } catch (const sdk::Failure& failure) {
      inventory.absent(inventory.context, "torch", failure.what());
    }
  }

  static std::unique_ptr<sdk::Device> open(const char* backend, std::uint32_t index,
                                           const assay_options& options) {
    const auto python = std::make_shared<Python>();
    Target target{backend, index, describe_build(*python).version()};
    if (target.is_cuda_or_hip())
      target.architecture = describe_card(*python, backend, index).architecture;
    std::unique_ptr<sdk::Device> device = open_device(python, target, options.threads);
    python->share_fate();
    return device;
  }
};

}  // namespace
}  // namespace assay::pytorch

const assay_plugin* assay_plugin_entry() {
  return assay::sdk::plugin_table<assay::pytorch::Backend>();
}
