// The second part of an --expect key for a product: "fp32", or "fp32 1x4096x4096 NT batch 8".
#pragma once

#include <assay/plan.hpp>
#include <string>
#include <string_view>

namespace assay {

/// A minimum that has no rate yet. Throws PlanError if the key names no product.
Floor product_floor(const std::string& check, std::string_view key);

}  // namespace assay
