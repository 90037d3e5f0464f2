#include <fmt/format.h>

#include "checks/model/model.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "model/names.hpp"

namespace assay::checks::model {
namespace {

std::string bytes_text(std::uint64_t bytes) { return format_bytes(static_cast<double>(bytes)); }

std::string ways_to_fit(const Device& device, const ModelDevice& fit) {
  std::vector<std::string> ways;
  if (device.gpu && fit.weight_bytes + fit.cache_bytes < device.memory_bytes.value_or(0) / 20 * 19)
    ways.emplace_back("free the memory that other programs hold");
  if (fit.largest_context > 0)
    ways.push_back(
        fmt::format("use --context {} or less, or a smaller --batch", fit.largest_context));
  if (fit.least_tensor_parallel) {
    ways.push_back(fmt::format("split it over {0} such devices with --tensor-parallel {0}",
                               *fit.least_tensor_parallel));
  }
  ways.emplace_back("choose a smaller type or model");
  return "To make it fit, " + join(ways, "; or ") + ".";
}

}  // namespace

void too_large(const Subject& subject, Notes& notes) {
  if (!subject.report.model) return;
  for (const ModelDevice& fit : subject.report.model->devices) {
    if (fit.fits || fit.host != subject.host.name || fit.device != subject.device.id ||
        subject.device.rank.value_or(fit.rank) != fit.rank) {
      continue;
    }
    notes.push_back(
        {Code::kModelTooLarge, Severity::kWarn,
         fmt::format(
             "The model does not fit: in {}, the weights take {} and the key-value cache {}, "
             "but only {} is free. Its rates are those that enough memory would give.",
             name_of(fit.dtype), bytes_text(fit.weight_bytes), bytes_text(fit.cache_bytes),
             bytes_text(fit.free_bytes)),
         ways_to_fit(subject.device, fit)});
  }
}

}  // namespace assay::checks::model
