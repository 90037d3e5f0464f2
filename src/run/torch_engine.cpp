#include "run/torch_engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "model/gpus.hpp"
#include "model/levels.hpp"
#include "model/pytorch.hpp"

namespace assay {

std::vector<Task> product_tasks(const Plan& plan) {
  std::vector<Task> tasks;
  for (const Task& task : plan.tasks) {
    if (std::holds_alternative<GemmTask>(task)) tasks.push_back(task);
    const auto* check = std::get_if<CheckTask>(&task);
    if (check != nullptr && includes(*check, *check_of(Task{GemmTask{}})))
      tasks.emplace_back(CheckTask{check->level, {CheckName::kGemm}, {}, check->max_celsius});
  }
  return tasks;
}

bool asks_for_torch(const Plan& plan) {
  return plan.engine == kTorch ||
         (plan.engine == "all" && (plan.tasks.empty() || !product_tasks(plan).empty()));
}

bool is_torch_engine(const Target& target) {
  const Device& device = target.device;
  return contains(device.engines, kTorch) &&
         (device.backend == "cpu" || device.backend == "cuda" || device.backend == "hip");
}

bool is_gpu_for_torch(const Target& target) {
  const Device& device = target.device;
  if (!device.gpu || device.display || is_integrated_amd(device.architecture.value_or("")))
    return false;
  return !vendor_of(device).empty() ||
         (device.backend == "opencl" && !target.has(ASSAY_DEVICE_HOST_MEMORY));
}

bool is_torch_installed(const Inventory& inventory) {
  return inventory.libraries.contains(kTorchVersion) || inventory.absent.contains(torch_on("cpu"));
}

std::vector<Target> take_torch_engines(const Plan& plan, Inventory& inventory) {
  const std::vector<Target> all = std::exchange(inventory.targets, {});
  const auto has_own_back_end = [&](const Device& device) {
    return std::any_of(all.begin(), all.end(), [&](const Target& each) {
      return each.device.backend == device.backend && !is_torch_engine(each);
    });
  };
  std::vector<Target> taken;
  for (const Target& target : all) {
    const Device& device = target.device;
    if (is_torch_engine(target) && device.problem) {
      inventory.absent[torch_on(device.id)] = *device.problem;
    } else if (!is_torch_engine(target) || (plan.engine == kTorch && !has_own_back_end(device))) {
      inventory.targets.push_back(target);
    } else if (asks_for_torch(plan)) {
      taken.push_back(target);
    }
  }
  return taken;
}

void add_torch_engines(std::vector<Target> engines, Inventory& inventory) {
  for (Target& engine : engines) {
    // Both number the cards as the vendor's runtime does.
    for (const Target& own : inventory.targets) {
      if (own.device.id != engine.device.id || own.device.problem) continue;
      engine.device = own.device;
      engine.device.engines = {kTorch};
      engine.flags |= own.flags & ASSAY_DEVICE_HOST_MEMORY;
    }
  }
  append(inventory.targets, engines);
}

std::optional<Problem> torch_problem(const Plan& plan, const Inventory& inventory,
                                     const std::vector<std::string>& unused_gpus) {
  if (!asks_for_torch(plan) || !is_torch_installed(inventory)) return std::nullopt;
  const bool required = plan.engine == kTorch;
  if (const std::string why = text_or_empty(inventory.absent, torch_on("cpu")); !why.empty())
    return Problem{"", kTorch, why, required, Cause::kLibraryFailed};
  if (unused_gpus.empty()) return std::nullopt;
  std::string why = text_or_empty(inventory.absent, torch_on(unused_gpus[0]));
  if (why.empty()) why = text_or_empty(inventory.absent, kTorchOnGpus);
  return Problem{"", kTorch,
                 fmt::format("PyTorch {} in {} is built for {}, and cannot use {}{}",
                             inventory.libraries.at(kTorchVersion),
                             text_or_empty(inventory.libraries, "Python"),
                             text_or_empty(inventory.libraries, kTorchBuiltFor), join(unused_gpus),
                             why.empty() ? "" : ": " + why),
                 required, Cause::kTorchNoGpu};
}

}  // namespace assay
