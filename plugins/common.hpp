// Small helpers that several plug-ins use.
#pragma once

#include <algorithm>
#include <assay/sdk/audit.hpp>
#include <assay/sdk/backend.hpp>
#include <string>
#include <vector>

namespace assay::plugins {

/// Unknown text is null in the C interface.
inline const char* or_null(const std::string& text) {
  return text.empty() ? nullptr : text.c_str();
}

/// 16 bytes in the form that nvidia-smi prints.
inline std::string uuid_text(std::string prefix, const char* bytes) {
  for (int at = 0; at < 16; ++at) {
    if (at == 4 || at == 6 || at == 8 || at == 10) prefix += '-';
    const auto byte = static_cast<unsigned char>(bytes[at]);
    prefix += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  }
  return prefix;
}

/// A newer core may pass an enumerator that the plug-in was not built with.
inline void require_known(bool known, const char* what) {
  if (known) return;
  throw sdk::Failure(ASSAY_UNSUPPORTED, std::string("this plug-in does not know the ") + what);
}

inline void require_known(const assay_matrix& matrix, const assay_pattern& pattern = {}) {
  require_known(matrix.format <= sdk::kLastFormat, "format");
  require_known(pattern.kind < ASSAY_PATTERN_COUNT, "pattern");
}

/// The rules about arithmetic are defined only for fp32.
inline void require_known(const assay_audit& audit) {
  require_known(sdk::extent_of(audit), audit.pattern);
  if (audit.rule == ASSAY_RULE_PATTERN) return;
  const bool fp32 = sdk::extent_of(audit).format == ASSAY_FORMAT_F32;
  require_known(audit.rule <= (fp32 ? ASSAY_RULE_PIPELINE : ASSAY_RULE_CHECKSUM), "rule");
}

/// Whether a back end's loop for memory tests applies: the matrix is one row of 32-bit words, and
/// its position is a multiple of the `block_words` that the loop handles at a time.
inline bool is_memory_test(const assay_matrix& matrix, const assay_pattern& pattern,
                           std::uint64_t block_words) {
  return matrix.format == ASSAY_FORMAT_I32 && matrix.rows == 1 && matrix.col_stride == 1 &&
         sdk::is_memory_pattern(pattern) && pattern.spacing <= 1 &&
         pattern.origin % block_words == 0;
}

/// A permutation's axes in the output's order, innermost first. Axes of extent 1 are dropped, and
/// neighbours that are contiguous in both operands are joined.
inline std::vector<assay_axis> simplified_axes(const assay_work& work) {
  if (work.axis_count > ASSAY_MAX_AXES) {
    throw sdk::Failure(ASSAY_UNSUPPORTED, "a permutation has too many axes");
  }
  std::vector<assay_axis> sorted(work.axes, work.axes + work.axis_count), joined;
  std::erase_if(sorted, [](const assay_axis& axis) { return axis.extent == 1; });
  std::sort(sorted.begin(), sorted.end(),
            [](const assay_axis& a, const assay_axis& b) { return a.to_stride < b.to_stride; });
  for (const assay_axis& axis : sorted) {
    if (!joined.empty() && axis.from_stride == joined.back().from_stride * joined.back().extent &&
        axis.to_stride == joined.back().to_stride * joined.back().extent) {
      joined.back().extent *= axis.extent;
    } else {
      joined.push_back(axis);
    }
  }
  return joined;
}

}  // namespace assay::plugins
