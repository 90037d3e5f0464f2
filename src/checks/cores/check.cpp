#include "model/check.hpp"

#include "checks/cores/cores.hpp"
#include "model/result.hpp"

namespace assay::checks::cores {
namespace {

Cases cases(CheckContext& context, const Task& /*task*/) {
  return context.is_cpu() && context.info().engines[0] == "native" ? Cases{cores_case(context)}
                                                                   : Cases{};
}

Minimum minimum(const Device& /*device*/, const Result& /*result*/) {
  return {0, "cores are only compared with each other"};
}

std::string title(const Result& result) {
  return title_from({"each core", text_in(result.params, "dtype"), shape_text(result)});
}

}  // namespace

Check describe() {
  return {
      .name = "cores",
      .kind = CheckKind::kCompute,
      .cases = cases,
      .first_level = Level::kQuick,
      .minimum = minimum,
      // A few milliseconds show only one moment of the machine.
      .rate_source = [](const Result& /*result*/) { return RateSource::kErratic; },
      .device_rule = slow_core,
      .title = title,
  };
}

}  // namespace assay::checks::cores
