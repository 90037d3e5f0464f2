// The two forms of nvidia-smi's output, as lists of fields.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace assay::health {

struct SmiGpu {
  std::string id;  // its PCI address, or "GPU 3"
  /// By their paths, such as "Remapped Rows/Pending" or "remapped_rows/remapped_row_pending".
  std::map<std::string, std::string, std::less<>> fields{};
  std::optional<std::string> error{};  // why nvidia-smi could not open it
};

struct SmiOutput {
  bool is_xml = false;
  std::uint64_t attached = 0;
  std::string driver;  // its version
  std::vector<SmiGpu> gpus;
};

/// Other text may stand before and after it. Throws PlanError.
SmiOutput parse_smi_output(std::string_view text);

}  // namespace assay::health
