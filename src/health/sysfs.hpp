// What the kernel shows of the machine's parts, under a root folder.
#pragma once

#include <assay/report.hpp>

#include "host/files.hpp"

namespace assay::health {

/// Trimmed, and absent if it is empty or cannot be read.
std::optional<std::string> file_text(const Path& file);
std::optional<std::uint64_t> file_number(const Path& file);
/// In the order of their names, with numbers in names compared by value.
std::vector<Path> folder_entries(const Path& folder);
bool path_exists(const Path& path);
/// Whether the root has device files, which say what this job may use. A saved copy has none.
bool has_device_files(const Path& root);

// pci.cpp
Path pci_folder(const Path& root, const std::string& address);
/// Adds its link, its AER counts and its bridges.
void read_pci_device(const Path& root, PartHealth& part);
/// From its vital product data, which only root may read.
std::optional<std::string> pci_serial(const Path& device);
/// Whether the bridge sends peer-to-peer traffic up to the CPU. Only root can tell.
std::optional<bool> redirects_peer_traffic(const Path& bridge);

// amdgpu.cpp
void read_amdgpu(const Path& root, PartHealth& gpu, std::vector<Unread>& unread);

// ports.cpp
void read_ports(const Path& root, Health& health);

// host_records.cpp
/// Adds the host itself as the first part, and each memory module that has errors.
void read_host(const Path& root, Health& health);

// settings.cpp
/// Gives the host those of its settings that matter to the other parts.
void read_settings(const Path& root, Health& health);

}  // namespace assay::health
