// Which plug-ins to ask, and which of their devices to measure. Pure functions.
#pragma once

#include <assay/plan.hpp>
#include <map>
#include <string>
#include <vector>

#include "device/plugin.hpp"

namespace assay {

/// Files by plug-in name.
using PluginFiles = std::map<std::string, std::string>;

bool asks_only_for_cpu(const Plan& plan);

/// The plug-ins that could serve the plan. Throws PlanError for a device name that is none.
/// Those `without_hardware` are left out unless the plan names them, or needs a GPU and this is the
/// `last_resort`. PyTorch takes seconds to load, so unless it is named it waits for that too.
PluginFiles plugins_for(const Plan& plan, const PluginFiles& installed, bool last_resort,
                        const Texts& without_hardware = {});

/// For each built-in back end without a plug-in, how to get it.
Texts unbuilt_backends(const PluginFiles& installed);

/// The devices for the report. One that several plug-ins serve appears once, with all its engines.
std::vector<Device> merged_devices(const std::vector<Target>& targets);

struct Selection {
  std::vector<Target> targets;
  std::vector<Target> through_torch;  // some of the same devices again, for `--engine all`
  std::vector<Problem> problems;
  bool refused = false;  // something that was asked for is not there, so nothing is measured
};

/// Throws PlanError for an engine that does not exist.
Selection select(const Plan& plan, const Inventory& inventory);

}  // namespace assay
