#include "on_stand_in.hpp"

namespace assay::testing {
namespace {

TEST(GpuModel, OneThatDoesNotFitStillGetsItsRatesOnEachCard) {
  const Measured run = measure("sed 's/\"n_layer\": 5/\"n_layer\": 200/' " ASSAY_SOURCE_DIRECTORY
                               "/tests/models/gpt2.json | " +
                               on_stand_in("GPUS=2 MEMORY_MIB=86 PACED=0") +
                               " model - --device cuda --context 8 --iters 1 --warmup 0");
  EXPECT_EQ(run.code, 0) << run.err;
  EXPECT_THAT(codes(run.report), ElementsAre("model-too-large", "model-too-large"));
  ASSERT_EQ(run.report.model.value().devices.size(), 2U);
  for (const ModelDevice& device : run.report.model.value().devices) {
    EXPECT_FALSE(device.fits);
    EXPECT_TRUE(device.prefill_tokens_per_second && device.decode_tokens_per_second);
  }
}

}  // namespace
}  // namespace assay::testing
