#include "checks/model/setup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "model/parse.hpp"
#include "model/validate.hpp"

namespace assay::checks::model {
namespace {

constexpr std::uint64_t kUsualContext = 2048;

/// `transformers` too takes fp32 where the file names no type.
Dtype stored_type(const ModelConfig& config) {
  if (config.quantized) {
    throw PlanError(
        "quantization_config describes weights that assay cannot account for. Give --dtype to "
        "measure the same model in a plain type");
  }
  if (!config.dtype) return Dtype::kFp32;
  for (const Dtype dtype : kWeightTypes) {
    if (*config.dtype == name_of(dtype) ||
        contains(split(info_of(dtype).aliases, ' '), *config.dtype)) {
      return dtype;
    }
  }
  throw PlanError(
      fmt::format("dtype or torch_dtype is '{}', which assay does not know; give --dtype",
                  config.dtype->substr(0, 40)));
}

void require_options(const Setup& setup) {
  const Decoder& decoder = setup.config.decoder;
  if (!contains(kWeightTypes, setup.dtype)) {
    throw PlanError("--dtype takes one of " +
                    join(texts_of(kWeightTypes, [](Dtype each) { return name_of(each); })) +
                    ", not " + name_of(setup.dtype));
  }
  require("--batch", setup.batch, 1, kMaxTokens);
  require("--context", setup.context, 1, kMaxTokens);
  if (setup.batch * setup.context > kMaxTokens)
    throw PlanError("--batch times --context is over the limit of 2^30 tokens");
  if (decoder.learned_positions && setup.context > decoder.max_context) {
    throw PlanError(
        fmt::format("--context is {}, but the model has only {} positions (n_positions)",
                    setup.context, decoder.max_context.value()));
  }
  if (const auto splits = splits_of(decoder); !contains(splits, setup.tensor_parallel)) {
    throw PlanError(fmt::format(
        "--tensor-parallel {} cannot divide {} attention heads and {} key-value heads; use one of "
        "{}",
        setup.tensor_parallel, decoder.heads, decoder.key_value_heads,
        join(texts_of(splits, [](std::uint64_t each) { return std::to_string(each); }))));
  }
}

}  // namespace

Setup setup_of(const ModelTask& task) {
  Setup setup{{}, {}, task.batch, 0, task.tensor_parallel};
  try {
    setup.config = parse_model_config(task.config);
    setup.dtype = task.dtype ? *task.dtype : stored_type(setup.config);
  } catch (const PlanError& error) {
    throw PlanError(task.path + ": " + error.what());
  }
  setup.context = task.context.value_or(
      std::min(kUsualContext, setup.config.decoder.max_context.value_or(kUsualContext)));
  require_options(setup);
  return setup;
}

std::vector<std::uint64_t> splits_of(const Decoder& decoder) {
  std::vector<std::uint64_t> splits;
  for (std::uint64_t devices = 1; devices <= decoder.heads; ++devices) {
    if (can_be_split(decoder, devices)) splits.push_back(devices);
  }
  return splits;
}

}  // namespace assay::checks::model
