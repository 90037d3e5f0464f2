// The Markdown report, as a vendor reads it.
#include "model/parts.hpp"
#include "reports/samples.hpp"

namespace assay::testing {
namespace {

/// Two cards, of which the second gives wrong answers in a burn and has an Xid.
Report burn_with_a_bad_card() {
  Report report = node("n1");
  report.command = {"assay", "burn"};
  Health& health = report.hosts[0].health.emplace(Health{.with_tests = true});
  health.parts.push_back(
      {.part = {PartKind::kHost, "host", {}, "HOST-7"}, .name = "Server", .firmware = "BIOS 2"});
  report.devices.clear();
  for (const std::string n : {"0", "1"}) {
    const std::string address = "0000:" + n + "a:00.0";
    report.devices.push_back({.host = "n1",
                              .id = "cuda:" + n,
                              .name = "GPU",
                              .gpu = true,
                              .pci_address = address,
                              .serial = "CARD-" + n,
                              .firmware = "96.0" + n});
    health.parts.push_back({.part = {PartKind::kDevice, address, address}, .driver = "580.1"});
    health.faults.push_back({.kind = FaultKind::kXid,
                             .subject = address,
                             .count = 2,
                             .first = "09:31",
                             .last = "09:32",
                             .message = "NVRM: Xid on card " + n + " [GSP]"});
  }
  Result& burn = report.results.emplace_back(gemm_result("n1", "fp16", 4096, 4e14));
  burn.check = "burn";
  burn.device = "cuda:1";
  burn.status = Status::kFail;
  burn.series = {{5, 5, 9, 0, 4e14, 60, 600, 1.9e9},
                 {10, 5, 9, 1, 3e14, 88, 650, 1.5e9, {"power"}},
                 {15, 5, 9, 0, 3e14, 70, 610, 1.8e9}};
  report.verdict = Verdict::kFail;
  report.findings = {{"xid", Severity::kFail, "n1", "cuda:1", "An Xid.", "See `dmesg`: reset"}};
  report.findings[0].command = "reset";
  add_parts(report);
  return report;
}

TEST(Ticket, HasAllThatAVendorAsksAboutTheSuspectPartAlone) {
  const std::string text = to_markdown(burn_with_a_bad_card());
  const std::size_t start = text.find("## Part: device cuda:1 of n1");
  ASSERT_NE(start, std::string::npos);
  const std::string part = text.substr(start, text.find("\n## ", start) - start);
  for (const char* line :
       {"| serial number | CARD-1 |", "| firmware | 96.01 |", "| driver | 580.1 |",
        "| host's serial number | HOST-7 |",
        "| result | burn fp16 4096 (engine native): verified, fail",
        "| sensors | 88 C, 650 W, 1500 MHz, slowed by power, in the interval up to 0:10 |",
        "2 times, first at 09:31, last at 09:32:\n\n    NVRM: Xid on card 1 [GSP]\n",
        "To repeat it:\n\n    assay burn --device cuda:1 --dtype fp16 --n 4096"})
    EXPECT_THAT(part, HasSubstr(line));
  EXPECT_THAT(text, AllOf(Not(HasSubstr("card 0")), Not(HasSubstr("Part: device cuda:0")),
                          HasSubstr("See `dmesg`:")));
}

TEST(Ticket, SaysWhatIsNotKnownAndHasNoPartOfAHealthyHost) {
  Report report = node("n1");
  EXPECT_THAT(to_markdown(report), Not(HasSubstr("## Part")));
  make_fail(report);
  add_parts(report);
  EXPECT_THAT(to_markdown(report), HasSubstr("| serial number | not known |"));
}

TEST(Ticket, AKernelLineOrABacktickCannotBecomeMarkup) {
  Report report = burn_with_a_bad_card();
  report.hosts[0].health->faults[1].message = "pid='<unknown>'\n# [a](b)";
  report.findings[0].evidence = "`<img src=x>` and `[a](b)` and `";
  for (const std::string& text : {to_markdown(report), to_html(report)})
    EXPECT_THAT(text, AllOf(Not(HasSubstr("<unknown>")), Not(HasSubstr("<img"))));
  EXPECT_THAT(to_markdown(report), Not(HasSubstr("[a](b)")));
}

TEST(Ticket, HealthAloneKnowsTheDriver) {
  const Scratch folder;
  const std::string saved = folder.write("smi.txt",
                                         "Driver Version : 580.1\nGPU 00000000:2A:00.0\n"
                                         "    Remapped Rows\n        Pending : Yes\n");
  EXPECT_THAT(shell("assay health --markdown - --nvidia-smi " + saved).out,
              HasSubstr("| driver | 580.1 |"));
  folder.write("sys/bus/pci/devices/0000:2a:00.0/vendor", "0x10de\n");
  folder.write("sys/bus/pci/devices/0000:2a:00.0/class", "0x030200\n");
  folder.write("sys/module/nvidia/version", "575.2\n");
  EXPECT_THAT(shell("assay health --json - --root " + folder.path().string()).out,
              HasSubstr(R"("driver": "575.2")"));
}

}  // namespace
}  // namespace assay::testing
