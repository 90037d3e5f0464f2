// examples/plugin, built against a plugin.h with longer or shorter structures: see tests/abi.
#include <assay/plugin.h>

#include <cstddef>
#include <cstdlib>

#define assay_plugin_entry example_entry
#include "../../examples/plugin/plain.cpp"
#undef assay_plugin_entry

#ifdef ASSAY_LONGER
/// The fields that the core does not have must read as zero.
template <class... Structure>
static void require_zero(const Structure&... given) {
  if (((given.later[0] != 0 || given.later[1] != 0) || ...)) std::abort();
}
#endif

const assay_plugin* assay_plugin_entry() {
  static const assay_plugin& example = *example_entry();
  static assay_plugin table = example;
#ifdef ASSAY_LONGER
  table.devices = [](const assay_options* options, const assay_inventory* inventory) {
    require_zero(*options, *inventory);
    return example.devices(options, inventory);
  };
  table.sensors = [](assay_device* device, const assay_readings* readings) {
    require_zero(*readings);
    return example.sensors(device, readings);
  };
  table.generate = [](assay_device* device, const assay_matrix* matrix,
                      const assay_pattern* pattern) {
    require_zero(*matrix, *pattern);
    return example.generate(device, matrix, pattern);
  };
  table.audit = [](assay_device* device, const assay_audit* audit) {
    require_zero(*audit, audit->subject, audit->inputs[2], audit->pattern);
    return example.audit(device, audit);
  };
  table.layout = [](assay_device* device, const assay_work* work, assay_layout* layout) {
    require_zero(*work, work->axes[0], *layout);
    return example.layout(device, work, layout);
  };
#else
  static_assert(sizeof(assay_options) == sizeof(std::uint32_t), "plugin.h was not shortened");
  table.size = offsetof(assay_plugin, ceiling);
  table.ceiling = [](assay_job*, double, assay_ceiling*) -> assay_status { std::abort(); };
  table.locate = [](assay_job*, std::uint64_t, std::uint64_t) -> std::int32_t { std::abort(); };
#endif
  return &table;
}
