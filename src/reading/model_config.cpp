#include "reading/model_config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "core/text.hpp"
#include "reading/config_keys.hpp"
#include "reading/json_text.hpp"
#include "reading/model_families.hpp"
#include "reading/text_file.hpp"

namespace assay {
namespace {

// docs/limits.md states the same. Within these, no count of parameters overflows.
constexpr std::size_t kMaxConfigBytes = 4 << 20;
constexpr std::uint64_t kMaxLayers = 1 << 10, kMaxWidth = 1 << 16, kMaxMlpWidth = 1 << 20,
                        kMaxHeads = 1 << 10, kMaxHeadWidth = 1 << 12, kMaxAttentionWidth = 1 << 18,
                        kMaxVocabulary = 1 << 24, kMaxExperts = 1 << 12;

std::string quoted_value(const std::string& text) {
  constexpr std::size_t kShown = 60;
  return "'" + text.substr(0, kShown) + "'";
}

const Family& family_of(const ConfigKeys& keys, const std::string& type) {
  for (const Family& family : kFamilies) {
    if (family.type == type || contains(split(family.aliases, ' '), type)) return family;
  }
  keys.refuse("model_type",
              fmt::format("is {}, an architecture that assay cannot account for. It knows {}",
                          quoted_value(type),
                          join(texts_of(kFamilies, [](const Family& each) { return each.type; }))));
}

/// A known `model_type` is also used for encoders, classifiers and models with code of their own.
void require_plain_decoder(const ConfigKeys& keys, const Family& family) {
  const std::string unknown = "which assay cannot account for in " + std::string(family.type);
  for (const char* key :
       {"is_encoder_decoder", "add_cross_attention", "use_bidirectional_attention"}) {
    if (keys.flag(key).value_or(false)) keys.refuse(key, "is true, " + unknown);
  }
  if (keys.has("kv_lora_rank")) keys.refuse("kv_lora_rank", "means latent attention, " + unknown);
  for (const char* key : {"num_local_experts", "num_experts", "n_routed_experts"}) {
    if (family.experts == ExpertKeys::kNone && keys.number(key, 0, kMaxExperts).value_or(0) > 1)
      keys.refuse(key, "means a mixture of experts, " + unknown);
  }
}

void require_generator(const ConfigKeys& keys) {
  const auto names = keys.texts("architectures");
  const auto generates = [](const std::string& name) {
    return name.ends_with("ForCausalLM") || name.ends_with("LMHeadModel") ||
           name.ends_with("ForConditionalGeneration");
  };
  if (!names || names->empty() || std::ranges::any_of(*names, generates)) return;
  keys.refuse("architectures", fmt::format("has {}, but assay covers only models that generate "
                                           "text, such as LlamaForCausalLM",
                                           quoted_value(names->front())));
}

void read_heads(ConfigKeys& keys, const Family& family, Decoder& decoder) {
  const std::uint64_t heads = decoder.heads;
  std::optional<std::uint64_t> head_width;
  decoder.key_value_heads = heads;
  if (!family.original) {
    head_width = keys.size_or("head_dim", kMaxHeadWidth, family.defaults.head_width);
    decoder.key_value_heads =
        keys.size_or("num_key_value_heads", kMaxHeads, family.defaults.key_value_heads)
            .value_or(heads);
  }
  const auto refuse_unless_divides = [&](const char* key, std::uint64_t part, const char* whole_key,
                                         std::uint64_t whole) {
    if (whole % part == 0) return;
    keys.refuse(key, fmt::format("is {}, which does not divide {} ({})", part,
                                 keys.path_of(whole_key), whole));
  };
  if (!head_width)
    refuse_unless_divides(family.keys.heads, heads, family.keys.width, decoder.width);
  refuse_unless_divides("num_key_value_heads", decoder.key_value_heads, family.keys.heads, heads);
  decoder.head_width = head_width.value_or(decoder.width / heads);
  if (heads * decoder.head_width > kMaxAttentionWidth) {
    keys.refuse("head_dim", fmt::format("times {} is over the limit of {}",
                                        keys.path_of(family.keys.heads), kMaxAttentionWidth));
  }
}

LayerDesign design_of(const ConfigKeys& keys, const Family& family) {
  LayerDesign design = family.design;
  if (family.biases == BiasKeys::kQkv) design.qkv_bias = keys.flag("qkv_bias").value_or(true);
  if (family.biases == BiasKeys::kAttention || family.biases == BiasKeys::kAttentionAndMlp)
    design.qkv_bias = design.output_bias = keys.flag("attention_bias").value_or(false);
  if (family.biases == BiasKeys::kAttentionAndMlp)
    design.mlp_bias = keys.flag("mlp_bias").value_or(false);
  return design;
}

Experts experts_of(const ConfigKeys& keys, ExpertKeys kind, std::uint64_t layers) {
  if (kind == ExpertKeys::kNone) return {};
  const bool mixtral = kind == ExpertKeys::kMixtral;
  // Releases of `transformers` differ in which of the two they write.
  const bool local = keys.has("num_local_experts") || (mixtral && !keys.has("num_experts"));
  Experts experts;
  experts.count = keys.size(local ? "num_local_experts" : "num_experts", kMaxExperts);
  experts.active = keys.size("num_experts_per_tok", experts.count);
  experts.width = keys.size(mixtral ? "intermediate_size" : "moe_intermediate_size", kMaxMlpWidth);
  if (kind == ExpertKeys::kQwenWithShared)
    experts.shared_width = keys.size("shared_expert_intermediate_size", kMaxMlpWidth);
  experts.layers = layers;
  if (mixtral) return experts;
  const std::uint64_t step = keys.number("decoder_sparse_step", 1, kMaxLayers).value_or(1);
  const std::vector<std::uint64_t> dense = keys.numbers("mlp_only_layers");
  for (std::uint64_t layer = 0; layer < layers; ++layer) {
    if ((layer + 1) % step != 0 || contains(dense, layer)) --experts.layers;
  }
  return experts;
}

std::uint64_t listed_window_layers(const ConfigKeys& keys, const std::vector<std::string>& types,
                                   std::uint64_t layers) {
  if (types.size() != layers)
    keys.refuse("layer_types", fmt::format("has {} entries for {} layers", types.size(), layers));
  for (const std::string& type : types) {
    if (type != "full_attention" && type != "sliding_attention")
      keys.refuse("layer_types", "has " + quoted_value(type) + ", which assay cannot account for");
  }
  return static_cast<std::uint64_t>(std::ranges::count(types, "sliding_attention"));
}

std::uint64_t window_layers_of(const ConfigKeys& keys, WindowRule rule, std::uint64_t layers) {
  const auto types = keys.texts("layer_types");
  const std::uint64_t listed = types ? listed_window_layers(keys, *types, layers) : 0;
  if (rule == WindowRule::kNone ||
      (rule >= WindowRule::kAllIfUsed && !keys.flag("use_sliding_window").value_or(false))) {
    return 0;
  }
  if (types) return listed;
  const auto first_layers = [&] {
    if (const auto given = keys.number("max_window_layers", 0, kMaxLayers))
      return std::min(layers, *given);
    keys.refuse("max_window_layers", "is missing, although use_sliding_window is true");
  };
  switch (rule) {
    case WindowRule::kEveryOther: return (layers + 1) / 2;
    case WindowRule::kFiveInSix:
      return layers - layers / keys.number("sliding_window_pattern", 1, kMaxLayers).value_or(6);
    case WindowRule::kLaterIfUsed: return layers - first_layers();
    case WindowRule::kEveryOtherIfUsed: return (first_layers() + 1) / 2;
    default: return layers;
  }
}

Decoder decoder_of(ConfigKeys& keys, const Family& family, bool nested) {
  const auto size = [&](const char* key, std::uint64_t most, std::uint64_t usual) {
    const auto found = keys.size_or(key, most, nested ? usual : 0);
    return found ? *found : keys.size(key, most);
  };
  Decoder decoder;
  decoder.width = keys.size(family.keys.width, kMaxWidth);
  decoder.layers = keys.size(family.keys.layers, kMaxLayers);
  decoder.heads = size(family.keys.heads, kMaxHeads, family.defaults.heads);
  decoder.vocabulary = size("vocab_size", kMaxVocabulary, family.defaults.vocabulary);
  read_heads(keys, family, decoder);
  decoder.design = design_of(keys, family);
  decoder.experts = experts_of(keys, family.experts, decoder.layers);
  decoder.mlp_width =
      family.original || decoder.experts.layers == decoder.layers
          ? keys.number(family.keys.mlp_width, 1, kMaxMlpWidth).value_or(4 * decoder.width)
          : keys.size(family.keys.mlp_width, kMaxMlpWidth);
  decoder.learned_positions = family.original;
  decoder.max_context = family.original ? keys.size(family.keys.max_context, kMaxTokens)
                                        : keys.number(family.keys.max_context, 1, kMaxTokens);
  if (const std::uint64_t layers = window_layers_of(keys, family.windows, decoder.layers)) {
    decoder.window = keys.size_or("sliding_window", kMaxTokens, family.defaults.window).value_or(0);
    decoder.window_layers = decoder.window == 0 ? 0 : layers;
  }
  if (parameters_of(decoder) > kMaxParameters) {
    keys.refuse(family.keys.layers,
                "and the number and width of the experts give more than the "
                "limit of 10^15 parameters");
  }
  return decoder;
}

/// A multimodal model can say so in either place.
bool ties_embeddings(const ConfigKeys& outer, const ConfigKeys& own, const Family& family) {
  const auto by_outer = outer.flag("tie_word_embeddings");
  const auto by_own = own.flag("tie_word_embeddings");
  if (!by_outer && !by_own) return family.defaults.tied_embeddings;
  return by_outer.value_or(false) || by_own.value_or(false);
}

std::optional<std::string> dtype_in(const ConfigKeys& keys) {
  return keys.text(keys.has("dtype") ? "dtype" : "torch_dtype");
}

}  // namespace

std::string model_config_text(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return as_utf8(file_bytes(path, kMaxConfigBytes));
  const fs::path file = fs::path(path) / "config.json";
  if (!fs::exists(file, ignored)) throw PlanError("this folder has no config.json");
  return as_utf8(file_bytes(file, kMaxConfigBytes));
}

ModelConfig parse_model_config(const std::string& text) {
  if (!trim(text).empty() && !trim(text).starts_with('{'))
    throw PlanError("it is not a JSON object; give the model's config.json, or its folder");
  JsonParser parser;
  const ConfigKeys outer(value_as<simdjson::dom::object>(json_in(text, parser), "an object"), "");
  const std::optional<ConfigKeys> nested = outer.object("text_config");
  ConfigKeys keys = nested.value_or(outer);
  std::optional<std::string> type = keys.text("model_type");
  if (!type) type = outer.text("model_type");
  if (!type) keys.refuse("model_type", "is missing; give the config.json of a Hugging Face model");
  const Family& family = family_of(keys.has("model_type") ? keys : outer, *type);
  require_generator(outer);
  require_plain_decoder(keys, family);

  ModelConfig config{*type, decoder_of(keys, family, nested.has_value())};
  config.decoder.tied_embeddings = ties_embeddings(outer, keys, family);
  config.dtype = dtype_in(outer) ? dtype_in(outer) : dtype_in(keys);
  // MLX writes the second.
  config.quantized = outer.has("quantization_config") || outer.has("quantization") ||
                     keys.has("quantization_config");
  config.multimodal = nested || outer.has("vision_config");
  config.defaults = keys.defaults_taken();
  return config;
}

}  // namespace assay
