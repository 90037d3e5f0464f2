#pragma once

#include <assay/report.hpp>

#include "host/files.hpp"

namespace assay {

/// Those of assay's own plug-ins that this machine shows no hardware for, each with the reason.
/// Their drivers take up to seconds to load, only to find nothing.
Texts plugins_without_hardware(const Path& root);

}  // namespace assay
