#include "common.hpp"

namespace assay::testing {
namespace {

const std::string kModels = ASSAY_SOURCE_DIRECTORY "/tests/models/";
const std::string kBriefModel =
    " --device cpu --threads 1 --engine native --context 8 --iters 1 --warmup 0";

TEST(ModelCommand, MeasuresAndVerifiesEveryProductOfAFolder) {
  const Measured run = measure("mkdir m; cp " + kModels + "gpt2.json m/config.json; " +
                               "assay model m --batch 2" + kBriefModel);
  EXPECT_EQ(run.code, 0) << run.err;
  const Model& model = run.report.model.value();
  EXPECT_EQ(model.parameters, 637'440);
  EXPECT_EQ(run.report.results.size(), model.products.size());
  for (const Result& result : run.report.results) EXPECT_TRUE(result.verified) << title_of(result);
  const ModelDevice& device = model.devices.at(0);
  EXPECT_TRUE(device.fits);
  EXPECT_EQ(device.largest_context, 512);
  EXPECT_GT(device.prefill_tokens_per_second, 0);
  EXPECT_GT(device.decode_tokens_per_second, 0);
  EXPECT_TRUE(device.decode_bound);
}

TEST(ModelCommand, AWrongProductFailsAndGivesNoEstimate) {
  const Measured run = measure("assay model " + kModels + "gpt2.json --inject nan" + kBriefModel);
  EXPECT_EQ(run.code, 1);
  EXPECT_THAT(codes(run.report), Contains("wrong-result"));
  EXPECT_FALSE(run.report.model.value().devices.at(0).prefill_tokens_per_second);
}

TEST(ModelCommand, TakesTheNearestTypeUnlessOneIsNamed) {
  const std::string command = "sed s/float32/float16/ " + kModels +
                              "phi3.json | assay model - --isa baseline" + kBriefModel;
  const Report converted = measure(command + " --engine blas").report;
  EXPECT_EQ(converted.model.value().dtype, Dtype::kFp16);
  EXPECT_EQ(converted.model.value().devices.at(0).dtype, Dtype::kFp32);
  EXPECT_EQ(converted.model.value().devices.at(0).weight_bytes, 4 * 469'728);
  const Measured named = measure(command + " --dtype fp8");
  EXPECT_EQ(named.code, 3);
  EXPECT_EQ(named.report.model.value().devices.at(0).weight_bytes, 469'728);
}

TEST(ModelCommand, BadInputIsExit2WithTheCause) {
  const std::string edited = "sed s/96/-96/ " + kModels + "llama.json > c.json; ";
  for (const auto& [command, cause] : std::vector<std::pair<std::string, const char*>>{
           {edited + "assay model c.json", "c.json: hidden_size is -96"},
           {"assay model", "one CONFIG"},
           {"assay model a b", "one CONFIG"},
           {"assay model .", "has no config.json"},
           {"assay model some/name", "downloads nothing"},
           {"cp " + kModels + "llama.json config.json; assay model . --json config.json",
            "would replace an input"}}) {
    const Finished run = shell(command + " 2>&1 | tr -s ' \\n' ' '; exit ${PIPESTATUS[0]}");
    EXPECT_EQ(run.code, 2) << command;
    EXPECT_THAT(run.out, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace assay::testing
