// Plug-ins that were built with another plugin.h than the core.
#include <gmock/gmock.h>

#include "device/plugin_abi.hpp"
#include "support/process.hpp"

namespace assay::testing {
namespace {

/// As if assay_matrix had once ended before its last two fields.
struct OldMatrix {
  void* buffer;
  std::uint64_t offset, rows, cols, row_stride, col_stride;
};

struct OldAudit {
  assay_rule rule;
  std::uint32_t poison;
  std::uint64_t bits;
  double scalar;
  OldMatrix subject, inputs[3];
};

PluginAbi old_abi() {
  assay_sizes sizes = ASSAY_SIZES;
  sizes.matrix = sizeof(OldMatrix);
  sizes.audit = sizeof(OldAudit);
  sizes.outcome = offsetof(assay_outcome, sum);
  return PluginAbi(sizes);
}

TEST(Abi, ShorterMatricesKeepTheirPlacesInArraysAndAudits) {
  const std::vector<assay_matrix> matrices{{.rows = 1}, {.rows = 2, .col_stride = 3}};
  const auto array = old_abi().in(matrices);
  ASSERT_EQ(array.bytes.size(), 2 * sizeof(OldMatrix));
  EXPECT_EQ(reinterpret_cast<const OldMatrix*>(array.bytes.data())[1].col_stride, 3);

  const auto audit =
      old_abi().in(assay_audit{.bits = 7, .subject = matrices[0], .inputs = {{}, {}, matrices[1]}});
  ASSERT_EQ(audit.bytes.size(), sizeof(OldAudit));
  const auto& old = *reinterpret_cast<const OldAudit*>(audit.bytes.data());
  EXPECT_EQ(old.bits, 7);
  EXPECT_EQ(old.subject.rows, 1);
  EXPECT_EQ(old.inputs[2].rows, 2);
}

TEST(Abi, ARequestThatSetsAFieldThePluginLacksIsUnsupported) {
  const assay_matrix pinned{.place = ASSAY_PLACE_PINNED};
  const auto unsupported =
      ::testing::Throws<DeviceError>(::testing::Property(&DeviceError::status, ASSAY_UNSUPPORTED));
  EXPECT_THAT([&] { return old_abi().in(pinned); }, unsupported);
  EXPECT_THAT([&] { return old_abi().in(assay_audit{.inputs = {{}, pinned}}); }, unsupported);
}

TEST(Abi, AShorterPatternKeepsTheFieldsAfterItInAnAudit) {
  assay_sizes sizes = ASSAY_SIZES;
  sizes.pattern -= sizeof(assay_pattern::origin);
  sizes.audit -= sizeof(assay_pattern::origin);
  const auto audit = PluginAbi(sizes).in(assay_audit{.pattern = {.seed = 3}, .descending = 1});
  ASSERT_EQ(audit.bytes.size(), sizes.audit);
  EXPECT_EQ(audit.bytes[offsetof(assay_audit, pattern.seed)], 3);
  EXPECT_EQ(audit.bytes[sizes.audit - sizeof(assay_audit::descending)], 1);
  EXPECT_THROW((void)PluginAbi(sizes).in(assay_audit{.pattern = {.origin = 1}}), DeviceError);
}

TEST(Abi, FieldsThatThePluginLacksComeBackAsZero) {
  assay_outcome outcome{.wrong = 5};
  *reinterpret_cast<double*>(static_cast<assay_outcome*>(old_abi().out(outcome))) = 2;
  EXPECT_EQ(outcome.seconds, 2);
  EXPECT_EQ(outcome.wrong, 0);
}

TEST(Abi, AVersion1PluginOrAnIncompleteTableIsRefused) {
  const auto with = [](const std::string& defect) {
    return measure("ASSAY_PLUGIN_PATH=$TESTING/faulty ASSAY_DEFECT=" + defect +
                   " assay gemm --device cpu --engine native --sizes 32");
  };
  EXPECT_EQ(with("none").code, 0);
  for (const auto& [defect, reason] : {std::pair{"abi-1", "ABI version 1, .* rebuild it"},
                                       {"no-sizes", "table is incomplete"},
                                       {"short-table", "table is incomplete"}}) {
    const Measured run = with(defect);
    EXPECT_EQ(run.code, 3);
    EXPECT_THAT(finding(run.report, "unavailable").evidence, ::testing::ContainsRegex(reason));
  }
}

}  // namespace
}  // namespace assay::testing
