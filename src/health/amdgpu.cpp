// An AMD GPU's record, from the files of the amdgpu driver.
#include "core/text.hpp"
#include "health/sysfs.hpp"
#include "model/health.hpp"

namespace assay::health {
namespace {

/// Each block of the chip has a file with lines such as "ue: 0", under one of two names.
void read_ras_counts(const Path& folder, PartHealth& gpu) {
  for (const Path& file : folder_entries(folder)) {
    const std::string name = file.filename();
    if (!name.ends_with("_err_count") &&
        (!name.starts_with("aca_") || path_exists(folder / (name.substr(4) + "_err_count"))))
      continue;
    const std::string text = read_text(file);
    add_to_reading(gpu, Indicator::kEccCorrected, field_in(text, "ce"));
    add_to_reading(gpu, Indicator::kEccUncorrected, field_in(text, "ue"));
  }
}

/// Lines of "PAGE : SIZE : STATE", where the page is Reserved, Pending, or Failed to be reserved.
void read_bad_pages(const Path& file, PartHealth& gpu) {
  for (const std::string& line : split(read_text(file), '\n')) {
    if (line.ends_with(": R")) add_to_reading(gpu, Indicator::kRetiredPages, 1);
    if (line.ends_with(": P")) set_reading(gpu, Indicator::kRepairPending, 1);
    if (line.ends_with(": F")) set_reading(gpu, Indicator::kRepairFailed, 1);
  }
}

}  // namespace

void read_amdgpu(const Path& root, PartHealth& gpu, std::vector<Unread>& unread) {
  const Path device = pci_folder(root, gpu.part.id);
  gpu.name = file_text(device / "product_name").value_or("");
  gpu.part.serial = file_text(device / "serial_number");
  gpu.firmware = file_text(device / "vbios_version");
  if (!gpu.in_job) return;  // reading xgmi_error clears it
  read_ras_counts(device / "ras", gpu);
  read_bad_pages(device / "ras/gpu_vram_bad_pages", gpu);
  set_reading(gpu, Indicator::kXgmiErrors, file_number(device / "xgmi_error"));
  set_reading(gpu, Indicator::kPcieReplays, file_number(device / "pcie_replay_count"));
  if (!has_reading(gpu, Indicator::kEccUncorrected))
    unread.push_back({"AMD RAS counts", "the card has no ECC, or its driver does not show them"});
}

}  // namespace assay::health
