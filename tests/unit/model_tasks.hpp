// The configurations in tests/models.
#pragma once

#include <assay/plan.hpp>
#include <nlohmann/json.hpp>
#include <string>

#include "host/files.hpp"

namespace assay {

/// `changes` is a JSON merge patch, in which null removes a key.
inline ModelTask model_task(const std::string& name, const std::string& changes = "{}") {
  auto config = nlohmann::ordered_json::parse(
      read_text(ASSAY_SOURCE_DIRECTORY "/tests/models/" + name + ".json"));
  config.merge_patch(nlohmann::ordered_json::parse(changes));
  return {config.dump()};
}

}  // namespace assay
