// Parses a file's text as JSON.
#pragma once

#include <string>

#include "reading/decode.hpp"

namespace assay {

/// The text is UTF-8. Throws PlanError with the cause.
Element json_in(std::string text, JsonParser& parser);

}  // namespace assay
