// Finds the worker and the plug-ins in the installation's lib/assay, never in the working folder.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace assay {

/// The worker's command line.
std::vector<std::string> worker_command();

/// Files by plug-in name. The absolute folders in ASSAY_PLUGIN_PATH come first.
std::map<std::string, std::string> find_plugins(const std::string& subfolder = "");

/// Whether the plug-in is part of the installation, and not from ASSAY_PLUGIN_PATH.
bool is_installed_plugin(const std::string& file);

}  // namespace assay
