#include <csignal>

#include "common.hpp"

namespace assay::testing {
namespace {

using Files = std::map<std::string, std::string>;

const std::string kSwitch = "sys/devices/pci0000:00/0000:00:01.0/0000:01:00.0/";
const std::string kAdapter = kSwitch + "0000:02:00.0/0000:03:00.0/";
const std::string kGpu = kSwitch + "0000:02:01.0/0000:04:00.0/";
const std::string kPort = kAdapter + "infiniband/mlx5_0/ports/1/";
const std::string kDimm = "sys/devices/system/edac/mc/mc0/dimm0/";

/// A PCI configuration space whose first extended capability is ACS.
std::string acs_config(char control) {
  std::string config(4096, '\0');
  config[0x100] = 0x0D;
  config[0x106] = control;
  return config;
}

/// A healthy host with an AMD GPU and an adapter of three ports behind one PCIe switch.
class MadeUpHost {
 public:
  explicit MadeUpHost(const Files& changes = {}) {
    write({{"dev/kmsg", "6,0,1000000,-;eth0: link up\n"},
           {"sys/class/dmi/id/bios_version", "1.2"},
           {"proc/self/limits", "Max locked memory  unlimited  unlimited  bytes\n"},
           {kDimm + "dimm_label", "DIMM_A1"},
           {kDimm + "dimm_ce_count", "2"},
           {kDimm + "dimm_ue_count", "0"},
           {kGpu + "class", "0x120000"},
           {kGpu + "vendor", "0x1002"},
           {kGpu + "serial_number", "777"},
           {kGpu + "ras/umc_err_count", "ue: 0\nce: 3\n"},
           {kGpu + "ras/gpu_vram_bad_pages", "0x00000001 : 0x00001000 : R\n"},
           {kAdapter + "infiniband/mlx5_0/fw_ver", "28.1"}});
    for (const std::string& device : {kAdapter, kGpu}) {
      for (const std::string& end : {device, device + "../"}) {
        write({{end + "max_link_width", "16"},
               {end + "current_link_width", "16"},
               {end + "max_link_speed", "32.0 GT/s PCIe"},
               {end + "current_link_speed", "32.0 GT/s PCIe"}});
        const std::filesystem::path path = canonical(folder_.path() / end);
        link("sys/bus/pci/devices" / path.filename(), path);
      }
      write({{device + "../config", acs_config(0)}});
    }
    for (const char* number : {"1/", "2/", "3/"}) {
      const std::string port = kAdapter + "infiniband/mlx5_0/ports/" + number;
      write({{port + "state", "4: ACTIVE\n"},
             {port + "phys_state", "5: LinkUp\n"},
             {port + "link_layer", "InfiniBand\n"},
             {port + "rate", "400 Gb/sec (4X NDR)\n"},
             {port + "counters/link_downed", "255\n"},
             {port + "counters/symbol_error", "9\n"}});
    }
    write({{"sys/bus/pci/drivers/amdgpu/bind", ""}});
    link(kGpu + "driver", folder_.path() / "sys/bus/pci/drivers/amdgpu");
    link("sys/class/infiniband/mlx5_0", folder_.path() / kAdapter / "infiniband/mlx5_0");
    link(kAdapter + "infiniband/mlx5_0/device", folder_.path() / kAdapter);
    write(changes);
  }

  void write(const Files& files) const {
    for (const auto& [name, text] : files) folder_.write(name, text);
  }
  [[nodiscard]] std::string root() const { return shell_word(folder_.path().string()); }
  [[nodiscard]] std::string command() const { return "assay health --root " + root(); }

 private:
  void link(const std::filesystem::path& name, const std::filesystem::path& target) const {
    create_directories((folder_.path() / name).parent_path());
    create_directory_symlink(target, folder_.path() / name);
  }

