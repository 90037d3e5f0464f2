#include "host/accelerators.hpp"

#include <gmock/gmock.h>

#include "core/text.hpp"
#include "support/scratch.hpp"

namespace assay {
namespace {

TEST(Accelerators, EachPluginIsCalledForByItsOwnHardware) {
  const auto unneeded = [](const Texts& files) {
    const testing::Scratch root;
    for (const auto& [file, text] : files) root.write(file, text);
    return join(
        texts_of(plugins_without_hardware(root.path()), [](auto& each) { return each.first; }));
  };
  const auto gpu = [](const std::string& address, const char* vendor) {
    const std::string folder = "sys/bus/pci/devices/" + address;
    return Texts{{folder + "/class", "0x030000\n"}, {folder + "/vendor", vendor}};
  };
  EXPECT_EQ(unneeded({}), "cuda, hip, opencl, torch");
  EXPECT_EQ(unneeded(gpu("0000:03:00.0", "0x1a03\n")), "cuda, hip, opencl, torch") << "a BMC's";
  EXPECT_EQ(unneeded(gpu("0000:3b:00.0", "0x10de\n")), "hip, torch");
  EXPECT_EQ(unneeded(gpu("0000:00:02.0", "0x8086\n")), "cuda, hip, torch");
  EXPECT_EQ(unneeded(gpu("0000:18:00.0", "0x8086\n")), "cuda, hip");
  EXPECT_EQ(unneeded({{"dev/nvidiactl", ""}}), "hip, torch");
  EXPECT_EQ(unneeded({{"dev/kfd", ""}}), "cuda, torch");
  EXPECT_EQ(unneeded({{"dev/dxg", ""}}), "torch");
}

}  // namespace
}  // namespace assay
