#include "health/kernel_log.hpp"

#include "common.hpp"
#include "health/fault_log.hpp"

namespace assay::testing {
namespace {

const std::string kXid79 =
    "NVRM: Xid (PCI:0000:3b:00): 79, pid=7, name=train, GPU has fallen off the bus.";

Measured judge_log(const std::string& text, const std::string& options = "") {
  const Scratch folder;
  return measure(on_file(folder, "--kernel-log", text) + " " + options);
}

std::string dmesg(const std::string& lines) {
  std::string text = "[    1.000000] usb 1-1: new device\n";
  for (const std::string& line : split(lines, '\n')) text += "[  500.000000] " + line + "\n";
  return text;
}

TEST(KernelLog, EachMessageHasItsVerdict) {
  const std::string xid = "NVRM: Xid (PCI:0000:3b:00): ";
  const std::string amd = "amdgpu 0000:c1:00.0: amdgpu: ";
  const std::string aer = "pcieport 0000:00:01.0: PCIe Bus Error: severity=";
  const std::string mlx = "mlx5_core 0000:0c:00.0: poll_health:801:(pid 0): ";
  const std::string mce = "mce: [Hardware Error]: CPU 3: Machine Check";
  const std::pair<std::string, const char*> cases[] = {
      {"", ""},
      {"EDAC MC: Ver: 3.0.0\npcieport 0000:00:01.0: AER: enabled with IRQ 26\nmce: CPU0: Thermal "
       "monitoring enabled",
       ""},
      {kXid79 + "\nNVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.", "fail xid"},
      {"NVRM: Xid (0000:3b:00): 48, An uncorrectable double bit error", "fail xid"},
      {"NVRM: Xid (PCI:0000:3b:00 GPU-I:01 GPU-CI:00): 95, pid=1, Uncontained", "fail xid"},
      {xid + "13, pid=1, name=a, Graphics Exception\n" + xid + "45, pid=1", "info xid, info xid"},
      {xid + "31, pid=1, name=fallen off the bus, MMU Fault", "info xid"},
      {xid + "94, pid=1, Contained", "warn xid"},
      {xid + "64, pid=1, Row Remapper", "fail xid"},
      {xid + "54, Auxiliary power", "fail xid"},
      {xid + "9999, new", "warn xid"},
      {xid + "149, NETIR Fatal XC0 i0 Link 00", "fail xid"},
      {xid + "145, RLW Nonfatal XC0 i0 Link 00", "warn xid"},
      {xid + "154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)",
       "fail xid"},
      {xid + "119, x\n" + xid +
           "154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)",
       "warn xid"},
      {xid + "119, x\nNVRM: loading NVIDIA UNIX x86_64 Kernel Module", "warn xid"},
      {kXid79 + "\nNVRM: loading NVIDIA UNIX x86_64 Kernel Module", "fail xid"},
      {kXid79 + "\nLinux version 6.1.0", "warn xid"},
      {kXid79 + "\nLinux version 6.1.0\n" + kXid79, "fail xid"},
      {"NVRM: The NVIDIA GPU 0000:3b:00.0\nNVRM: (PCI ID: 10de:2330) installed in this system "
       "has\nNVRM: fallen off the bus and is not responding to commands.",
       "fail gpu-lost"},
      {"NVRM: GPU 0000:3b:00.0: RmInitAdapter failed! (0x26:0xffff:1456)", "fail gpu-lost"},
      {"nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Fatal, Link 4\nnvidia-nvswitch1: SXid "
       "(PCI:0000:06:00.0): 20034, Severity 1",
       "fail fabric-fault"},
      {"nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 12028, Non-fatal, Link 4", "info fabric-fault"},
      {amd + "GPU reset begin!\n" + amd + "GPU reset(1) succeeded!", "warn gpu-reset"},
      {amd + "GPU reset(2) failed", "fail gpu-reset"},
      {amd + "{1}socket: 0, die: 1, 2 new uncorrectable hardware errors detected in umc block",
       "fail ecc-errors"},
      {amd + "1 uncorrectable hardware errors detected in umc block\n" + amd +
           "GPU reset(1) succeeded!",
       "warn ecc-errors"},
      {amd + "0 uncorrectable hardware errors detected in umc block", ""},
      {amd + "3 correctable hardware errors detected in umc block", "info ecc-corrected"},
      {aer + "Corrected, type=Physical Layer", "info pcie-errors"},
      {aer + "Uncorrectable (Non-Fatal), type=Transaction Layer", "warn pcie-errors"},
      {aer + "Uncorrected (Fatal), type=Data Link Layer", "fail pcie-errors"},
      {aer + "Uncorrected (Fatal), x\npcieport 0000:00:01.0: AER: device recovery successful",
       "warn pcie-errors"},
      {aer + "Uncorrected (Fatal), x\npcieport 0000:00:00.0: AER: device recovery successful",
       "warn pcie-errors"},
      {aer + "Uncorrected (Fatal), x\npcieport 0000:00:01.0: AER: device recovery failed",
       "fail pcie-errors"},
      {mce + ": 0 Bank 5: 8c00004000010090", "info machine-check"},
      {mce + ": 0 Bank 5: be00000000800400", "warn machine-check"},
      {mce + " Exception: 5 Bank 1: bd80000000100134", "fail machine-check"},
      {"{1}[Hardware Error]: event severity: fatal", "fail machine-check"},
      {"[Hardware Error]: event severity: fatal", "warn machine-check"},
      {"EDAC MC0: 1 CE memory read error on DIMM_A1 (channel:1 slot:0)", "info ecc-corrected"},
      {"EDAC MC0: 500 CE memory read error on DIMM_A1 (channel:1 slot:0)", "warn ecc-corrected"},
      {"EDAC MC0: 1 UE memory read error on DIMM_A1 (channel:1 slot:0)", "fail ecc-errors"},
      {mlx + "device's health compromised - reached miss count", "fail adapter-fault"},
      {mlx + "Fatal error 1 detected\n" + mlx + "health recovery succeeded", "warn adapter-fault"},
      {"Memory cgroup out of memory: Killed process 7 (" + kXid79 + ")", "info oom-kill"}};
  for (const auto& [lines, expected] : cases)
    EXPECT_EQ(outcome(judge_log(dmesg(lines)).report), expected) << lines;
}

TEST(KernelLog, EveryFormReadsAlike) {
  for (const std::string prefix :
       {"[  500.123456] ", "[Sun Feb 23 16:24:18 2025] ", "[So Mär 23 16:24:18 2025] ",
        "<4>[  500.123456][  T12] ", "kern  :warn  : [  500.123456] ", "[Feb23 16:24] ",
        "[  +0.000012] ", "2025-02-23T16:24:18,123456+01:00 ",
        "Feb 23 16:24:18 n1 kernel: ", "Feb  3 16:24:18 n1 kernel: [  500.123456] ",
        "2025-02-23T16:24:18+0100 n1 kernel: ", "[  500.123456] n1 kernel: ", "4,900,500123456,-;",
        "n1: [  500.123456] ", "\x1b[32m[  500.123456] \x1b[0m\x1b[33m"}) {
    const std::string prompt = "\xEF\xBB\xBFroot@n1:~# dmesg\r\n";
    const std::string start = prompt + prefix;
    EXPECT_EQ(outcome(judge_log(start + kXid79 + "\r\n").report), "fail xid") << prefix;
    EXPECT_EQ(judge_log(start + "eth0: link up\r\n").report.verdict, Verdict::kPass) << prefix;
  }
  std::string wide = "\xFF\xFE";
  for (const char c : dmesg(kXid79)) wide += {c, '\0'};
  EXPECT_EQ(judge_log(wide).code, 1);
  EXPECT_EQ(judge_log(kXid79).code, 1);
}

TEST(KernelLog, AnotherProgramCannotFailTheMachineThroughSyslog) {
  std::string text = "Feb 23 16:24:18 n1 kernel: eth0: link up\n";
  for (const char* start : {"sshd[7]: Invalid user ", "app: kernel: ", "app: [ 1.000000] "})
    text += "Feb 23 16:24:19 n1 " + (start + kXid79) + "\n";
  EXPECT_EQ(outcome(judge_log(text).report), "");
}

TEST(KernelLog, RepeatsAreOneFindingThatNamesTheCard) {
  std::string text =
      "[ 10.0] NVRM: GPU at PCI:0000:3b:00: GPU-1\n[ 10.0] NVRM: GPU Board Serial Number: 555\n";
  for (const char* time : {"10", "20", "30"})
    text += "[ " + std::string(time) + ".0] NVRM: Xid (PCI:0000:3b:00): 119, x\n";
  const Report report = judge_log(text).report;
  ASSERT_EQ(outcome(report), "fail xid");
  EXPECT_THAT(report.findings[0].evidence,
              HasSubstr("3 times, first at 10 s after boot and last at 30 s after boot"));
  EXPECT_EQ(report.findings[0].part->serial, "555");
  EXPECT_EQ(report.findings[0].command, "nvidia-smi --gpu-reset -i 0000:3b:00.0");
  EXPECT_EQ(report.hosts[0].name, "saved");
}

TEST(KernelLog, SinceCountsBackFromTheLastLine) {
  for (const auto& [early, late] :
       {std::pair{"[ 100.0] ", "[ 7300.0] "},
        {"Dec 31 23:00:00 n1 kernel: ", "Jan  1 01:00:00 n1 kernel: "},
        {"2025-02-28T23:00:00+0000 n1 kernel: ", "2025-03-01T01:00:00+0000 n1 kernel: "}}) {
    const std::string text = early + kXid79 + "\n" + late + "eth0: link up\n";
    EXPECT_EQ(judge_log(text, "--since 119m").code, 0) << early;
    EXPECT_EQ(judge_log(text, "--since 121m").code, 1) << early;
  }
}

TEST(KernelLog, WhatCannotBeJudgedIsRefused) {
  std::string many;
  for (std::size_t i = 0; i <= health::kMostFaults; ++i)
    many += "NVRM: Xid (PCI:0000:3b:00): " + std::to_string(i) + ", x\n";
  const Scratch folder;
  for (const auto& [text, options, cause] :
       {std::tuple<std::string, const char*, const char*>{"", "", "no kernel message"},
        {"[2025-02-23 16:24:18] INFO started\n", "", "no kernel message"},
        {"dmesg: read kernel buffer failed: Operation not permitted\n", "", "no kernel message"},
        {kXid79, " --since 1h", "--since needs times"},
        {dmesg(std::string(health::kLongestLogLine, 'x')), "", "longer than the limit of 1 MiB"},
        {many, "", "more than 4096 different faults"}}) {
    const Finished run = shell(on_file(folder, "--kernel-log", text) + options);
    EXPECT_EQ(run.code, 2) << cause;
    EXPECT_THAT(run.err, AllOf(HasSubstr("saved.txt"), HasSubstr(cause)));
  }
  EXPECT_THAT(shell("assay health --kernel-log absent").err, HasSubstr("No such file"));
}

TEST(KernelLog, ItsTextStaysTextInEveryOutput) {
  const Scratch folder;
  const Finished run = shell(
      on_file(folder, "--kernel-log", dmesg("EDAC MC0: 1 UE error on =A(1)<b>\"\a[x](y) (z)")) +
      " --html h --csv c --markdown m --prometheus p; cat h c m p");
  EXPECT_THAT(run.out, AllOf(HasSubstr("&lt;b&gt;"), HasSubstr(",\"'=A(1)"), HasSubstr("\\[x\\]"),
                             HasSubstr(R"(part="=A(1)<b>\"\\x07)"), Not(HasSubstr("\a"))));
}

}  // namespace
}  // namespace assay::testing
