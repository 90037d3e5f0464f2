#include "run/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/text.hpp"
#include "model/gpus.hpp"
#include "model/levels.hpp"
#include "model/pytorch.hpp"
#include "run/torch_engine.hpp"

namespace assay {
namespace {

struct Backend {
  std::string_view name, plugin, folder;
};

/// A card that several of them reach is measured through the first.
constexpr auto kKnownBackends = std::to_array<Backend>({{"cpu", "cpu", "cpu"},
                                                        {"cuda", "cuda", "gpu"},
                                                        {"hip", "hip", "gpu"},
                                                        {"mps", "torch", "torch"},
                                                        {"xpu", "torch", "torch"},
                                                        {"opencl", "opencl", "opencl"}});
constexpr std::array kEngines{"auto", "all", "native", "blas", "onednn", "torch"};

const Backend* backend_named(std::string_view name) {
  return std::find_if(kKnownBackends.begin(), kKnownBackends.end(),
                      [&](auto& each) { return each.name == name; });
}

std::string plugin_of(const std::string& backend) {
  const Backend* known = backend_named(backend);
  return known == kKnownBackends.end() ? backend : std::string(known->plugin);
}

/// One value of --device.
struct Selector {
  enum Kind { kAll, kGpus, kUuid, kBackend } kind;
  std::string name;
  std::optional<std::uint32_t> index{};
};

[[noreturn]] void refuse_device(const std::string& text) {
  throw PlanError(
      fmt::format("--device takes cpu, cuda, hip, rocm, opencl, mps or xpu, each with an "
                  "optional :INDEX, a UUID, gpu or all, not '{}'",
                  text));
}

Selector selector_of(const std::string& text) {
  std::string name = lower(text);
  if (name == "all") return {Selector::kAll, name};
  if (name == "gpu") return {Selector::kGpus, name};
  if (const std::string bare = bare_uuid(name);
      bare.size() >= 8 && bare.find_first_not_of("0123456789abcdef") == std::string::npos) {
    return {Selector::kUuid, bare};
  }
  std::optional<std::uint32_t> index;
  if (const std::size_t colon = name.find(':'); colon != std::string::npos) {
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data() + colon + 1, end, index.emplace());
    if (parsed.ec != std::errc{} || parsed.ptr != end) refuse_device(text);
    name.resize(colon);
  }
  return {Selector::kBackend, name == "rocm" ? "hip" : name, index};
}

/// Whether the same card is better measured through another back end, or another OpenCL driver.
bool is_shadowed(const Target& target, const std::vector<Target>& all) {
  const Device& device = target.device;
  return std::any_of(all.begin(), all.end(), [&](const Target& each) {
    const Device& other = each.device;
    const bool better =
        other.backend == device.backend
            ? device.backend == "opencl" && other.name != device.name && each.index < target.index
            : backend_named(other.backend) < backend_named(device.backend);
    if (!other.gpu || other.problem || !better) return false;
    // Apple's and Intel's devices carry no address in PyTorch.
    return same_card(device, other) || (other.backend == "mps" && device.backend == "opencl") ||
           (other.backend == "xpu" && device.name.starts_with("Intel"));
  });
}

bool matches(const Selector& selector, const Target& target, const std::vector<Target>& all) {
  const Device& device = target.device;
  const auto is_main_gpu = [&] {
    return device.gpu && !device.display && !is_shadowed(target, all);
  };
  switch (selector.kind) {
    case Selector::kAll: return device.backend == "cpu" || is_main_gpu();
    case Selector::kGpus: return is_main_gpu();
    case Selector::kUuid:
      return device.uuid && bare_uuid(*device.uuid).starts_with(selector.name) &&
             !is_shadowed(target, all);
    case Selector::kBackend: break;
  }
  const bool has_main_gpu = std::any_of(all.begin(), all.end(), [&](const Target& each) {
    return each.device.backend == selector.name && each.device.gpu && !each.device.display;
  });
  return device.backend == selector.name &&
         (selector.index ? selector.index == target.index : !device.display || !has_main_gpu);
}

/// Whether the selector asks for every card of this vendor.
bool includes_all_of(const Selector& selector, std::string_view vendor) {
  return selector.kind == Selector::kAll || selector.kind == Selector::kGpus ||
         (selector.kind == Selector::kBackend && !selector.index &&
          selector.name == backend_of(vendor));
}

/// A vendor's advice about its driver is of no use on a machine with only the other's cards.
std::optional<std::string> other_vendors_cards(const Selector& selector,
                                               const Inventory& inventory) {
  const std::vector<HostGpu>& gpus = inventory.gpus;
  const auto is_asked = [&](const HostGpu& gpu) { return backend_of(gpu.vendor) == selector.name; };
  if ((selector.name != "cuda" && selector.name != "hip") || gpus.empty() ||
      std::any_of(gpus.begin(), gpus.end(), is_asked))
    return std::nullopt;
  return fmt::format("this machine has no {} GPU, but it has {}. Use --device gpu.",
                     selector.name == "cuda" ? kNvidia : kAmd,
                     join(texts_of(gpus, [](const HostGpu& each) { return title_of(each); })));
}

std::string why_absent(const Selector& selector, const Inventory& inventory) {
  if (const auto others = other_vendors_cards(selector, inventory)) return *others;
  const std::string present =
      join(texts_of(merged_devices(inventory.targets), [](auto& each) { return each.id; }));
  for (const std::string& name : {selector.name, plugin_of(selector.name)}) {
    if (inventory.absent.contains(name)) return inventory.absent.at(name);
  }
  return present.empty() ? "there is no such device" : "there is no such device, only " + present;
}

std::string why_unlisted(std::string_view vendor, const Inventory& inventory) {
  const std::string backend = backend_of(vendor);
  const auto why = inventory.absent.find(backend);
  return why != inventory.absent.end()
             ? fmt::format("open to this job, but the back end {} did not start: {}", backend,
                           why->second)
             : fmt::format(
                   "open to this job, but not listed by the back end {}. See whether {} works, and "
                   "look for the driver's errors in dmesg.",
                   backend, vendor == kNvidia ? "nvidia-smi" : "rocminfo");
}

bool is_main_job(const Plan& plan) {
  return std::any_of(plan.tasks.begin(), plan.tasks.end(),
                     [](const Task& task) { return std::holds_alternative<CheckTask>(task); });
}

bool wants_cpu(const Plan& plan) {
  const bool only_numa = plan.tasks.size() == 1 && std::holds_alternative<NumaTask>(plan.tasks[0]);
  return plan.blas || plan.isa || plan.engine == "blas" || plan.engine == "onednn" || only_numa;
}

std::vector<std::string> default_devices(const Plan& plan, const Inventory& inventory) {
  const auto is_gpu = [&](const Target& each) {
    return each.device.gpu && !each.device.display &&
           (plan.engine != kTorch || contains(each.device.engines, kTorch) ||
            is_gpu_for_torch(each));
  };
  const auto is_unlisted = [](const HostGpu& each) { return each.state == GpuState::kUnlisted; };
  // A GPU that does not work counts too: the CPU must not be measured in its place.
  const bool any_gpu = std::any_of(inventory.targets.begin(), inventory.targets.end(), is_gpu) ||
                       std::any_of(inventory.gpus.begin(), inventory.gpus.end(), is_unlisted);
  if (is_main_job(plan) || task_in<PlacementTask>(plan) != nullptr) return {"all"};
  return {any_gpu && !wants_cpu(plan) ? "gpu" : "cpu"};
}

/// Among the plug-ins that serve one device, the one with the engine.
const Target* serving(const Plan& plan, const std::string& id, const std::vector<Target>& all) {
  const bool any = plan.engine == "auto" || plan.engine == "all" ||
                   (id != "cpu" && task_in<PlacementTask>(plan) != nullptr);
  for (const Target& target : all) {
    if (target.device.id != id) continue;
    // The CPU has a plug-in of its own, and PyTorch is no substitute for it.
    if (any ? id != "cpu" || !contains(target.device.engines, "torch")
            : contains(target.device.engines, plan.engine)) {
      return &target;
    }
  }
  return nullptr;
}

void require_known_engine(const Plan& plan, const Inventory& inventory) {
  std::vector<std::string> engines(kEngines.begin(), kEngines.end());
  for (const Target& target : inventory.targets) {
    for (const std::string& engine : target.device.engines) {
      if (!contains(engines, engine)) engines.push_back(engine);
    }
  }
  if (!contains(engines, plan.engine)) {
    throw PlanError(fmt::format("--engine takes one of {}, not '{}'", join(engines), plan.engine));
  }
  if (plan.blas && inventory.absent.contains("blas"))
    throw PlanError("--blas: " + inventory.absent.at("blas"));
}

class Chooser {
 public:
  Chooser(const Plan& plan, const Inventory& inventory) : plan_(plan), inventory_(inventory) {}

