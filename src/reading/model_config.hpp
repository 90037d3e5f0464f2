// Reads a Hugging Face config.json. Errors are PlanError, and name the key.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/decoder.hpp"

namespace assay {

struct ModelConfig {
  std::string type;  // the decoder's `model_type`
  Decoder decoder;
  std::optional<std::string> dtype;  // as it is written there
  bool quantized = false;
  bool multimodal = false;            // the decoder is only a part of the model
  std::vector<std::string> defaults;  // keys that were missing, as "head_dim = 256"
};

/// The UTF-8 text of the file, or of config.json in the folder. The caller adds the path to errors.
std::string model_config_text(const std::string& path);
ModelConfig parse_model_config(const std::string& text);

}  // namespace assay
