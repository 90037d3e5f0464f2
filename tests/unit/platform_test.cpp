#include "host/platform.hpp"

#include <gtest/gtest.h>

#include "support/scratch.hpp"

namespace assay::testing {
namespace {

Host platform_of(const std::string& cpuinfo, const std::string& vendor = "",
                 const std::string& product = "", const std::string& signature = "KVMKVMKVM") {
  const Scratch root;
  root.write("proc/cpuinfo", "processor\t: 0\n" + cpuinfo + "\nprocessor\t: 1\nmodel\t: 1\n");
  root.write("sys/class/dmi/id/sys_vendor", vendor + "\n");
  root.write("sys/class/dmi/id/product_name", product + "\n");
  Host host;
  describe_platform(host, root.path(), signature);
  return host;
}

std::string xeon_info(int model, int stepping, const std::string& flags = "fpu") {
  return "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: " + std::to_string(model) +
         "\nmodel name\t: Xeon\nstepping\t: " + std::to_string(stepping) + "\nflags\t: " + flags +
         "\n";
}

const std::string kNeoverseInfo = "CPU implementer\t: 0x41\nCPU part\t: 0xd4f\n";

TEST(Platform, NamesTheGenerationsThatItKnows) {
  EXPECT_EQ(platform_of(xeon_info(85, 4)).cpu_generation, "Skylake-SP");
  EXPECT_EQ(platform_of(xeon_info(85, 7)).cpu_generation, "Cascade Lake");
  EXPECT_EQ(platform_of(kNeoverseInfo).cpu_generation, "Neoverse V2");
  EXPECT_EQ(platform_of(xeon_info(250, 0)).cpu_generation, std::nullopt);
  EXPECT_EQ(platform_of("").cpu_generation, std::nullopt);
}

TEST(Platform, TellsAVirtualMachineFromBareMetal) {
  const std::string guest = xeon_info(143, 8, "fpu hypervisor avx");
  const Host rented = platform_of(guest, "Amazon EC2", "m7i.large");
  EXPECT_EQ(rented.hypervisor, "KVM");
  EXPECT_EQ(rented.instance_type, "m7i.large");
  EXPECT_EQ(platform_of(guest, "", "", "other").hypervisor, "unknown");
  EXPECT_EQ(platform_of(xeon_info(143, 8), "Amazon EC2", "m7i.metal-24xl").hypervisor,
            std::nullopt);
  EXPECT_EQ(platform_of(kNeoverseInfo, "Amazon EC2", "c8g.large").hypervisor, "Nitro");
  EXPECT_EQ(platform_of(kNeoverseInfo, "Amazon EC2", "c8g.metal-24xl").hypervisor, std::nullopt);
}

TEST(Platform, AProductIsNoInstanceTypeAndADefaultIsNoProduct) {
  const Host server = platform_of(kNeoverseInfo, "Maker", "Server 1");
  EXPECT_EQ(server.product, "Maker Server 1");
  EXPECT_EQ(server.instance_type, std::nullopt);
  EXPECT_EQ(server.hypervisor, std::nullopt);
  EXPECT_EQ(platform_of("", "To Be Filled By O.E.M.", "Default string").product, std::nullopt);
}

}  // namespace
}  // namespace assay::testing
