// From the products' rates to tokens a second.
#include <fmt/format.h>

#include <algorithm>

#include "checks/model/fit.hpp"
#include "checks/model/model.hpp"
#include "checks/model/products.hpp"
#include "core/text.hpp"
#include "model/names.hpp"
#include "model/result.hpp"

namespace assay::checks::model {
namespace {

using Measured = std::vector<const Result*>;

/// At the rate of the fastest sample, since the estimate is an upper one and noise only slows.
std::optional<ProductTime> time_of(const ModelProduct& product, const Measured& results) {
  std::optional<ProductTime> best;
  for (const Result* result : results) {
    if (text_in(result->params, "phase") != name_of(product.phase) ||
        text_in(result->params, "product") != product.name) {
      continue;
    }
    if (result->status == Status::kFail && !result->verified) return std::nullopt;
    if (!result->verified || !result->rate || !result->seconds) continue;
    const double rate = result->rate->value * result->seconds->median / result->seconds->min;
    const double seconds = product.operations * product.unmasked_share.value_or(1) / rate;
    if (best && best->seconds <= seconds) continue;
    best = {product.phase, product.name, result->engine, seconds};
    if (result->ceiling) best->bound = result->ceiling->bound;
  }
  return best;
}

/// Empty unless every product of the phase was verified.
std::vector<ProductTime> times_of(const Model& model, Phase phase, const Measured& results) {
  std::vector<ProductTime> times;
  for (const ModelProduct& product : model.products) {
    if (product.phase != phase) continue;
    const std::optional<ProductTime> time = time_of(product, results);
    if (!time) return {};
    times.push_back(*time);
  }
  return times;
}

/// The limit of the products that take most of the time.
std::optional<Open<Bound>> bound_of(const std::vector<ProductTime>& times) {
  for (const Bound bound : {Bound::kCompute, Bound::kMemory}) {
    double share = 0;
    for (const ProductTime& time : times) share += time.bound == bound ? time.share : 0;
    if (share >= 0.5) return bound;
  }
  return std::nullopt;
}

void estimate_phase(const Model& model, Phase phase, const Measured& results, ModelDevice& device) {
  std::vector<ProductTime> times = times_of(model, phase, results);
  if (times.empty()) return;
  double seconds = 0;
  for (const ProductTime& time : times) seconds += time.seconds;
  for (ProductTime& time : times) time.share = time.seconds / seconds;
  const bool prefill = phase == Phase::kPrefill;
  (prefill ? device.prefill_tokens_per_second : device.decode_tokens_per_second) =
      static_cast<double>(model.batch * (prefill ? model.context : 1)) / seconds;
  (prefill ? device.prefill_bound : device.decode_bound) = bound_of(times);
  append(device.products, times);
}

ModelDevice estimate_device(Setup setup, const Model& model, const Measured& results) {
  const Result& first = *results[0];
  setup.dtype = named<Dtype>(text_in(first.params, "dtype")).value_or(setup.dtype);
  ModelDevice device =
      fit_of(setup, count_in(first.metrics, name_of(Metric::kAvailableBytes)).value_or(0));
  device.host = first.host;
  device.rank = first.rank;
  device.device = first.device;
  for (const Phase phase : {Phase::kPrefill, Phase::kDecode})
    estimate_phase(model, phase, results, device);
  return device;
}

std::vector<std::string> notes_on(const Setup& setup) {
  const ModelConfig& config = setup.config;
  std::vector<std::string> notes;
  if (config.multimodal)
    notes.emplace_back("Only the text decoder is counted, and no encoder of images or sound.");
  if (config.quantized)
    notes.push_back("The stored weights are quantized, but all are counted as " +
                    name_of(setup.dtype) + ".");
  if (!config.defaults.empty()) {
    notes.push_back("The file lacks these keys, which have the defaults of transformers: " +
                    join(config.defaults) + ".");
  }
  if (const auto most = config.decoder.max_context; most && setup.context > *most) {
    notes.push_back(
        fmt::format("The context is longer than the model's max_position_embeddings, {}.", *most));
  }
  if (setup.tensor_parallel > 1) {
    notes.push_back(fmt::format(
        "Each device ran one shard by itself. The rates are for {} such devices together.",
        setup.tensor_parallel));
  }
  return notes;
}

std::vector<std::string> left_out_of(const Setup& setup) {
  std::vector<std::string> parts{"norms", "activation functions", "softmax", "sampling",
                                 "the framework's time between products"};
  if (setup.config.decoder.experts.layers > 0) parts.emplace_back("moving tokens to their experts");
  if (setup.tensor_parallel > 1) parts.emplace_back("communication between the devices");
  return parts;
}

}  // namespace

Model estimate(const ModelTask& task, const Results& results) {
  const Setup setup = setup_of(task);
  const Decoder& decoder = setup.config.decoder;
  Model model{.config = task.path,
              .type = setup.config.type,
              .parameters = parameters_of(decoder),
              .active_parameters = active_parameters_of(decoder),
              .max_context = decoder.max_context,
              .dtype = setup.dtype,
              .batch = setup.batch,
              .context = setup.context,
              .tensor_parallel = setup.tensor_parallel,
              .notes = notes_on(setup),
              .left_out = left_out_of(setup)};
  for (const Work& work : works_of(setup)) {
    model.products.push_back(work.product);
    (work.product.phase == Phase::kPrefill ? model.prefill_operations : model.decode_operations) +=
        work.product.operations;
  }
  // PyTorch has a worker of its own, which may have taken another type.
  std::vector<Measured> devices;
  for (const Result& result : results) {
    if (!result.params.contains("phase")) continue;
    const auto own = std::ranges::find_if(devices, [&](const Measured& each) {
      return each[0]->device == result.device &&
             text_in(each[0]->params, "dtype") == text_in(result.params, "dtype");
    });
    (own == devices.end() ? devices.emplace_back() : *own).push_back(&result);
  }
  for (const Measured& own : devices) model.devices.push_back(estimate_device(setup, model, own));
  return model;
}

}  // namespace assay::checks::model