  void add(const std::string& text) {
    const Selector selector = selector_of(text);
    bool found = false;
    bool usable = false;
    for (const Target& target : inventory_.targets) {
      if (!matches(selector, target, inventory_.targets)) continue;
      found = true;
      if (!contains(seen_, target.device.id)) add(target);
      usable |= is_chosen([&](const Device& each) { return each.id == target.device.id; });
    }
    for (const std::string_view vendor : {kNvidia, kAmd}) {
      if (includes_all_of(selector, vendor)) found |= add_cards_without_back_end(vendor);
    }
    if (selector.kind == Selector::kAll && !contains(seen_, "cpu")) {
      add_problem("cpu", why_absent(selector_of("cpu"), inventory_), true);
      selection_.refused = true;
    } else if (!found) {
      add_problem(text, why_absent(selector, inventory_), true);
    }
    // The links between hosts need no device of the default's.
    selection_.refused |= !usable && (!plan_.devices.empty() || measures_devices(plan_));
  }

  Selection selection() && {
    // A card that this build of its own back end cannot use has been measured through OpenCL.
    for (Problem& problem : selection_.problems) {
      for (const Target& target : inventory_.targets) {
        if (target.device.id == problem.subject && target.device.problem &&
            is_chosen([&](const Device& each) {
              return each.backend == "opencl" && same_card(each, target.device);
            }))
          problem.requested = false;
      }
    }
    if (const auto problem = torch_problem(plan_, inventory_, unused_by_torch_))
      selection_.problems.push_back(*problem);
    return std::move(selection_);
  }

