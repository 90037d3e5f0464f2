// NVML as far as links use it. ASSAY_LINK_NVLINKS is `switch`, for 18 links of each GPU to a
// switch, or `bridge`, for 4 links between GPUs 0 and 1. Each carries ASSAY_LINK_MBPS, or 25,000
// MB/s.
#pragma once

/// Null if there is no such function.
void* nvml_function(const char* name);
