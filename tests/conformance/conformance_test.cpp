// One list of cases that every back end must pass, run through the public API. The checks verify
// every answer and every guard band themselves; the injected faults show that they can tell.
// This file is installed, for plug-ins that are built elsewhere.
//
// ASSAY_CONFORMANCE_DEVICE is one device, such as cuda:0; else the CPU and each back end's first
// GPU. ASSAY_CONFORMANCE_ENGINE is one engine, such as torch; else each of the device's.
// ASSAY_CONFORMANCE_TYPES lists the types that must not be declined, such as fp32,fp64.
#include <gtest/gtest.h>

#include <assay/assay.hpp>
#include <assay/sdk/dtype.hpp>
#include <cstdlib>
#include <set>
#include <utility>

namespace assay {
namespace {

template <class Enum>
std::vector<Enum> up_to(Enum last) {
  std::vector<Enum> values;
  for (int i = 0; i <= static_cast<int>(last); ++i) values.push_back(static_cast<Enum>(i));
  return values;
}

const auto kTypes = up_to(static_cast<Dtype>(ASSAY_DTYPE_COUNT - 1));
const auto kMemoryOps = up_to(MemoryOp::kD2h);
const auto kModes = up_to(PipelineMode::kStaged);

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

const std::vector<Device>& devices_under_test() {
  static const std::vector<Device> devices = [] {
    const std::string asked = setting("ASSAY_CONFORMANCE_DEVICE");
    Plan plan;
    plan.devices =
        asked.empty() ? std::vector<std::string>{"cpu", "cuda", "hip"} : std::vector{asked};
    std::vector<Device> found = run(plan).devices;
    std::erase_if(found, [&](const Device& each) {
      return asked.empty() ? each.id != "cpu" && !(each.gpu && each.id.ends_with(":0"))
                           : each.id != asked;
    });
    return found;
  }();
  return devices;
}

/// One plan for each device; with `every_isa`, also one for each of its other instruction sets.
std::vector<Plan> plans_for(const std::vector<Task>& tasks, bool every_isa = false) {
  std::vector<Plan> plans;
  const std::string engine = setting("ASSAY_CONFORMANCE_ENGINE");
  if (engine.empty()) setenv("ASSAY_PYTHON", "none", 1);  // PyTorch is tested only by its name
  for (const Device& device : devices_under_test()) {
    Plan plan{tasks, {device.id}, engine.empty() ? "all" : engine};
    plan.iterations = 2;
    plan.warmup = 0;
    plan.seed = 7;
    plans.push_back(plan);
    for (std::size_t i = 1; every_isa && engine.empty() && i < device.instruction_sets.size();
         ++i) {
      plan.engine = "native";
      plan.isa = device.instruction_sets[i];
      plans.push_back(plan);
    }
  }
  EXPECT_FALSE(plans.empty()) << "no device to test";
  return plans;
}

bool must_support(const Plan& plan, const sdk::DtypeTraits& type) {
  const std::string listed = "," + setting("ASSAY_CONFORMANCE_TYPES") + ",";
  if (listed != ",,") return listed.find("," + std::string(type.name) + ",") != std::string::npos;
  if (!setting("ASSAY_CONFORMANCE_ENGINE").empty()) return false;
  // Only some GPUs have hardware for the types that are left out here.
  const std::string& device = plan.devices.front();
  if (type.dtype == ASSAY_TF32 || type.dtype == ASSAY_FP8) return false;
  return device == "cpu" ||
         (device.starts_with("cuda:") && type.dtype != ASSAY_BF16 && type.dtype != ASSAY_INT8);
}

/// Every type has a result for each of the `shapes`. A required type is verified for each of them.
void expect_every_type(const Plan& plan, const Report& report, std::size_t shapes) {
  for (const sdk::DtypeTraits& type : sdk::kDtypes) {
    std::set<Values> answered, verified;
    for (const Result& result : report.results) {
      if (result.params.at("dtype") != Value(type.name)) continue;
      Values shape = result.params;
      std::erase_if(shape, [](const auto& param) { return param.first.size() != 1; });  // m, n, k
      answered.insert(shape);
      if (result.verified) verified.insert(shape);
    }
    EXPECT_EQ(answered.size(), shapes) << type.name;
    EXPECT_TRUE(!must_support(plan, type) || verified.size() == shapes)
        << type.name << " is missing";
  }
}

/// Every result is declined, or else verified or found wrong. Returns how many were not declined.
int expect_results(const Plan& plan, const Report& report, bool verified) {
  EXPECT_TRUE(report.complete) << to_text(report);
  EXPECT_FALSE(report.results.empty());
  int measured = 0;
  for (const Result& result : report.results) {
    SCOPED_TRACE(result.device + " " + result.engine + " " + plan.isa.value_or("") + " " +
                 result.check + " " + ::testing::PrintToString(result.params) + ": " +
                 result.reason.value_or(""));
    if (result.status == Status::kUnsupported) {
      EXPECT_NE(result.reason.value_or(""), "");
      continue;
    }
    ++measured;
    EXPECT_EQ(result.verified, verified);
    EXPECT_EQ(result.rate.has_value(), verified);
    EXPECT_TRUE(verified || result.cause == Cause::kWrongResult);
  }
  return measured;
}

void expect_verified(const std::vector<Task>& tasks, bool every_isa = false) {
  for (const Plan& plan : plans_for(tasks, every_isa)) {
    EXPECT_GT(expect_results(plan, run(plan), true), 0);
  }
}

void expect_every_type_verified(const std::vector<Shape>& shapes, bool every_isa = false) {
  for (const Plan& plan : plans_for({GemmTask{kTypes, shapes}}, every_isa)) {
    const Report report = run(plan);
    EXPECT_GT(expect_results(plan, report, true), 0);
    expect_every_type(plan, report, shapes.size());
  }
}

TEST(Conformance, EveryTypeIsRightOnEdgeShapes) {
  expect_every_type_verified({{1, 1, 1},
                              {1, 1, 67},
                              {2, 3, 5},
                              {61, 67, 71},
                              {1, 257, 33},
                              {257, 1, 33},
                              {131, 129, 1},
                              {5, 861, 300}},
                             true);
}

TEST(Conformance, EveryTypeIsRightOnAVeryLongSum) { expect_every_type_verified({{8, 8, 200'000}}); }

TEST(Conformance, EveryTypeIsRightOnAnOddSizeOfTheSweep) {
  expect_every_type_verified({{861, 861, 861}});
}

GemmTask batch_of(std::vector<Dtype> dtypes, std::vector<Shape> shapes, std::uint64_t batch,
                  bool transposed_a, bool transposed_b) {
  return {.dtypes = std::move(dtypes),
          .sizes = std::move(shapes),
          .batch = batch,
          .transposed_a = transposed_a,
          .transposed_b = transposed_b};
}

TEST(Conformance, BatchesAndTransposedOperandsAreRight) {
  // These take the same paths as other types, and OpenCL takes long to compile for each.
  std::vector dtypes = kTypes;
  for (const Dtype similar : {Dtype::kFp64, Dtype::kFp16, Dtype::kC128})
    std::erase(dtypes, similar);
  expect_verified({batch_of(dtypes, {{19, 37, 131}}, 3, false, false),
                   batch_of(dtypes, {{133, 21, 35}}, 2, true, true)});
}

TEST(Conformance, ProductsWithFewRowsAreRightInEveryOrder) {
  const std::vector dtypes{Dtype::kFp32, Dtype::kBf16};
  expect_verified({batch_of(dtypes, {{1, 301, 259}, {7, 130, 67}}, 1, false, true),
                   batch_of(dtypes, {{4, 130, 67}}, 1, true, false),
                   batch_of(dtypes, {{1, 33, 16}}, 70, false, true)});
}

TEST(Conformance, AWrongAnswerInABatchIsFoundInItsProduct) {
  for (Plan& plan : plans_for({batch_of({Dtype::kFp32}, {{5, 9, 11}}, 40, false, true)})) {
    plan.inject = Fault::kBitflip;
    const Report report = run(plan);
    expect_results(plan, report, false);
    for (const Result& result : report.results) {
      if (result.status == Status::kUnsupported) continue;
      ASSERT_TRUE(result.mismatch && result.mismatch->product);
      EXPECT_GT(result.mismatch->product, 0U);  // as this seed has it
    }
  }
}

TEST(Conformance, TensordotContractsAnyAxes) {
  const std::vector dtypes{Dtype::kFp32, Dtype::kFp16, Dtype::kInt8, Dtype::kC128};
  const std::vector ops{GemmOp::kTensordot};
  expect_verified({GemmTask{dtypes, {{19, 23, 29}}, ops},
                   GemmTask{dtypes, {{70, 33, 65}}, ops, {{}, {0}}, {{}, {1}}},
                   GemmTask{dtypes, {}, ops, {{5, 7, 3, 11}, {3, 1}}, {{7, 13, 11, 2}, {2, 0}}}});
}

TEST(Conformance, EveryMemoryOperationIsRightOnOddSizes) {
  expect_verified({MemoryTask{kMemoryOps, {4, 132, 4100, 1'000'004}}}, true);
}

TEST(Conformance, EveryPipelineModeIsRightOnOddSizes) {
  std::vector<Task> tasks;
  for (const std::uint64_t n : {1, 7, 1021, 300'007}) tasks.emplace_back(PipelineTask{n, kModes});
  expect_verified(tasks, true);
}

TEST(Conformance, AMemoryTestPassesOnOddSizes) {
  expect_verified({MemtestTask{.memory_bytes = 4100, .passes = 1},
                   MemtestTask{.memory_bytes = 3'000'004, .passes = 1}},
                  true);
}

TEST(Conformance, ABurnRepeatsEveryTypeBitForBit) {
  for (Plan& plan : plans_for({BurnTask{.n = 67, .dtypes = kTypes, .memory_bytes = 64 << 20},
                               BurnTask{.n = 130, .dtypes = kTypes}})) {
    plan.iterations = 6;
    const Report report = run(plan);
    EXPECT_GT(expect_results(plan, report, true), 0);
    expect_every_type(plan, report, 2);
  }
}

TEST(Conformance, EveryCheckFindsEveryInjectedWrongAnswer) {
  for (const Fault fault : {Fault::kBitflip, Fault::kNan, Fault::kZero}) {
    for (Plan& plan : plans_for({GemmTask{kTypes, {{37, 41, 43}}}, MemoryTask{kMemoryOps, {40'004}},
                                 PipelineTask{10'007, kModes}, MemtestTask{.memory_bytes = 400'004},
                                 BurnTask{.n = 40, .dtypes = kTypes}})) {
      SCOPED_TRACE("fault " + std::to_string(static_cast<int>(fault)));
      plan.inject = fault;
      EXPECT_GT(expect_results(plan, run(plan), false), 0);
    }
  }
}

}  // namespace
}  // namespace assay
