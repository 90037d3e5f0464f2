// The dedicated links between two GPUs, from each vendor's driver.
#pragma once

#include <filesystem>
#include <string>

#include "modules/gpu_link_table.h"

namespace assay::gpu {

/// The GPUs are given by their PCI addresses.
assay_gpu_route nvlink_route(const std::string& from, const std::string& to);
/// `root` is "/", or a tree that stands for it.
assay_gpu_route xgmi_route(const std::filesystem::path& root, const std::string& from,
                           const std::string& to);

}  // namespace assay::gpu
