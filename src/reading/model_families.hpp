// The architectures that assay can account for, as the `transformers` library builds them.
#pragma once

#include <cstdint>
#include <string_view>

#include "model/decoder.hpp"

namespace assay {

/// Which layers have a sliding window, in a configuration without `layer_types`.
enum class WindowRule {
  kNone,
  kAll,
  kEveryOther,
  kFiveInSix,  // or as `sliding_window_pattern` says
  // These need `use_sliding_window`:
  kAllIfUsed,
  kLaterIfUsed,      // from `max_window_layers` on
  kEveryOtherIfUsed  // before `max_window_layers`
};

/// Which keys give a family's biases, or its experts.
enum class BiasKeys { kNone, kAttention, kAttentionAndMlp, kQkv };
enum class ExpertKeys { kNone, kMixtral, kQwen, kQwenWithShared };

struct SizeKeys {
  const char* layers = "num_hidden_layers";
  const char* width = "hidden_size";
  const char* heads = "num_attention_heads";
  const char* mlp_width = "intermediate_size";
  const char* max_context = "max_position_embeddings";
};

/// What `transformers` takes for a key that is missing; 0 where it follows from other sizes.
struct FamilyDefaults {
  std::uint64_t key_value_heads = 0, head_width = 0, window = 0;
  bool tied_embeddings = false;
  // Only in a `text_config`, from which Google's files leave them out:
  std::uint64_t heads = 0, vocabulary = 0;
};

struct Family {
  std::string_view type;
  std::string_view aliases{};  // other types with the same decoder, separated by spaces
  LayerDesign design{};
  BiasKeys biases = BiasKeys::kNone;
  ExpertKeys experts = ExpertKeys::kNone;
  WindowRule windows = WindowRule::kNone;
  FamilyDefaults defaults{};
  SizeKeys keys{};
  /// As in GPT-2: positions are learned, heads are not grouped, and the MLP is four times as wide
  /// as the model unless its size is given.
  bool original = false;
};

inline constexpr Family kFamilies[] = {
    {.type = "llama", .biases = BiasKeys::kAttentionAndMlp},
    {.type = "mistral",
     .aliases = "ministral",
     .windows = WindowRule::kAll,
     .defaults = {.key_value_heads = 8, .window = 4096}},
    {.type = "ministral3",
     .windows = WindowRule::kAll,
     .defaults = {.key_value_heads = 8, .head_width = 128}},
    {.type = "mixtral",
     .experts = ExpertKeys::kMixtral,
     .windows = WindowRule::kAll,
     .defaults = {.key_value_heads = 8}},
    {.type = "qwen2",
     .design = {.qkv_bias = true},
     .windows = WindowRule::kLaterIfUsed,
     .defaults = {.key_value_heads = 32, .window = 4096}},
    {.type = "qwen2_vl",
     .aliases = "qwen2_vl_text qwen2_5_vl qwen2_5_vl_text",
     .design = {.qkv_bias = true},
     .windows = WindowRule::kLaterIfUsed,
     .defaults = {.key_value_heads = 8, .window = 4096}},
    {.type = "qwen2_moe",
     .biases = BiasKeys::kQkv,
     .experts = ExpertKeys::kQwenWithShared,
     .windows = WindowRule::kEveryOtherIfUsed,
     .defaults = {.key_value_heads = 16, .window = 4096}},
    {.type = "qwen3",
     .aliases = "qwen3_vl_text",
     .design = {.head_norms = true},
     .biases = BiasKeys::kAttention,
     .windows = WindowRule::kLaterIfUsed,
     .defaults = {.key_value_heads = 32, .head_width = 128, .window = 4096}},
    {.type = "qwen3_moe",
     .design = {.head_norms = true},
     .biases = BiasKeys::kAttention,
     .experts = ExpertKeys::kQwen,
     .windows = WindowRule::kAllIfUsed,
     .defaults = {.key_value_heads = 4, .window = 4096}},
    {.type = "gemma",
     .biases = BiasKeys::kAttention,
     .defaults = {.key_value_heads = 16, .head_width = 256, .tied_embeddings = true}},
    {.type = "gemma2",
     .design = {.norms = 4},
     .biases = BiasKeys::kAttention,
     .windows = WindowRule::kEveryOther,
     .defaults =
         {.key_value_heads = 4, .head_width = 256, .window = 4096, .tied_embeddings = true}},
    {.type = "gemma3_text",
     .aliases = "gemma3",
     .design = {.norms = 4, .head_norms = true},
     .biases = BiasKeys::kAttention,
     .windows = WindowRule::kFiveInSix,
     .defaults = {.key_value_heads = 4,
                  .head_width = 256,
                  .window = 4096,
                  .tied_embeddings = true,
                  .heads = 8,
                  .vocabulary = 262208}},
    {.type = "phi3", .design = {.fused = true}, .windows = WindowRule::kAll},
    {.type = "gpt2",
     .design = {.qkv_bias = true,
                .output_bias = true,
                .mlp_bias = true,
                .norm_bias = true,
                .gated = false,
                .fused = true,
                .transposed = false},
     .defaults = {.tied_embeddings = true},
     .keys = {"n_layer", "n_embd", "n_head", "n_inner", "n_positions"},
     .original = true},
};

}  // namespace assay