 private:
  /// `placement` is about the CPUs, and only looks at the GPUs that it finds.
  [[nodiscard]] bool needs_gpus() const {
    return !plan_.devices.empty() || task_in<PlacementTask>(plan_) == nullptr;
  }

  [[nodiscard]] bool is_chosen(const auto& wanted) const {
    return std::any_of(selection_.targets.begin(), selection_.targets.end(),
                       [&](const Target& each) { return wanted(each.device); });
  }

  void add_problem(const std::string& subject, const std::string& reason, bool required) {
    seen_.push_back(subject);
    selection_.problems.push_back({"", subject, reason, required});
  }

  /// Returns whether there are any.
  bool add_cards_without_back_end(std::string_view vendor) {
    std::vector<std::string> cards;
    for (const HostGpu& gpu : inventory_.gpus) {
      if (gpu.vendor == vendor && gpu.state == GpuState::kUnlisted) cards.push_back(title_of(gpu));
    }
    if (!cards.empty() && !contains(seen_, join(cards))) {
      add_problem(join(cards), why_unlisted(vendor, inventory_), needs_gpus());
      if (plan_.engine == kTorch) append(unused_by_torch_, cards);
    }
    const std::string backend = backend_of(vendor);
    const bool through_opencl = is_chosen([&](const Device& each) {
      return each.backend == "opencl" && vendor_of(each) == vendor &&
             !is_integrated_amd(each.architecture.value_or(""));
    });
    if (through_opencl && inventory_.absent.contains(backend) && !contains(seen_, backend)) {
      // CUDA serves all of NVIDIA's cards, so a node on which it does not start is broken.
      add_problem(backend,
                  "it did not start, so its GPUs were measured through OpenCL, far below their "
                  "limit: " +
                      inventory_.absent.at(backend),
                  vendor == kNvidia && contains(inventory_.plugins, backend));
    }
    return !cards.empty();
  }

  /// Returns whether there is no more to do for the device.
  bool add_through_torch(const Target& target) {
    const bool only = plan_.engine == kTorch;
    const auto& all = inventory_.targets;
    const auto view = std::find_if(all.begin(), all.end(), [&](const Target& each) {
      return each.device.id == target.device.id && is_torch_engine(each);
    });
    if (view == all.end()) {
      if (is_gpu_for_torch(target)) unused_by_torch_.push_back(target.device.id);
      return only && is_torch_installed(inventory_) &&
             (is_gpu_for_torch(target) || target.device.backend == "cpu");
    }
    if (only) selection_.targets.push_back(*view);
    if (!only && !is_torch_engine(target)) selection_.through_torch.push_back(*view);
    return only;
  }

