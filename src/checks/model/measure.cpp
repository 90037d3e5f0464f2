#include <fmt/format.h>

#include <algorithm>

#include "checks/model/fit.hpp"
#include "checks/model/model.hpp"
#include "checks/model/slice.hpp"
#include "core/sizes.hpp"
#include "measure/engines.hpp"
#include "measure/gemm_measurement.hpp"
#include "model/metrics.hpp"
#include "model/names.hpp"

namespace assay::checks::model {
namespace {

bool can_multiply(CheckContext& context, Dtype dtype) {
  try {
    supporting_engines(context, {dtype, cube(256)}, allowed_engines(context));
    return true;
  } catch (const DeviceError&) {
    return false;  // measuring gives the reason
  }
}

/// Many devices lack one of the 16-bit types or both, and a model is then converted as it loads.
Dtype nearest_type(CheckContext& context, Dtype stored) {
  for (const Dtype dtype : {stored, Dtype::kBf16, Dtype::kFp16, Dtype::kFp32}) {
    if (info_of(dtype).element_bytes >= info_of(stored).element_bytes &&
        can_multiply(context, dtype)) {
      return dtype;
    }
  }
  return stored;
}

Result blank_for(const CheckContext& context, const ModelTask& task, const Setup& setup,
                 const ModelProduct& product, const GemmSpec& spec) {
  Result result = blank_result(context, "model",
                               {{"config", task.path},
                                {"dtype", name_of(setup.dtype)},
                                {"sequences", setup.batch},
                                {"context", setup.context},
                                {"tensor_parallel", setup.tensor_parallel},
                                {"phase", name_of(product.phase)},
                                {"product", product.name}});
  name_product(result, spec);
  if (spec.shape != Shape{product.m, product.n, product.k})
    result.params["part_of"] = fmt::format("{}x{}x{}", product.m, product.n, product.k);
  if (spec.engine != "auto") result.engine = spec.engine;
  return result;
}

}  // namespace

Cases cases_of(CheckContext& context, const ModelTask& task) {
  Setup setup = setup_of(task);
  if (!task.dtype) setup.dtype = nearest_type(context, setup.dtype);
  const FreeMemory room = free_memory_of(context);
  const SliceLimits limits =
      limits_for(context, needed_bytes(setup), std::min(room.device_bytes, room.buffer_bytes));
  const std::vector<std::string> engines =
      context.plan.engine == "all" ? context.info().engines : std::vector{context.plan.engine};
  Cases cases;
  for (const Work& work : works_of(setup)) {
    GemmSpec spec = slice_of(work, setup.dtype, limits);
    for (const std::string& engine : engines) {
      spec.engine = engine;
      Result result = blank_for(context, task, setup, work.product, spec);
      set_metric(result, Metric::kAvailableBytes, room.device_bytes);
      cases.push_back(gemm_case(context, spec, result));
    }
  }
  return cases;
}

}  // namespace assay::checks::model
