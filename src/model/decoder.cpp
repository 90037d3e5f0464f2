#include "model/decoder.hpp"

#include <algorithm>

namespace assay {
namespace {

std::uint64_t norm_parameters(const Decoder& decoder) {
  return decoder.width * (decoder.design.norm_bias ? 2 : 1);
}

std::uint64_t attention_parameters(const Decoder& decoder) {
  const LayerDesign& design = decoder.design;
  const std::uint64_t queries = decoder.heads * decoder.head_width;
  const std::uint64_t qkv = queries + 2 * decoder.key_value_heads * decoder.head_width;
  return (qkv + queries) * decoder.width + (design.qkv_bias ? qkv : 0) +
         (design.output_bias ? decoder.width : 0) +
         (design.head_norms ? 2 * decoder.head_width : 0);
}

std::uint64_t mlp_parameters(const Decoder& decoder, std::uint64_t inner) {
  const std::uint64_t widened = (decoder.design.gated ? 2 : 1) * inner;
  return (widened + inner) * decoder.width +
         (decoder.design.mlp_bias ? widened + decoder.width : 0);
}

/// The router has a row for each expert, and one that weighs the shared expert.
std::uint64_t mixture_parameters(const Decoder& decoder) {
  const Experts& experts = decoder.experts;
  const std::uint64_t shared =
      experts.shared_width == 0 ? 0 : decoder.width + mlp_parameters(decoder, experts.shared_width);
  return experts.count * (decoder.width + mlp_parameters(decoder, experts.width)) + shared;
}

}  // namespace

std::uint64_t parameters_of(const Decoder& decoder) {
  const std::uint64_t embeddings = (decoder.tied_embeddings ? 1 : 2) * decoder.vocabulary +
                                   (decoder.learned_positions ? decoder.max_context.value() : 0);
  const std::uint64_t norms = decoder.layers * decoder.design.norms + 1;
  return embeddings * decoder.width + norms * norm_parameters(decoder) +
         decoder.layers * attention_parameters(decoder) +
         (decoder.layers - decoder.experts.layers) * mlp_parameters(decoder, decoder.mlp_width) +
         decoder.experts.layers * mixture_parameters(decoder);
}

std::uint64_t active_parameters_of(const Decoder& decoder) {
  const Experts& experts = decoder.experts;
  return parameters_of(decoder) -
         experts.layers * (experts.count - experts.active) * mlp_parameters(decoder, experts.width);
}

std::uint64_t cache_elements(const Decoder& decoder, std::uint64_t context) {
  const std::uint64_t tokens = (decoder.layers - decoder.window_layers) * context +
                               decoder.window_layers * std::min(context, decoder.window);
  return 2 * tokens * decoder.key_value_heads * decoder.head_width;
}

bool can_be_split(const Decoder& decoder, std::uint64_t devices) {
  return decoder.heads % devices == 0 &&
         (decoder.key_value_heads % devices == 0 || devices % decoder.key_value_heads == 0);
}

Decoder shard_of(Decoder decoder, std::uint64_t devices) {
  for (std::uint64_t* size :
       {&decoder.heads, &decoder.key_value_heads, &decoder.mlp_width, &decoder.vocabulary,
        &decoder.experts.width, &decoder.experts.shared_width}) {
    *size = (*size + devices - 1) / devices;
  }
  return decoder;
}

}  // namespace assay