  Scratch folder_;
};

TEST(Sysfs, EachRecordHasItsVerdict) {
  const std::pair<const std::string, std::string> guest{"proc/cpuinfo", "flags : fpu hypervisor\n"};
  const std::pair<const std::string, std::string> small_lock{
      "proc/self/limits", "Max locked memory  65536  65536  bytes\n"};
  const std::string fatal =
      ": PCIe Bus Error: severity=Uncorrected (Fatal), type=Data Link Layer\n";
  const std::pair<Files, const char*> cases[] = {
      {{}, ""},
      {{{kPort + "state", "1: DOWN"}, {kPort + "phys_state", "2: Polling"}}, "info port-down"},
      {{{kPort + "state", "2: INIT"}}, "fail port-init"},
      {{{kPort + "state", "2: INIT"}, {"dev/null", ""}}, "info port-init"},
      {{{kPort + "rate", "200 Gb/sec (2X NDR)"}}, "warn port-slow"},
      {{{kPort + "rate", "200 Gb/sec (2X NDR)"}, {kPort + "link_layer", "Ethernet"}}, ""},
      {{{kGpu + "ras/gfx_err_count", "ue: 1\nce: 0\n"}}, "fail ecc-errors"},
      {{{kGpu + "ras/gpu_vram_bad_pages", "0x00000001 : 0x00001000 : F\n"}}, "fail memory-repair"},
      {{{kGpu + "xgmi_error", "1"}}, "warn gpu-link-errors"},
      {{{kGpu + "ras/umc_err_count", ""}}, "info not-read"},
      {{{kGpu + "current_link_width", "8"}}, "warn pcie-narrow"},
      {{{kGpu + "current_link_width", "8"}, {kGpu + "../max_link_width", "8"}}, ""},
      {{{kGpu + "current_link_width", "8"}, guest}, ""},
      {{{kGpu + "current_link_speed", "2.5 GT/s PCIe"}}, ""},
      {{{kAdapter + "current_link_speed", "8.0 GT/s PCIe"}}, "warn pcie-slow"},
      {{{kGpu + "aer_dev_correctable", "RxErr 9\nTOTAL_ERR_COR 9\n"}}, ""},
      {{{kGpu + "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL 1\n"}}, "warn pcie-errors"},
      {{{kGpu + "aer_dev_fatal", "TOTAL_ERR_FATAL 1\n"}}, "fail pcie-errors"},
      {{{"dev/kmsg", "3,0,9,-;pcieport 0000:02:01.0" + fatal}}, "fail pcie-errors"},
      {{{"dev/kmsg", "3,0,9,-;nvme 0000:77:00.0" + fatal}}, "warn pcie-errors"},
      {{{"dev/kmsg", ""}}, "info not-read"},
      {{{kDimm + "dimm_ue_count", "1"}}, "fail ecc-errors"},
      {{{"proc/meminfo", "HardwareCorrupted:     4 kB\n"}}, "warn ecc-errors"},
      {{{kGpu + "../config", acs_config(0x1D)}}, "warn acs-enabled"},
      {{{kGpu + "../config", acs_config(0x1D)}, guest}, ""},
      {{{kGpu + "../config", std::string(64, '\0')}}, "info not-read"},
      {{small_lock}, "warn memlock-limit"},
      {{small_lock, {"proc/self/status", "CapEff:\t0000000000004000\n"}}, ""}};
  for (const auto& [changes, expected] : cases) {
    EXPECT_EQ(outcome(measure(MadeUpHost(changes).command()).report), expected)
        << ::testing::PrintToString(changes).substr(0, 300);
  }
}

TEST(Sysfs, NvidiaSettingsAreJudgedOnlyWhereTheyApply) {
  const auto judged = [](Files files, const char* settings = "") {
    files.insert({{"proc/driver/nvidia/version", "NVIDIA UNIX x86_64 Kernel Module"},
                  {"sys/module/nvidia/version", "1"},
                  {"proc/sys/kernel/osrelease", "6.1.0"}});
    return outcome(
        measure(with_nvml(settings) + "health --root " + MadeUpHost(files).root()).report);
  };
  EXPECT_EQ(judged({}), "warn no-gpudirect");
  EXPECT_EQ(judged({{"proc/driver/nvidia/version", "NVIDIA UNIX Open Kernel Module"}}), "");
  Files files{{"sys/module/nvidia_peermem/version", "1"}, {"proc/2/comm", "kthreadd"}};
  EXPECT_EQ(judged(files, "FABRIC=0 ALL=1"), "");
  files["proc/driver/nvidia-nvswitch/devices/0000:05:00.0/information"] = "";
  EXPECT_EQ(judged(files, "FABRIC=0 ALL=1"), "warn fabric-manager");
  files["proc/90/comm"] = "nv-fabricmanage\n";
  EXPECT_EQ(judged(files, "FABRIC=0 ALL=1"), "");
  files["dev/kmsg"] = "4,0,9,-;NVRM: Xid (PCI:0000:2a:00): 119, x\n";
  EXPECT_EQ(judged(files), "warn xid");
  EXPECT_EQ(judged(files, "ACTION=1"), "fail xid, fail gpu-reset");
  EXPECT_EQ(judged(files, "ACTION=-3"), "fail xid, info not-read");
}

TEST(Sysfs, ACardThatNvmlDoesNotListIsNoPassAndIsNotCounted) {
  Files files{{"dev/null", ""},
              {"dev/nvidiactl", ""},
              {"dev/nvidia0", ""},
              {"proc/driver/nvidia/gpus/0000:2a:00.0/information", "Device Minor: 0\n"}};
  const auto run = [&](const char* settings) {
    return measure("printf '[[device]]\\nname = \"cuda\"\\ncount = 2\\n' >e.toml; " +
                   with_nvml(settings) + "health --expect e.toml --root " +
                   MadeUpHost(files).root())
        .report;
  };
  EXPECT_EQ(outcome(run("")), "");
  EXPECT_EQ(outcome(run("GPUS=1")), "fail device-count, error not-measured");
  EXPECT_EQ(finding(run("OPEN=15"), "gpu-lost").part->pci_address, "0000:2a:00.0");
  files.insert({{"dev/nvidia1", ""},
                {"proc/driver/nvidia/gpus/0000:1a:00.0/information", "Device Minor: 1\n"}});
  EXPECT_EQ(outcome(run("INIT=4")), "info not-read");
  EXPECT_EQ(outcome(run("INIT=18")), "error not-measured");
}

TEST(Sysfs, WhatWasNotReadIsCountedAndNothingAtAllIsNoPass) {
  const Finished some = shell(MadeUpHost(Files{{"dev/kmsg", ""}}).command());
  EXPECT_THAT(some.out, HasSubstr("Verdict: pass (3 health sources read, 1 not read)"));
  const Measured none = measure("mkdir -p r/sys; " + with_nvml("INIT=9") + "health --root r");
  EXPECT_EQ(outcome(none.report), "error not-read");
  EXPECT_EQ(shell("assay health --root .").code, 2);
}

TEST(Sysfs, ExpectGivesTheNumberAndRateOfPorts) {
  const MadeUpHost host(Files{{kPort + "rate", "800 Gb/sec (4X XDR)"}});
  const auto run = [&](const std::string& entry) {
    return "printf '[[port]]\\n" + entry + "\\n' >e.toml; " + host.command() + " --expect e.toml";
  };
  EXPECT_EQ(outcome(measure(run("count = 3\\nrate = \"400 Gb/s\"\\nname = \"mlx5_*\"")).report),
            "");
  EXPECT_EQ(outcome(measure(run("count = 4")).report), "fail port-count");
  EXPECT_EQ(outcome(measure(run("count = 1\\nlink_layer = \"Ethernet\"")).report),
            "fail port-count");
  EXPECT_EQ(outcome(measure(run("rate = \"800 Gb/s\"")).report), "fail port-slow");
  EXPECT_THAT(shell(run("rate = \"50 GB/s\"")).err,
              HasSubstr("e.toml:2: rate takes a rate in Gb/s"));
}

TEST(Sysfs, WhatRisesDuringABurnIsBlamedOnIt) {
  const MadeUpHost host;
  Process burn("ASSAY_HEALTH_ROOT=" + host.root() +
               " exec assay burn --device cpu --n 32 --json r.json");
  ASSERT_TRUE(eventually([&] {
    return burn.folder().read("r.json").find("\"verified\": true") != std::string::npos;
  }));
  host.write({{kPort + "counters/link_downed", "256"},
              {kPort + "counters/symbol_error", "10"},
              {kPort + "../2/state", "1: DOWN"},
              {kPort + "../3/rate", "100 Gb/sec"},
              {kDimm + "dimm_ue_count", "1"},
              {"dev/kmsg",
               "6,0,1,-;eth0: link up\n3,1,2,-;{1}[Hardware Error]: event severity: fatal\n"}});
  kill(burn.pid(), SIGINT);
  EXPECT_EQ(burn.wait().code, 1);
  Report report = report_from(burn.folder().read("r.json"));
  std::erase_if(report.findings, [](const Finding& each) {
    return each.evidence.find("during this run") == std::string::npos;
  });
  EXPECT_EQ(
      outcome(report),
      "fail machine-check, fail ecc-errors, fail port-errors, fail port-down, fail port-slow");
}

TEST(Sysfs, FleetNamesSlowPortsAndOtherFirmwareAndForgetsARepairedFault) {
  const Scratch reports;
  const auto store = [&](const std::string& host, const std::string& file, Files changes) {
    changes["proc/sys/kernel/hostname"] = host;
    shell(MadeUpHost(changes).command() + " --json " +
          shell_word((reports.path() / file).string()));
  };
  store("n1", "old.json", {{kPort + "state", "2: INIT"}});
  shell("sed -i 's/\"started\": \"2/\"started\": \"1/' " +
        shell_word((reports.path() / "old.json").string()));
  for (const std::string host : {"n1", "n2", "n3"}) store(host, host + ".json", {});
  store("n4", "n4.json",
        {{kAdapter + "infiniband/mlx5_0/fw_ver", "28.0"}, {"sys/class/dmi/id/bios_version", ""}});
  store("n5", "n5.json", {{kPort + "state", "1: DOWN"}});
  const Report fleet = measure("assay fleet " + shell_word(reports.path().string())).report;
  ASSERT_EQ(outcome(fleet),
            "warn config-drift, warn config-drift, info too-few-peers, info failed-earlier");
  EXPECT_EQ(fleet.findings[0].evidence,
            "firmware of adapter is 28.0, but 28.1 on 4 of 5 similar hosts.");
  EXPECT_THAT(fleet.analysis->fleet->bad_hosts, ::testing::ElementsAre("n5"));
}

}  // namespace
}  // namespace assay::testing
