#include "reading/model_config.hpp"

#include <gmock/gmock.h>

#include "model_tasks.hpp"
#include "support/scratch.hpp"

namespace assay {
namespace {

using ::testing::HasSubstr;

ModelConfig config_named(const std::string& name, const std::string& changes = "{}") {
  return parse_model_config(model_task(name, changes).config);
}

std::string config_refusal(const std::string& text) {
  try {
    parse_model_config(text);
  } catch (const PlanError& error) {
    return error.what();
  }
  return "accepted";
}

// `bench/run.py counts` gets these from the transformers library.
TEST(ModelConfig, HasAsManyParametersAsTransformersCounts) {
  const std::map<std::string, std::uint64_t> counts{
      {"gemma", 532'992},      {"gemma2", 564'672},
      {"gemma3", 9'905'824},   {"gpt2", 637'440},
      {"llama", 469'728},      {"llama-70b", 70'553'706'496},
      {"llava", 469'728},      {"llama-tied-with-biases", 599'552},
      {"mistral", 592'608},    {"ministral3", 1'300'992},
      {"mixtral", 2'489'568},  {"phi3", 469'728},
      {"qwen2", 470'528},      {"qwen2-moe", 657'536},
      {"qwen2.5-vl", 441'632}, {"qwen3", 564'032},
      {"qwen3-moe", 849'440}};
  for (const auto& [name, count] : counts)
    EXPECT_EQ(parameters_of(config_named(name).decoder), count) << name;
}

TEST(ModelConfig, ATokenUsesOnlyItsOwnExperts) {
  EXPECT_EQ(active_parameters_of(config_named("mixtral").decoder),
            2'489'568 - 5 * 6 * 3 * 96 * 200);
  EXPECT_EQ(active_parameters_of(config_named("llama").decoder), 469'728);
}

TEST(ModelConfig, FindsTheLayersWithASlidingWindow) {
  const auto layers = [](const char* name, const char* changes = "{}") {
    return config_named(name, changes).decoder.window_layers;
  };
  EXPECT_EQ(layers("llama", R"({"sliding_window": 64})"), 0);
  EXPECT_EQ(layers("mistral"), 5);
  EXPECT_EQ(layers("mixtral"), 0);
  EXPECT_EQ(layers("qwen2"), 2);
  EXPECT_EQ(layers("qwen2", R"({"use_sliding_window": false})"), 0);
  EXPECT_EQ(layers("qwen2-moe",
                   R"({"use_sliding_window": true, "sliding_window": 8, "max_window_layers": 4})"),
            2);
  EXPECT_EQ(layers("qwen3-moe", R"({"use_sliding_window": true})"), 5);
  EXPECT_EQ(layers("gemma2"), 3);
  EXPECT_EQ(layers("gemma2", R"({"num_hidden_layers": 2,
                                 "layer_types": ["sliding_attention", "sliding_attention"]})"),
            2);
  EXPECT_EQ(layers("gemma3"), 6);
  EXPECT_EQ(layers("gemma3", R"({"text_config": {"sliding_window_pattern": 2}})"), 4);
}

TEST(ModelConfig, SaysWhichDefaultsItTook) {
  EXPECT_THAT(config_named("gemma3").defaults, ::testing::Contains("text_config.head_dim = 256"));
  EXPECT_TRUE(config_named("gemma3").multimodal);
  EXPECT_TRUE(config_named("gemma2").defaults.empty());
  EXPECT_FALSE(config_named("gemma2").multimodal);
}

TEST(ModelConfig, ASizeThatIsAbsurdNegativeOrMissingIsNamed) {
  const std::map<std::string, std::vector<std::string>> required{
      {"llama",
       {"hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads",
        "vocab_size"}},
      {"gpt2", {"n_embd", "n_layer", "n_head", "n_positions", "vocab_size"}},
      {"mixtral", {"num_local_experts", "num_experts_per_tok", "intermediate_size"}},
      {"qwen2-moe", {"num_experts", "moe_intermediate_size", "shared_expert_intermediate_size"}}};
  for (const auto& [name, keys] : required) {
    for (const std::string& key : keys) {
      for (const char* value : {"null", "0", "-1", "1.5", "1e12", "\"96\"", "true", "[96]"}) {
        EXPECT_THAT(config_refusal(model_task(name, "{\"" + key + "\": " + value + "}").config),
                    ::testing::StartsWith(key + " is "))
            << value;
      }
    }
  }
}

TEST(ModelConfig, WhatItCannotAccountForIsRefusedWithTheCause) {
  for (const auto& [name, changes, cause] : std::vector<std::array<const char*, 3>>{
           {"llama", R"({"model_type": "mamba"})", "model_type is 'mamba'"},
           {"llama", R"({"model_type": null})", "model_type is missing"},
           {"llama", R"({"architectures": ["LlamaForTokenClassification"]})", "architectures"},
           {"llama", R"({"num_local_experts": 8})", "num_local_experts means a mixture"},
           {"llama", R"({"kv_lora_rank": 512})", "latent attention"},
           {"llama", R"({"num_key_value_heads": 4})", "num_key_value_heads is 4, which does not"},
           {"llama", R"({"hidden_size": 97})", "does not divide hidden_size (97)"},
           {"llama", R"({"head_dim": -8})", "head_dim is -8"},
           {"llama", R"({"head_dim": 4096, "num_attention_heads": 128})", "head_dim times"},
           {"llama", R"({"max_position_embeddings": 0})", "max_position_embeddings is 0"},
           {"llama", R"({"tie_word_embeddings": "no"})", "tie_word_embeddings"},
           {"gpt2", R"({"add_cross_attention": true})", "add_cross_attention is true"},
           {"mistral", R"({"sliding_window": -1})", "sliding_window is -1"},
           {"mixtral", R"({"num_experts_per_tok": 9})", "from 1 to 8"},
           {"mixtral",
            R"({"num_local_experts": 4096, "num_hidden_layers": 1024, "hidden_size": 65532,
                "intermediate_size": 1048576})",
            "10^15 parameters"},
           {"qwen2", R"({"max_window_layers": null})", "max_window_layers is missing"},
           {"qwen3", R"({"layer_types": ["full_attention"]})", "1 entries for 5 layers"},
           {"qwen3", R"({"num_hidden_layers": 1, "layer_types": ["linear_attention"]})",
            "layer_types has 'linear_attention'"},
           {"qwen3-moe", R"({"mlp_only_layers": [1, -1]})", "mlp_only_layers[1] is -1"},
           {"llava", R"({"text_config": {"hidden_size": null}})", "text_config.hidden_size is"},
           {"llava", R"({"text_config": {"model_type": "t5"}})", "text_config.model_type is 't5'"},
           {"llava", R"({"text_config": 1})", "text_config is 1"}}) {
    EXPECT_THAT(config_refusal(model_task(name, changes).config), HasSubstr(cause));
  }
  EXPECT_THAT(config_refusal(""), HasSubstr("empty"));
  EXPECT_THAT(config_refusal("[]"), HasSubstr("not a JSON object"));
  EXPECT_THAT(config_refusal("{\n\"a\": 1,"), HasSubstr("cut off at line 2"));
}

TEST(ModelConfig, ReadsAFolderAndAFileAsPeopleSaveIt) {
  const testing::Scratch folder;
  EXPECT_THROW(model_config_text(folder.path()), PlanError);
  std::string text = model_task("llama").config;
  text.insert(1, "\r\n\"vocab_size\": 1, \"time_step_limit\": [0.0, Infinity],\r\n");
  folder.write("config.json", "\xEF\xBB\xBF" + text + "\r\n");
  EXPECT_EQ(parameters_of(parse_model_config(model_config_text(folder.path())).decoder), 469'728);
  EXPECT_THROW(model_config_text(folder.write("weights", std::string((4 << 20) + 1, ' '))),
               PlanError);
}

}  // namespace
}  // namespace assay