  void add(const Target& target) {
    const Device& device = target.device;
    if (asks_for_torch(plan_) && add_through_torch(target)) return seen_.push_back(device.id);
    if (device.problem) return add_problem(device.id, *device.problem, needs_gpus() || !device.gpu);
    if (const Target* server = serving(plan_, device.id, inventory_.targets)) {
      seen_.push_back(device.id);
      return selection_.targets.push_back(*server);
    }
    const auto why = inventory_.absent.find(plan_.engine);
    const bool required = !plan_.devices.empty() || device.id == "cpu";
    selection_.refused |= required;
    add_problem(
        device.id,
        fmt::format("it has no engine {}: {}", plan_.engine,
                    why == inventory_.absent.end() ? "choose " + join(device.engines, " or ")
                                                   : why->second),
        required);
  }

  const Plan& plan_;
  const Inventory& inventory_;
  Selection selection_;
  std::vector<std::string> seen_, unused_by_torch_;
};

}  // namespace

bool asks_only_for_cpu(const Plan& plan) {
  if (plan.devices.empty()) return false;
  return std::all_of(plan.devices.begin(), plan.devices.end(),
                     [](const std::string& text) { return selector_of(text).name == "cpu"; });
}

PluginFiles plugins_for(const Plan& plan, const PluginFiles& installed, bool last_resort,
                        const Texts& without_hardware) {
  std::vector<std::string> names;
  // Expectations count devices, whichever of them are measured.
  bool open_ended = plan.devices.empty() || !plan.expectations.empty();
  bool needs_gpu = false;
  for (const std::string& text : plan.devices) {
    const Selector selector = selector_of(text);
    open_ended |= selector.kind != Selector::kBackend;
    needs_gpu |= selector.kind == Selector::kGpus || selector.kind == Selector::kUuid;
    if (selector.kind != Selector::kBackend) continue;
    names.push_back(plugin_of(selector.name));
    // If the vendor that was named has no card here, the other may.
    if (last_resort && (selector.name == "cuda" || selector.name == "hip"))
      append(names, {"cuda", "hip"});
    if (backend_named(selector.name) == kKnownBackends.end() && !installed.contains(selector.name))
      refuse_device(text);
  }
  const auto is_cpu_or_card = [](const std::string& name) {
    return name == "cpu" || name == "cuda" || name == "hip";
  };
  if (plan.engine == kTorch ||
      (asks_for_torch(plan) &&
       (open_ended || std::any_of(names.begin(), names.end(), is_cpu_or_card))))
    names.emplace_back(kTorch);
  // Only those three report where a GPU is, or copy between two.
  const bool locates = plan.devices.empty() && (task_in<PlacementTask>(plan) != nullptr ||
                                                task_in<LinkTask>(plan) != nullptr);
  const auto is_wanted = [&](const std::string& name) {
    if (contains(names, name)) return true;
    if (!open_ended || (locates && !is_cpu_or_card(name))) return false;
    if (name == kTorch) return last_resort && !without_hardware.contains(name);
    return !without_hardware.contains(name) || (last_resort && needs_gpu);
  };
  PluginFiles wanted = installed;
  std::erase_if(wanted, [&](const auto& each) { return !is_wanted(each.first); });
  return wanted;
}

Texts unbuilt_backends(const PluginFiles& installed) {
  Texts reasons;
  for (const Backend& backend : kKnownBackends) {
    if (installed.contains(std::string(backend.plugin))) continue;
    reasons[std::string(backend.plugin)] = fmt::format(
        "its plug-in is not built; rebuild assay with {} in the CMake option ASSAY_PLUGINS",
        backend.folder);
  }
  return reasons;
}

std::vector<Device> merged_devices(const std::vector<Target>& targets) {
  std::vector<Device> devices;
  for (const Target& target : targets) {
    const auto known = std::find_if(devices.begin(), devices.end(), [&](const Device& each) {
      return each.id == target.device.id;
    });
    if (known == devices.end()) {
      devices.push_back(target.device);
    } else {
      known->engines.insert(known->engines.end(), target.device.engines.begin(),
                            target.device.engines.end());
    }
  }
  return devices;
}

Selection select(const Plan& plan, const Inventory& inventory) {
  require_known_engine(plan, inventory);
  Chooser chooser(plan, inventory);
  for (const std::string& text :
       plan.devices.empty() ? default_devices(plan, inventory) : plan.devices) {
    chooser.add(text);
  }
  return std::move(chooser).selection();
}

}  // namespace assay
