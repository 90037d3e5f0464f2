// The numbers are those of Linux's intel-family.h, cpu/amd.c and arm64's cputype.h. On Arm, the
// cores' figures are for NEON.
#include "model/cpu_generations.hpp"

#include <array>

namespace assay {
namespace {

constexpr std::string_view kIntelCpu = "GenuineIntel", kAmdCpu = "AuthenticAMD";
constexpr std::string_view kArmCpu = "0x41", kAmpereCpu = "0xc0", kFujitsuCpu = "0x46";

struct CpuModels {
  std::string_view vendor;
  unsigned family, first_model, last_model;
  CpuGeneration generation;
  unsigned first_stepping = 0;
};

constexpr CpuCore kTwo128BitUnits{8}, kTwo256BitUnits{16}, kFour128BitUnits{16};
constexpr CpuCore kSkylakeCore{32, 0.6, SecondUnit::kFromGold6};
constexpr CpuCore kGraniteCore{32, 0.65}, kIceLakeCore{32, 0.65, SecondUnit::kFromSilver};

constexpr CpuGeneration kZen1{"Zen", kTwo128BitUnits, {8, 1866e6, 2666e6}};
constexpr CpuGeneration kZen2{"Zen 2", kTwo256BitUnits, {8, 2666e6, 3200e6}};
constexpr CpuGeneration kZen3{"Zen 3", kTwo256BitUnits, {8, 2666e6, 3200e6}};
constexpr CpuGeneration kZen4{"Zen 4", kTwo256BitUnits, {12, 3600e6, 4800e6}};
constexpr CpuGeneration kZen5{"Zen 5", {32, 0.7, SecondUnit::kInEpyc}, {12, 4000e6, 6400e6}};

/// The first row that matches applies.
constexpr auto kCpuModels = std::to_array<CpuModels>({
    {kIntelCpu, 6, 0x2D, 0x2D, {"Sandy Bridge-EP", {}, {4, 800e6, 1600e6}}},
    {kIntelCpu, 6, 0x3E, 0x3E, {"Ivy Bridge-EP", {}, {4, 800e6, 1866e6}}},
    {kIntelCpu, 6, 0x3F, 0x3F, {"Haswell-EP", kTwo256BitUnits, {4, 1333e6, 2133e6}}},
    {kIntelCpu, 6, 0x4F, 0x4F, {"Broadwell-EP", kTwo256BitUnits, {4, 1600e6, 2400e6}}},
    {kIntelCpu, 6, 0x55, 0x55, {"Cooper Lake", kSkylakeCore, {6, 2666e6, 3200e6}}, 10},
    {kIntelCpu, 6, 0x55, 0x55, {"Cascade Lake", kSkylakeCore, {6, 2133e6, 2933e6}}, 5},
    {kIntelCpu, 6, 0x55, 0x55, {"Skylake-SP", kSkylakeCore, {6, 2133e6, 2666e6}}},
    {kIntelCpu, 6, 0x6A, 0x6A, {"Ice Lake-SP", kIceLakeCore, {8, 2666e6, 3200e6}}},
    {kIntelCpu, 6, 0x8F, 0x8F, {"Sapphire Rapids", kIceLakeCore, {8, 4000e6, 4800e6}}},
    {kIntelCpu, 6, 0xCF, 0xCF, {"Emerald Rapids", kIceLakeCore, {8, 4000e6, 5600e6}}},
    {kIntelCpu, 6, 0xAD, 0xAE, {"Granite Rapids", kGraniteCore, {8, 4800e6, 6400e6}}},
    {kIntelCpu, 6, 0xAF, 0xAF, {"Sierra Forest", kTwo128BitUnits, {8, 4800e6, 6400e6}}},
    {kIntelCpu, 6, 0x8C, 0x8D, {"Tiger Lake", kTwo256BitUnits}},
    {kIntelCpu, 6, 0xA5, 0xA6, {"Comet Lake", kTwo256BitUnits}},
    {kIntelCpu, 6, 0xA7, 0xA7, {"Rocket Lake", kTwo256BitUnits}},
    {kIntelCpu, 6, 0x97, 0x97, {"Alder Lake", kTwo128BitUnits}},
    {kIntelCpu, 6, 0x9A, 0x9A, {"Alder Lake", kTwo128BitUnits}},
    {kIntelCpu, 6, 0xB7, 0xB7, {"Raptor Lake", kTwo128BitUnits}},
    {kIntelCpu, 6, 0xBA, 0xBA, {"Raptor Lake", kTwo128BitUnits}},
    {kIntelCpu, 6, 0xBF, 0xBF, {"Raptor Lake", kTwo128BitUnits}},
    {kIntelCpu, 6, 0xAA, 0xAA, {"Meteor Lake", kTwo128BitUnits}},
    {kIntelCpu, 6, 0xBD, 0xBD, {"Lunar Lake", kFour128BitUnits}},
    {kIntelCpu, 6, 0xC5, 0xC6, {"Arrow Lake", kTwo128BitUnits}},
    {kAmdCpu, 0x17, 0x00, 0x2F, kZen1},
    {kAmdCpu, 0x17, 0x30, 0x4F, kZen2},
    {kAmdCpu, 0x17, 0x60, 0x7F, kZen2},
    {kAmdCpu, 0x19, 0x00, 0x0F, kZen3},
    {kAmdCpu, 0x19, 0x20, 0x5F, kZen3},
    {kAmdCpu, 0x19, 0x10, 0x1F, kZen4},
    {kAmdCpu, 0x19, 0x60, 0xAF, kZen4},
    {kAmdCpu, 0x1A, 0x00, 0x2F, kZen5},
    {kAmdCpu, 0x1A, 0x40, 0x4F, kZen5},
    {kAmdCpu, 0x1A, 0x60, 0x7F, kZen5},
    {kArmCpu, 0, 0xD0C, 0xD0C, {"Neoverse N1", kTwo128BitUnits}},
    {kArmCpu, 0, 0xD49, 0xD49, {"Neoverse N2", kTwo128BitUnits}},
    {kArmCpu, 0, 0xD40, 0xD40, {"Neoverse V1", kFour128BitUnits}},
    {kArmCpu, 0, 0xD4F, 0xD4F, {"Neoverse V2", kFour128BitUnits}},
    {kArmCpu, 0, 0xD84, 0xD84, {"Neoverse V3", kFour128BitUnits}},
    {kAmpereCpu, 0, 0xAC3, 0xAC4, {"AmpereOne", kTwo128BitUnits}},
    {kFujitsuCpu, 0, 0x001, 0x001, {"A64FX", kTwo128BitUnits}},
});

}  // namespace

const CpuGeneration* generation_of(const CpuSignature& cpu) {
  for (const CpuModels& row : kCpuModels) {
    if (row.vendor == cpu.vendor && row.family == cpu.family && cpu.model >= row.first_model &&
        cpu.model <= row.last_model && cpu.stepping >= row.first_stepping)
      return &row.generation;
  }
  return nullptr;
}

const CpuGeneration* generation_named(std::string_view name) {
  for (const CpuModels& row : kCpuModels) {
    if (row.generation.name == name) return &row.generation;
  }
  return nullptr;
}

}  // namespace assay
