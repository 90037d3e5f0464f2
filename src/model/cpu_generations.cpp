// The numbers are those of Linux's intel-family.h, cpu/amd.c and arm64's cputype.h.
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

constexpr CpuGeneration kZen1{"Zen"}, kZen2{"Zen 2"}, kZen3{"Zen 3"}, kZen4{"Zen 4"},
    kZen5{"Zen 5"};

/// The first row that matches applies.
constexpr auto kCpuModels = std::to_array<CpuModels>({
    {kIntelCpu, 6, 0x2D, 0x2D, {"Sandy Bridge-EP"}},
    {kIntelCpu, 6, 0x3E, 0x3E, {"Ivy Bridge-EP"}},
    {kIntelCpu, 6, 0x3F, 0x3F, {"Haswell-EP"}},
    {kIntelCpu, 6, 0x4F, 0x4F, {"Broadwell-EP"}},
    {kIntelCpu, 6, 0x55, 0x55, {"Cooper Lake"}, 10},
    {kIntelCpu, 6, 0x55, 0x55, {"Cascade Lake"}, 5},
    {kIntelCpu, 6, 0x55, 0x55, {"Skylake-SP"}},
    {kIntelCpu, 6, 0x6A, 0x6A, {"Ice Lake-SP"}},
    {kIntelCpu, 6, 0x8F, 0x8F, {"Sapphire Rapids"}},
    {kIntelCpu, 6, 0xCF, 0xCF, {"Emerald Rapids"}},
    {kIntelCpu, 6, 0xAD, 0xAE, {"Granite Rapids"}},
    {kIntelCpu, 6, 0xAF, 0xAF, {"Sierra Forest"}},
    {kIntelCpu, 6, 0x8C, 0x8D, {"Tiger Lake"}},
    {kIntelCpu, 6, 0xA5, 0xA6, {"Comet Lake"}},
    {kIntelCpu, 6, 0xA7, 0xA7, {"Rocket Lake"}},
    {kIntelCpu, 6, 0x97, 0x97, {"Alder Lake"}},
    {kIntelCpu, 6, 0x9A, 0x9A, {"Alder Lake"}},
    {kIntelCpu, 6, 0xB7, 0xB7, {"Raptor Lake"}},
    {kIntelCpu, 6, 0xBA, 0xBA, {"Raptor Lake"}},
    {kIntelCpu, 6, 0xBF, 0xBF, {"Raptor Lake"}},
    {kIntelCpu, 6, 0xAA, 0xAA, {"Meteor Lake"}},
    {kIntelCpu, 6, 0xBD, 0xBD, {"Lunar Lake"}},
    {kIntelCpu, 6, 0xC5, 0xC6, {"Arrow Lake"}},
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
    {kArmCpu, 0, 0xD0C, 0xD0C, {"Neoverse N1"}},
    {kArmCpu, 0, 0xD49, 0xD49, {"Neoverse N2"}},
    {kArmCpu, 0, 0xD40, 0xD40, {"Neoverse V1"}},
    {kArmCpu, 0, 0xD4F, 0xD4F, {"Neoverse V2"}},
    {kArmCpu, 0, 0xD84, 0xD84, {"Neoverse V3"}},
    {kAmpereCpu, 0, 0xAC3, 0xAC4, {"AmpereOne"}},
    {kFujitsuCpu, 0, 0x001, 0x001, {"A64FX"}},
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

}  // namespace assay
