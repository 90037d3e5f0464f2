// The engine `torch` is a second way to devices that have a back end of their own. Pure functions.
#pragma once

#include <assay/plan.hpp>
#include <optional>
#include <string>
#include <vector>

#include "device/plugin.hpp"

namespace assay {

/// The tasks that `--engine all` gives to PyTorch: other work has only one engine.
std::vector<Task> product_tasks(const Plan& plan);
bool asks_for_torch(const Plan& plan);

/// Whether it is PyTorch's view of the CPU or of a CUDA or ROCm device.
bool is_torch_engine(const Target& target);
/// Whether some build of PyTorch is meant to use this GPU.
bool is_gpu_for_torch(const Target& target);
bool is_torch_installed(const Inventory& inventory);

/// Removes PyTorch's views, so that each card is counted once, and returns those that work. With
/// `--engine torch`, cards that no other back end lists stay.
std::vector<Target> take_torch_engines(const Plan& plan, Inventory& inventory);
/// Puts them back, with what each device's own back end knows about it.
void add_torch_engines(std::vector<Target> engines, Inventory& inventory);

/// Why the installed PyTorch does not start, or cannot use these GPUs, each an id or a title.
std::optional<Problem> torch_problem(const Plan& plan, const Inventory& inventory,
                                     const std::vector<std::string>& unused_gpus);

}  // namespace assay
