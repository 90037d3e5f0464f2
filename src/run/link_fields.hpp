// The JSON keys of what both a worker and another rank are sent about links.
#pragma once

#include "checks/link/steps.hpp"
#include "report/fields.hpp"

namespace assay {

ASSAY_FIELDS(GroupPlace, module, places, first, size, bytes, cpus);
ASSAY_FIELDS(GroupOpened, addresses);
ASSAY_FIELDS(Transfer, op, bytes, addresses);

}  // namespace assay
