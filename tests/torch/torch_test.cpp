#include "opencl/against_sdk/subject.hpp"
#include "torch/device.hpp"
#include "torch/support.hpp"

namespace assay::test {
namespace {

using pytorch::Target;

assay_status support(const assay_work& work, const Target& target) {
  return status_of([&] { pytorch::layout_for(work, target); });
}

Target card(const char* backend, const char* architecture) {
  return {.backend = backend, .architecture = architecture};
}

TEST(TorchSupport, MpsIsNeverAskedForWhatMetalLacks) {
  for (const assay_dtype dtype : {ASSAY_FP64, ASSAY_C128, ASSAY_INT8, ASSAY_INT16, ASSAY_INT32}) {
    EXPECT_EQ(support({ASSAY_OP_GEMM, dtype}, {"mps"}), ASSAY_UNSUPPORTED);
    EXPECT_EQ(support({ASSAY_OP_GEMM, dtype}, {"cpu"}), ASSAY_OK);
  }
  EXPECT_EQ(support({ASSAY_OP_READ}, {"mps"}), ASSAY_UNSUPPORTED);
  EXPECT_EQ(support({ASSAY_OP_GEMM, ASSAY_FP16}, {"mps"}), ASSAY_OK);
}

TEST(TorchSupport, NarrowTypesNeedAVersionThatSumsThemWide) {
  for (const assay_dtype dtype : {ASSAY_FP16, ASSAY_BF16, ASSAY_INT8}) {
    EXPECT_EQ(support({ASSAY_OP_GEMM, dtype}, {.version = {1, 13}}), ASSAY_UNSUPPORTED);
    EXPECT_EQ(support({ASSAY_OP_GEMM, dtype}, {.version = {3, 0}}), ASSAY_OK);
  }
}

TEST(TorchSupport, NoTypeIsEmulatedWithAnother) {
  for (const assay_dtype dtype : {ASSAY_TF32, ASSAY_FP8, ASSAY_BOOL}) {
    EXPECT_EQ(support({ASSAY_OP_GEMM, dtype}, {"xpu"}), ASSAY_UNSUPPORTED);
  }
  EXPECT_EQ(support({ASSAY_OP_GEMM, ASSAY_TF32}, card("cuda", "sm_75")), ASSAY_UNSUPPORTED);
  EXPECT_EQ(support({ASSAY_OP_GEMM, ASSAY_TF32}, card("cuda", "sm_120")), ASSAY_OK);
  EXPECT_EQ(support({ASSAY_OP_CHASE}, {"cpu"}), ASSAY_UNSUPPORTED);
}

TEST(TorchSupport, Fp8HasTheFormatOfTheCard) {
  const assay_work work{ASSAY_OP_GEMM, ASSAY_FP8};
  EXPECT_EQ(pytorch::layout_for(work, card("hip", "gfx942")).input, ASSAY_FORMAT_E4M3_FNUZ);
  EXPECT_EQ(pytorch::layout_for(work, card("hip", "gfx950")).input, ASSAY_FORMAT_E4M3);
}

std::unique_ptr<sdk::Device> open_cpu() {
  static const auto python = std::make_shared<pytorch::Python>();
  // Blocks this small cut rows.
  return pytorch::open_device(python, {}, 2, 5000);
}

// Debian's PyTorch 1.13 has no fp16 product on the CPU, and refuses in the way that a GPU does.
TEST(Torch, ATypeThatPytorchRefusesIsUnsupportedAndNoError) {
  const auto device = open_cpu();
  EXPECT_NE(status_of([&] {
              device->prepare({ASSAY_OP_GEMM, ASSAY_FP16}, nullptr);
            }),
            ASSAY_UNAVAILABLE);
  EXPECT_EQ(status_of([&] { device->prepare({ASSAY_OP_GEMM, ASSAY_FP32}, nullptr); }), ASSAY_OK);
}

}  // namespace

std::vector<Subject> subjects() {
  return {{"Cpu",
           open_cpu,
           "torch",
           {ASSAY_FP64, ASSAY_FP32, ASSAY_INT16, ASSAY_INT32, ASSAY_C64, ASSAY_C128}}};
}

}  // namespace assay::test
