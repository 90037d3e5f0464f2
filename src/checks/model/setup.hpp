// A task with its configuration read, and its defaults filled in.
#pragma once

#include <assay/plan.hpp>
#include <vector>

#include "reading/model_config.hpp"

namespace assay::checks::model {

/// The types that weights are held in.
inline const std::vector<Dtype> kWeightTypes{Dtype::kFp64, Dtype::kFp32, Dtype::kTf32, Dtype::kFp16,
                                             Dtype::kBf16, Dtype::kFp8,  Dtype::kInt8};

struct Setup {
  ModelConfig config;
  Dtype dtype;
  std::uint64_t batch, context, tensor_parallel;

  /// What one device holds.
  [[nodiscard]] Decoder shard() const { return shard_of(config.decoder, tensor_parallel); }
};

/// Throws PlanError, naming the key or the option.
Setup setup_of(const ModelTask& task);

/// The numbers of devices that can share the model, from 1 up.
std::vector<std::uint64_t> splits_of(const Decoder& decoder);

}  // namespace assay::checks::model
