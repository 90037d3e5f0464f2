#include <fmt/format.h>

#include "common.hpp"

namespace assay::testing {
namespace {

TEST(Nvml, EachStateHasItsVerdict) {
  const std::pair<const char*, const char*> cases[] = {
      {"", ""},
      {"ROWS=3 CORRECTED=40 CRC=900", ""},
      {"OPEN=4", ""},
      {"OPEN=15", "fail gpu-lost"},
      {"LOST=1", "fail gpu-lost"},
      {"REASONS=-999 UNCORRECTED=-999 WIDTH=-999", "fail gpu-lost, info not-read"},
      {"REASONS=-999", "info not-read"},
      {"OPEN=10", "error not-measured"},
      {"ACTION=1", "fail gpu-reset"},
      {"ACTION=2", "fail gpu-reset"},
      {"REPLAYS=-16", "fail gpu-reset"},
      {"ACTION=-3", "info not-read"},
      {"UNCORRECTED=-4", "info not-read"},
      {"UNCORRECTED=1", "fail ecc-errors"},
      {"CORRECTED=20000", "warn ecc-corrected"},
      {"PENDING=1", "fail memory-repair"},
      {"PAGES_PENDING=1", "fail memory-repair"},
      {"TPC_PENDING=1", "fail memory-repair"},
      {"FAILED=1", "fail memory-repair"},
      {"SRAM=1", "fail memory-repair"},
      {"REASONS=4", ""},
      {"REASONS=2", "info clock-limit"},
      {"REASONS=8", "warn throttled"},
      {"REASONS=72", "fail throttled"},
      {"REASONS=136", "fail throttled"},
      {"REASONS=136 ALL=1", "fail throttled"},
      {"MILLIWATTS=400000", "warn power-limit"},
      {"MHZ=1000", "warn clock-limit"},
      {"WIDTH=8", "warn pcie-narrow"},
      {"WIDTH=8 ALL=1", ""},
      {"LINKS=17", "fail gpu-link-down"},
      {"LINKS=0", "fail gpu-link-down"},
      {"LINKS=0 MIG=1", ""},
      {"LINKS=12 ALL=1", ""},
      {"LINKS=0 BRIDGES=1", ""},
      {"LINKS=4 BRIDGES=1", "warn gpu-link-down"},
      {"RECOVERIES=1", "warn gpu-link-errors"},
      {"FABRIC=2 ALL=1", "warn fabric-manager"},
      {"FABRIC=0 ALL=1", ""},
      {"FABRIC_STATUS=999", "fail fabric-fault"},
      {"FABRIC_MASK=16", "fail fabric-fault"},
      {"FABRIC_MASK=4 FABRIC_SUMMARY=2", "warn fabric-fault"},
      {"FABRIC_MASK=1024 FABRIC_SUMMARY=2", "warn fabric-fault"},
      {"FABRIC_SUMMARY=2", "fail fabric-fault"},
      {"SRAM_UNCORRECTED=1", "fail ecc-errors"},
      {"FABRIC_MASK=1", "warn fabric-fault"},
      {"GPUS=1 VIRTUAL=1 FABRIC=2 LINKS=0", "info fabric-manager"},
      {"GPUS=1 VIRTUAL=1 RECOVERIES=3", "info gpu-link-errors"},
      {"CRASH=1", "error not-measured"}};
  for (const auto& [settings, expected] : cases)
    EXPECT_EQ(outcome(measure(with_nvml(settings) + "health").report), expected) << settings;
}

TEST(Nvml, WhatChangesDuringARunIsBlamedOnIt) {
  const std::pair<const char*, const char*> cases[] = {{"REPLAYS=70,80 CORRECTED=0,5 CRC=0,50", ""},
                                                       {"XID=79", "fail xid"},
                                                       {"XID=31", "info xid"},
                                                       {"UNCORRECTED=0,1", "fail ecc-errors"},
                                                       {"CORRECTED=0,5000", "warn ecc-corrected"},
                                                       {"REPLAYS=70,500", "warn pcie-errors"},
                                                       {"RECOVERIES=0,1", "fail gpu-link-errors"},
                                                       {"CRC=0,90000", "warn gpu-link-errors"},
                                                       {"LINKS=18,17", "fail gpu-link-down"},
                                                       {"LOST=0,1", "fail gpu-lost"},
                                                       {"PENDING=0,1", "fail memory-repair"}};
  for (const auto& [settings, expected] : cases) {
    const Report report =
        measure(with_nvml(settings) + "burn --n 32 --iters 1 --dtype fp32").report;
    Report own;
    for (const Finding& each : report.findings) {
      if (!each.part || each.part->serial != "5552") continue;
      own.findings.push_back(each);
      EXPECT_THAT(each.evidence, HasSubstr("during this run"));
    }
    EXPECT_EQ(outcome(own), expected) << settings;
  }
}

TEST(Nvml, AFindingNamesTheCardAndTheReportHasItsIdentity) {
  const Measured run = measure(with_nvml("PENDING=1") + "check --only health");
  EXPECT_EQ(run.code, 1);
  EXPECT_THAT(run.report.findings.at(0).evidence,
              HasSubstr("GPU 0000:2a:00.0 (NVIDIA H100, serial 5552)"));
  EXPECT_EQ(run.report.devices.at(1).serial, "5552");
  EXPECT_EQ(run.report.devices.at(1).firmware, "96.00.00.00.01");
}

TEST(Nvml, AnotherJobsCardIsOnlyANote) {
  EXPECT_EQ(outcome(measure("CUDA_VISIBLE_DEVICES=0 " + with_nvml("PENDING=1") + "health").report),
            "info memory-repair");
  EXPECT_EQ(measure("CUDA_VISIBLE_DEVICES=1 " + with_nvml("PENDING=1") + "health").code, 1);
  EXPECT_EQ(measure(with_nvml("PENDING=1") + "burn --device cpu --n 32 --iters 1").code, 0);
}

TEST(Nvml, AHungCallIsAFindingThatNamesTheCard) {
  const Report report = measure(with_nvml("HANG=1") + "health --timeout 0.1").report;
  ASSERT_EQ(outcome(report), "fail worker-stalled");
  EXPECT_THAT(report.findings[0].evidence, HasSubstr("0000:2a:00.0"));
  EXPECT_EQ(report.devices.size(), 1);
}

TEST(Nvml, ExpectCountsTheGpusThatAnswer) {
  const std::string file = "printf '[[device]]\\nname = \"gpu\"\\ncount = 2\\n' >e.toml; ";
  EXPECT_EQ(outcome(measure(file + with_nvml("") + "health --expect e.toml").report), "");
  EXPECT_EQ(outcome(measure(file + with_nvml("GPUS=1") + "health --expect e.toml").report),
            "fail device-count");
}

TEST(Nvml, TheManualsRecipeForBusyNodesDrainsOnlyOnEvidence) {
  const auto run = [](const std::string& settings) {
    return shell("page=" + shell_word(ASSAY_SOURCE_DIRECTORY "/docs/monitor.md") + R"sh(
        sed '1,/^```toml/d; /^```/,$d' "$page" >expect.toml
        awk '/^#!/ {file = "recipe" ++n} /^```/ {file = ""} file {print > file}' "$page"
        scontrol() { echo "$3 $4"; }
        export -f scontrol
        CONFIG=$PWD LD_LIBRARY_PATH=$TESTING/nvml NVML_GPUS=8 )sh" +
                 settings + " bash recipe3")
        .out;
  };
  EXPECT_EQ(run("NVML_MILLIWATTS=400000"), "");
  EXPECT_EQ(run("NVML_PENDING=1"), "State=DRAIN Reason=assay: fail: memory-repair on cuda:7\n");
  EXPECT_THAT(run("NVML_GPUS=7"), HasSubstr("device-count"));
}

std::string smi_text(const char* pending, const char* brake = "Not Active") {
  return fmt::format(R"(user@n1:~$ nvidia-smi -q
Attached GPUs                : 1
GPU 00000000:3B:00.0
    Product Name             : NVIDIA A100
    Serial Number            : 555
    GPU Reset Status
        Reset Required       : No
    Clocks Throttle Reasons
        HW Slowdown          : {1}
            HW Power Brake Slowdown : {1}
    ECC Mode
        Pending              : Enabled
    ECC Errors
        Volatile
            DRAM Uncorrectable : 0
        Aggregate
            DRAM Uncorrectable : 2
    Remapped Rows
        Uncorrectable Error  : 2
        Pending              : {0}
user@n1:~$ )",
                     pending, brake);
}

