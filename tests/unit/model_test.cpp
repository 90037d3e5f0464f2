#include "checks/model/model.hpp"

#include <assay/assay.hpp>

#include "checks/model/fit.hpp"
#include "checks/model/slice.hpp"
#include "core/sizes.hpp"
#include "made_up_reports.hpp"
#include "model/validate.hpp"
#include "model_tasks.hpp"

namespace assay::checks::model {
namespace {

ModelTask task_of(const char* name, std::uint64_t batch, std::uint64_t context,
                  std::uint64_t devices = 1) {
  ModelTask task = model_task(name);
  task.batch = batch;
  task.context = context;
  task.tensor_parallel = devices;
  return task;
}

Work work_named(const ModelTask& task, Phase phase, const std::string& name) {
  for (const Work& work : works_of(setup_of(task))) {
    if (work.product.phase == phase && work.product.name == name) return work;
  }
  throw std::out_of_range(name);
}

Shape shape_of(const Work& work) { return {work.product.m, work.product.n, work.product.k}; }

/// Every product runs at 1 GFLOP/s in its fastest sample.
Report measured_report(const ModelTask& task, std::uint64_t free_bytes) {
  Report report = cpu_report();
  report.results.clear();
  for (const Work& work : works_of(setup_of(task))) {
    Result& result = report.results.emplace_back(gemm_at("cpu", 0));
    result.check = "model";
    result.params = {{"phase", name_of(work.product.phase)}, {"product", work.product.name}};
    result.rate->value = 0.9e9;
    result.ceiling->bound = work.product.m == 1 ? Bound::kMemory : Bound::kCompute;
    set_metric(result, Metric::kAvailableBytes, free_bytes);
  }
  report.model = estimate(task, report.results);
  return report;
}

// From PyTorch's FlopCounterMode, with eager attention and the last token's logits. It also counts
// a tiny product in the rotary embedding.
TEST(ModelProducts, AddUpToWhatPyTorchCounts) {
  for (const auto& [name, prefill, decode] :
       std::vector<std::tuple<const char*, double, double>>{{"llama", 304'301'376, 3'214'656},
                                                            {"gpt2", 389'549'376, 4'067'136},
                                                            {"phi3", 304'301'376, 3'214'656},
                                                            {"mixtral", 479'405'376, 4'965'696},
                                                            {"qwen2-moe", 305'914'176, 3'230'784},
                                                            {"qwen3-moe", 423'648'576, 4'408'128},
                                                            {"gemma2", 435'629'376, 4'279'104}}) {
    const Model model = estimate(task_of(name, 3, 100), {});
    EXPECT_NEAR(model.prefill_operations / prefill, 1, 1e-4) << name;
    EXPECT_NEAR(model.decode_operations / decode, 1, 1e-4) << name;
  }
}

TEST(ModelProducts, HaveTheModelsShapesAndStorage) {
  const ModelTask llama = task_of("llama-70b", 4, 1000, 8);
  EXPECT_EQ(shape_of(work_named(llama, Phase::kPrefill, "gate+up")), (Shape{4000, 3584, 8192}));
  EXPECT_EQ(shape_of(work_named(llama, Phase::kDecode, "key+value")), (Shape{4, 128, 8192}));
  EXPECT_EQ(shape_of(work_named(llama, Phase::kDecode, "scores")), (Shape{8, 1000, 128}));
  EXPECT_EQ(work_named(llama, Phase::kDecode, "scores").product.count, 80 * 4);
  EXPECT_TRUE(work_named(llama, Phase::kDecode, "down").transposed_b);
  EXPECT_FALSE(work_named(task_of("gpt2", 1, 8), Phase::kDecode, "down").transposed_b);
  EXPECT_EQ(work_named(task_of("gemma2", 1, 100), Phase::kDecode, "window values").product.k, 64);
}

TEST(ModelProducts, OneTokenReadsOnlyItsExpertsAndManyShareAll) {
  const ModelTask task = task_of("mixtral", 1, 400);
  const ModelProduct decode = work_named(task, Phase::kDecode, "expert down").product;
  const ModelProduct prefill = work_named(task, Phase::kPrefill, "expert down").product;
  EXPECT_EQ(std::pair(decode.m, decode.count), std::pair(std::uint64_t{1}, 5 * 2.0));
  EXPECT_EQ(std::pair(prefill.m, prefill.count), std::pair(std::uint64_t{100}, 5 * 8.0));
}

TEST(ModelProducts, MaskedAttentionTakesNoTime) {
  const auto share = [](const char* name, std::uint64_t context) {
    return work_named(task_of(name, 1, context), Phase::kPrefill, "scores")
        .product.unmasked_share.value();
  };
  EXPECT_DOUBLE_EQ(share("llama", 100), 5050 / 1e4);
  EXPECT_DOUBLE_EQ(share("mistral", 100), (64 * 65 / 2.0 + 36 * 64) / 1e4);
}

TEST(ModelFit, CountsTheWeightsAndTheCacheOfOneDevice) {
  const ModelDevice whole = fit_of(setup_of(task_of("llama-70b", 2, 8192)), 80 * kGiB);
  EXPECT_FALSE(whole.fits);
  EXPECT_EQ(whole.weight_bytes, 2 * 70'553'706'496);
  EXPECT_EQ(whole.cache_bytes, 5 * kGiB);
  EXPECT_EQ(whole.largest_context, 0);
  EXPECT_EQ(whole.least_tensor_parallel, 2);
  // Sixteen devices hold each of the eight key-value heads twice.
  for (const std::uint64_t devices : {8, 16}) {
    const ModelDevice part = fit_of(setup_of(task_of("llama-70b", 2, 8192, devices)), 80 * kGiB);
    EXPECT_EQ(part.cache_bytes, 5 * kGiB / 8);
    EXPECT_NEAR(static_cast<double>(part.weight_bytes * devices) / 141.1e9, 1, 0.025);
    EXPECT_EQ(part.largest_context, 131072);
  }
  EXPECT_EQ(fit_of(setup_of(task_of("gemma2", 1, 100)), 0).cache_bytes,
            (2 * 100 + 3 * 64) * 2 * 2 * 32 * 4);
}

TEST(ModelFit, TheLargestContextFitsAndTheNextDoesNot) {
  for (const char* name : {"llama", "gemma2", "gpt2"}) {
    const std::uint64_t room = needed_bytes(setup_of(task_of(name, 3, 300)));
    EXPECT_EQ(fit_of(setup_of(task_of(name, 3, 1)), room).largest_context, 300) << name;
    EXPECT_TRUE(fit_of(setup_of(task_of(name, 3, 300)), room).fits) << name;
    EXPECT_FALSE(fit_of(setup_of(task_of(name, 3, 301)), room).fits) << name;
  }
  EXPECT_GT(fit_of(setup_of(task_of("llama", 1, 600)), kGiB).largest_context, 600);
}

TEST(ModelOptions, ThatTheModelCannotHaveAreNamed) {
  ModelTask complex = model_task("llama");
  complex.dtype = Dtype::kC64;
  ModelTask quantized = model_task("llama", R"({"quantization_config": {"bits": 4}})");
  for (const auto& [task, cause] : std::vector<std::pair<ModelTask, const char*>>{
           {task_of("llama", 0, 1), "--batch"},
           {task_of("llama", 1, 0), "--context"},
           {task_of("llama", 1 << 20, 1 << 20), "--batch times --context"},
           {task_of("gpt2", 1, 513), "only 512 positions"},
           {task_of("llama", 1, 1, 0), "use one of 1, 2, 6"},
           {task_of("llama", 1, 1, 3), "--tensor-parallel 3"},
           {complex, "not c64"},
           {quantized, "config.json: quantization_config"},
           {model_task("llama", R"({"torch_dtype": "nf4"})"), "'nf4'"}}) {
    const Plan plan{{task}};
    EXPECT_THAT([&] { validate(plan); }, ::testing::ThrowsMessage<PlanError>(HasSubstr(cause)));
  }
  quantized.dtype = Dtype::kInt8;
  EXPECT_THAT(estimate(quantized, {}).notes, ElementsAre(HasSubstr("counted as int8")));
  EXPECT_THROW(validate({{quantized, quantized}}), PlanError);
  EXPECT_EQ(setup_of(model_task("gpt2")).context, 512);
  EXPECT_EQ(setup_of(model_task("llama-70b")).context, 2048);
  EXPECT_EQ(setup_of(model_task("llama-70b")).dtype, Dtype::kBf16);
}

constexpr SliceLimits kTwoCores{.operations = 3.2e10,
                                .bytes = 512 << 20,
                                .cycle_bytes = 256 << 20,
                                .busy_cycle_bytes = 72 << 20,
                                .tile_bytes = 4 << 20,
                                .threads = 2};

TEST(ModelSlice, DecodeRunsWholeProductsWithEnoughCopiesToLeaveTheCaches) {
  for (const char* name : {"query", "key+value", "scores", "values", "down"}) {
    const Work work = work_named(task_of("llama-70b", 1, 2048), Phase::kDecode, name);
    const GemmSpec spec = slice_of(work, Dtype::kBf16, kTwoCores);
    EXPECT_EQ(spec.shape, shape_of(work)) << name;
    EXPECT_GE(working_set_bytes(spec), kTwoCores.cycle_bytes) << name;
  }
}

TEST(ModelSlice, NoProductTakesMuchTimeOrMemory) {
  for (const ModelTask& task : {task_of("llama-70b", 1, 1), task_of("llama-70b", 1024, 1 << 20),
                                task_of("llama-70b", 1, 1 << 30), task_of("gpt2", 1 << 21, 512)}) {
    for (const Work& work : works_of(setup_of(task))) {
      const GemmSpec spec = slice_of(work, Dtype::kFp64, kTwoCores);
      EXPECT_GE(spec.batch, 1);
      EXPECT_LE(operations(spec), 2 * kTwoCores.operations) << work.product.name;
      EXPECT_LE(working_set_bytes(spec), work.tiled ? 8 << 20 : 512 << 20) << work.product.name;
    }
  }
}

TEST(ModelEstimate, IsTheTokensOverTheTimeOfAllProducts) {
  const Model model = measured_report(task_of("gpt2", 1, 100), kGiB).model.value();
  const ModelDevice& device = model.devices.at(0);
  const double masked = 5 * 6 * 4 * 16 * (100 * 100 - 5050);
  EXPECT_NEAR(device.prefill_tokens_per_second.value(),
              100 / ((model.prefill_operations - masked) / 1e9), 1e-6);
  EXPECT_NEAR(device.decode_tokens_per_second.value(), 1e9 / model.decode_operations, 1e-6);
  EXPECT_EQ(device.prefill_bound, Bound::kCompute);
  EXPECT_EQ(device.decode_bound, Bound::kMemory);
  EXPECT_NEAR(device.products.back().share, 2 * 301 * 96 / model.decode_operations, 1e-12);
}

TEST(ModelEstimate, APhaseWithAnUnverifiedProductHasNoRate) {
  const ModelTask task = task_of("llama", 1, 100);
  Results results = measured_report(task, kGiB).results;
  // Not even where another engine got it right.
  results.push_back(results.back());
  reject(results.back(), Status::kFail, Cause::kWrongResult, "wrong");
  for (const std::size_t count : {results.size(), results.size() - 2}) {
    results.resize(count);
    const ModelDevice device = estimate(task, results).devices.at(0);
    EXPECT_TRUE(device.prefill_tokens_per_second);
    EXPECT_FALSE(device.decode_tokens_per_second);
  }
}

TEST(ModelRule, AModelThatDoesNotFitIsAWarningWithWaysToFitIt) {
  const ModelTask task = task_of("llama", 1, 500);
  const std::uint64_t needed = needed_bytes(setup_of(task));
  EXPECT_THAT(codes_of(measured_report(task, needed)), IsEmpty());
  const Report report = diagnose(measured_report(task, needed - 1));
  EXPECT_EQ(report.verdict, Verdict::kWarn);
  EXPECT_THAT(finding(report, "model-too-large").remedy,
              ::testing::AllOf(HasSubstr("--context 499"), HasSubstr("--tensor-parallel 2")));
  EXPECT_THAT(to_text(report), ::testing::ContainsRegex("cpu +does not fit"));
}

}  // namespace
}  // namespace assay::checks::model
