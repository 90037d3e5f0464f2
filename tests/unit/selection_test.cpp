#include "run/selection.hpp"

#include <gmock/gmock.h>

#include "core/text.hpp"
#include "run/schedule.hpp"

namespace assay {
namespace {

using ::testing::ElementsAre;

Target target_named(const std::string& backend, std::uint32_t index, bool gpu,
                    const char* pci = nullptr) {
  Target target{{.id = backend == "cpu" ? "cpu" : backend + ":" + std::to_string(index),
                 .backend = backend,
                 .name = backend,
                 .gpu = gpu,
                 .engines = {"native"}},
                backend + ".so",
                index,
                gpu ? ASSAY_DEVICE_GPU : ASSAY_DEVICE_HOST_MEMORY};
  if (pci != nullptr) target.device.pci_address = pci;
  return target;
}

/// Two cards, one of which OpenCL shows again, and a CPU that OpenCL and PyTorch also serve.
Inventory node() {
  Inventory inventory{
      {target_named("cpu", 0, false), target_named("cuda", 0, true, "0000:3b:00.0"),
       target_named("cuda", 1, true, "0000:5e:00.0"), target_named("opencl", 0, false),
       target_named("opencl", 1, true, "0000:3B:00.0"), target_named("cpu", 0, false)},
      {},
      {{"hip", "no driver"}}};
  inventory.targets[2].device.uuid = "GPU-1234abcd-0000-0000-0000-000000000001";
  inventory.targets[5].device.engines = {"torch"};
  inventory.targets[5].plugin = "torch.so";
  return inventory;
}

std::vector<std::string> chosen_by(const Plan& plan, const Inventory& inventory = node()) {
  return texts_of(select(plan, inventory).targets,
                  [](const Target& each) { return each.device.id; });
}

TEST(Selection, TheDefaultIsEveryGpuOnceOrElseTheCpu) {
  EXPECT_THAT(chosen_by({{GemmTask{}}}), ElementsAre("cuda:0", "cuda:1"));
  EXPECT_THAT(chosen_by({{CheckTask{}}}), ElementsAre("cpu", "cuda:0", "cuda:1"));
  EXPECT_THAT(chosen_by({{GemmTask{}}},
                        {{target_named("cpu", 0, false), target_named("opencl", 0, false)}}),
              ElementsAre("cpu"));
}

TEST(Selection, DevicesAreNamedByIndexBackEndOrUuid) {
  EXPECT_THAT(chosen_by({{GemmTask{}}, {"CUDA:1", "opencl", "cuda"}}),
              ElementsAre("cuda:1", "opencl:0", "opencl:1", "cuda:0"));
  EXPECT_THAT(chosen_by({{GemmTask{}}, {"GPU-1234abcd"}}), ElementsAre("cuda:1"));
  EXPECT_EQ(select({{GemmTask{}}, {"cpu"}, "torch"}, node()).targets.at(0).plugin, "torch.so");
}

TEST(Selection, AnAbsentDeviceIsNeverReplaced) {
  const Selection selection = select({{GemmTask{}}, {"rocm", "cuda:2"}}, node());
  EXPECT_TRUE(selection.targets.empty());
  ASSERT_EQ(selection.problems.size(), 2U);
  EXPECT_EQ(selection.problems[0].reason, "no driver");
  EXPECT_TRUE(selection.problems[1].requested);
}

TEST(Selection, OnlyPluginsThatCouldServeAreLoaded) {
  const PluginFiles installed{{"cpu", ""}, {"cuda", ""}, {"torch", ""}};
  const auto loaded = [&](const Plan& plan, bool last_resort = false) {
    return texts_of(plugins_for(plan, installed, last_resort),
                    [](const auto& each) { return each.first; });
  };
  EXPECT_THAT(loaded({{GemmTask{}}, {"cpu"}}, true), ElementsAre("cpu"));
  EXPECT_THAT(loaded({{GemmTask{}}}), ElementsAre("cpu", "cuda"));
  EXPECT_THAT(loaded({{GemmTask{}}, {"mps"}}), ElementsAre("torch"));
  for (const char* name : {"tpu", "cuda:-1", "cuda:x", ""})
    EXPECT_THROW(loaded({{GemmTask{}}, {name}}), PlanError) << name;
}

TEST(Selection, APluginWithoutHardwareWaitsUntilItIsNamedOrAGpuIsNeeded) {
  const PluginFiles installed{{"cpu", ""}, {"cuda", ""}, {"opencl", ""}, {"torch", ""}};
  const auto loaded = [&](const Plan& plan, const Texts& without_hardware) {
    return texts_of(plugins_for(plan, installed, true, without_hardware),
                    [](const auto& each) { return each.first; });
  };
  const Texts bare{{"cuda", ""}, {"opencl", ""}, {"torch", ""}};
  EXPECT_THAT(loaded({}, bare), ElementsAre("cpu"));
  EXPECT_THAT(loaded({}, {}), ElementsAre("cpu", "cuda", "opencl", "torch"));
  EXPECT_THAT(loaded({{}, {"opencl"}}, bare), ElementsAre("opencl"));
  EXPECT_THAT(loaded({{}, {"gpu"}}, bare), ElementsAre("cpu", "cuda", "opencl"));
  EXPECT_THAT(loaded({{GemmTask{}}, {}, "all"}, bare), ElementsAre("cpu", "torch"));
  EXPECT_THAT(loaded({{BurnTask{}}, {}, "all"}, bare), ElementsAre("cpu"));
  EXPECT_THAT(loaded({{GemmTask{}}, {"opencl"}, "all"}, bare), ElementsAre("opencl"));
}

TEST(Schedule, TheCpuIsMeasuredAloneButBurnsWithTheGpus) {
  const std::vector<Target> targets = select({{CheckTask{}}}, node()).targets;
  const auto sizes = [&](const Task& task) {
    return texts_of(schedule({{{task}}}, targets, {}),
                    [](const Wave& wave) { return std::to_string(wave.size()); });
  };
  EXPECT_THAT(sizes(CheckTask{}), ElementsAre("2", "1"));
  EXPECT_THAT(sizes(BurnTask{}), ElementsAre("3"));
}

TEST(Schedule, EveryPairOfNumaNodesIsMeasured) {
  Assignment common{{{NumaTask{}}}};
  common.threads = 3;
  common.host.numa_nodes = {{0, {0, 1}, 1}, {1, {2, 3}, 1}, {2, {}, 1}};
  const std::vector<Wave> waves =
      schedule(common, {target_named("cpu", 0, false)}, {.numa = {{"0", {0, 1}}, {"1", {3}}}});
  EXPECT_THAT(texts_of(waves,
                       [](const Wave& wave) {
                         const Assignment& each = wave.at(0);
                         return std::to_string(each.nodes->cpu_node * 100 +
                                               each.nodes->memory_node * 10 + each.threads);
                       }),
              ElementsAre("2", "12", "22", "101", "111", "121"));
}

}  // namespace
}  // namespace assay