std::string smi_xml(const char* uncorrected) {
  return fmt::format(R"($ nvidia-smi -q -x
<?xml version="1.0" ?>
<nvidia_smi_log><attached_gpus>1</attached_gpus><gpu id="00000000:3B:00.0"><serial>555</serial>
<gpu_recovery_action>None</gpu_recovery_action>
<clocks_event_reasons><clocks_event_reason_hw_power_brake_slowdown>Not Active</clocks_event_reason_hw_power_brake_slowdown></clocks_event_reasons>
<ecc_errors><volatile><dram_uncorrectable>{}</dram_uncorrectable></volatile></ecc_errors>
<remapped_rows><remapped_row_pending>No</remapped_row_pending></remapped_rows>
</gpu></nvidia_smi_log>
$ )",
                     uncorrected);
}

TEST(NvidiaSmi, SavedOutputIsJudgedWithoutTheDriver) {
  std::string pasted;
  for (const char c : smi_text("\x1b[31mYes\x1b[0m"))
    pasted += c == '\n' ? "\r\n" : c == ' ' ? "\xC2\xA0" : std::string(1, c);
  const Scratch folder;
  for (const auto& [text, expected] :
       {std::pair{smi_text("No"), ""},
        {smi_text("Yes"), "fail memory-repair"},
        {pasted, "fail memory-repair"},
        {smi_text("No", "Active"), "fail throttled"},
        {smi_text("GPU is lost"), "fail gpu-lost"},
        {smi_xml("0"), ""},
        {"GPU 00000000:3B:00.0\n    Fan Speed : Unknown Error\n", "fail gpu-lost"},
        {smi_xml("1"), "fail ecc-errors"},
        {smi_xml("N/A"), "info not-read"},
        {"Unable to determine the device handle for GPU0000:3B:00.0: Unknown Error\n",
         "fail gpu-lost"},
        {"Unable to determine the device handle for GPU1: 0000:3B:00.0: Unknown Error\n",
         "fail gpu-lost"}}) {
    const Report report = measure("export LD_LIBRARY_PATH=$TESTING/nvml NVML_LOST=1; " +
                                  on_file(folder, "--nvidia-smi", text))
                              .report;
    EXPECT_EQ(outcome(report), expected) << text;
    EXPECT_EQ(report.devices.at(0).pci_address, "0000:3b:00.0");
  }
}

TEST(NvidiaSmi, WhatCannotBeJudgedIsRefused) {
  const Scratch folder;
  for (const auto& [text, cause] :
       {std::pair<std::string, const char*>{"", "describes no GPU"},
        {"Failed to initialize NVML: Driver/library version mismatch\n", "describes no GPU"},
        {join(split(smi_text("Yes"), '\n'), "\n"), "with its indentation"},
        {smi_xml("1").substr(0, 200), "cut off"},
        {smi_xml("<"), "not valid"},
        {std::string((16 << 20) + 1, ' '), "limit of 16 MiB"}}) {
    const Finished run = shell(on_file(folder, "--nvidia-smi", text));
    EXPECT_EQ(run.code, 2) << cause;
    EXPECT_THAT(run.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace assay::testing
