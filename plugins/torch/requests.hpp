// Work, as requests to server.py.
#pragma once

#include <cstdint>

#include "python.hpp"

namespace assay::pytorch {

Request prepare_product_request(const assay_work& work, const assay_layout& layout);

/// ASSAY_OP_REDUCE needs `scratch`, a vector like its operands.
Request run_request(const assay_work& work, const assay_layout& layout,
                    const assay_matrix* operands, const assay_matrix& scratch,
                    std::uint64_t iterations);

}  // namespace assay::pytorch
