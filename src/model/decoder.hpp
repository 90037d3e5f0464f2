// The sizes of a language model, and what follows from them alone.
#pragma once

#include <cstdint>
#include <optional>

namespace assay {

/// In all sequences together. With the limits on a configuration, the cache's bytes fit 64 bits.
inline constexpr std::uint64_t kMaxTokens = std::uint64_t{1} << 30;
inline constexpr std::uint64_t kMaxParameters = 1'000'000'000'000'000;

/// How a family builds its layers.
struct LayerDesign {
  bool qkv_bias = false, output_bias = false, mlp_bias = false, norm_bias = false;
  std::uint64_t norms = 2;
  bool head_norms = false;  // of the queries and the keys
  bool gated = true;        // the MLP has three matrices, and not two
  bool fused = false;       // one matrix gives queries, keys and values, and one gives gate and up
  bool transposed = true;   // a weight has a row for each output, as in torch.nn.Linear
};

/// All zero in a dense model.
struct Experts {
  std::uint64_t layers = 0;  // that have experts instead of an MLP
  std::uint64_t count = 0, active = 0, width = 0;
  std::uint64_t shared_width = 0;  // of one more, which every token uses
};

/// A decoder-only transformer.
struct Decoder {
  std::uint64_t layers = 0, width = 0, mlp_width = 0, vocabulary = 0;
  std::uint64_t heads = 0, key_value_heads = 0, head_width = 0;
  std::optional<std::uint64_t> max_context{};
  bool learned_positions = false;  // it has an embedding for each position up to `max_context`
  bool tied_embeddings = false;
  std::uint64_t window_layers = 0, window = 0;  // those layers see only the last `window` tokens
  LayerDesign design{};
  Experts experts{};
};

/// Tied embeddings count once.
std::uint64_t parameters_of(const Decoder& decoder);
/// Without the experts that a token does not use.
std::uint64_t active_parameters_of(const Decoder& decoder);
/// The keys and values of one sequence.
std::uint64_t cache_elements(const Decoder& decoder, std::uint64_t context);

/// Whether each of so many devices can have whole heads.
bool can_be_split(const Decoder& decoder, std::uint64_t devices);
/// One device's part under tensor parallelism. Each has all norms and routers, and at least one
/// key-value head.
Decoder shard_of(Decoder decoder, std::uint64_t devices);

}  // namespace assay
