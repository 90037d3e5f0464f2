// The real program, with its workers, on the stand-in and on the real plug-ins.
#include <filesystem>

#include "model/result.hpp"
#include "on_stand_in.hpp"

namespace assay::testing {
namespace {

constexpr const char* kGemm = " gemm --sizes 48 --iters 2 --warmup 0";

/// `info` gives the reason, asking for the device is exit 3, and the CPU still works.
void expect_explained(const std::string& assay, const std::string& device,
                      const std::string& reason) {
  SCOPED_TRACE(assay);
  const Finished info = shell(assay + " info --json -");
  EXPECT_EQ(info.code, 0);
  EXPECT_THAT(info.out, HasSubstr(reason));
  const Measured asked = measure(assay + kGemm + " --device " + device);
  EXPECT_EQ(asked.code, 3);
  EXPECT_THAT(asked.out, HasSubstr(reason));
  EXPECT_THAT(verified_devices(asked.report), IsEmpty());
  EXPECT_THAT(verified_devices(measure(assay + kGemm + " --device cpu").report),
              ElementsAre("cpu"));
}

TEST(GpuProgram, AMissingOrOldDriverIsExplained) {
  expect_explained(on_stand_in("DRIVER=0"), "cuda", "install the driver");
  expect_explained(on_stand_in("DRIVER=11040"), "cuda:0", "Update the driver");
}

TEST(GpuProgram, AMissingLibraryIsExplainedAndTheOwnKernelsStillRun) {
  const std::string assay = on_stand_in("MISSING=cublasLt");
  expect_explained(assay, "cuda", "Install cuBLAS");
  EXPECT_EQ(measure(assay + kGemm + " --dtype int16 --device cuda").code, 0);
}

TEST(GpuProgram, AnUnsupportedCardIsExplained) {
  expect_explained(on_stand_in("CAPABILITY=70"), "cuda:0", "-DASSAY_CUDA_ARCHITECTURES=70");
}

TEST(GpuProgram, ATypeThatTheCardLacksIsDeclinedWithTheLibrarysReason) {
  const Measured run = measure(on_stand_in("CAPABILITY=80") + kGemm + " --dtype fp8");
  EXPECT_EQ(run.code, 3);
  EXPECT_THAT(run.report.results.at(0).reason.value_or(""), HasSubstr("compute capability 8.9"));
}

TEST(GpuProgram, TheRealPluginsLoadWithoutADriver) {
  if (kSanitized) GTEST_SKIP() << "a sanitized build compiles no GPU kernels";
  if (std::filesystem::exists("/dev/nvidiactl") || std::filesystem::exists("/dev/kfd") ||
      std::filesystem::exists("/dev/dxg")) {
    GTEST_SKIP() << "it needs a machine without a GPU driver";
  }
  expect_explained("assay", "cuda", "no NVIDIA driver is loaded");
  expect_explained("assay", "rocm", "there is no /dev/kfd");
}

TEST(GpuProgram, EightGpusAreMeasuredAndOneIsChosenByItsUuid) {
  const Measured all = measure(on_stand_in("GPUS=8") + kGemm);
  EXPECT_EQ(all.code, 0);
  EXPECT_EQ(verified_devices(all.report).size(), 8);
  const Measured one = measure("CUDA_VISIBLE_DEVICES=6,5 " + on_stand_in("GPUS=8") + kGemm +
                               " --device GPU-a5112233-4455-6677-8899-aabbccddeeff");
  EXPECT_THAT(verified_devices(one.report), ElementsAre("cuda:1"));
}

TEST(GpuProgram, EachFaultStopsOnlyItsOwnWorker) {
  const std::pair<const char*, const char*> faults[] = {{"ABORT", "worker-died"},
                                                        {"WRONG", "wrong-result"},
                                                        {"LOST", "device-fault"},
                                                        {"ERROR", "device-fault"}};
  for (const auto& [fault, code] : faults) {
    SCOPED_TRACE(fault);
    const Measured run = measure(on_stand_in("GPUS=3 " + std::string(fault) + "=1:1e-3") + kGemm);
    EXPECT_EQ(run.code, 1);
    EXPECT_EQ(finding(run.report, code).device, "cuda:1");
    EXPECT_THAT(verified_devices(run.report), ElementsAre("cuda:0", "cuda:2"));
  }
}

TEST(GpuProgram, AGpuThatHangsUnderLoadStopsOnlyItsOwnWorker) {
  const Measured run =
      measure(on_stand_in("GPUS=2 HUNG=0:0.3") + " burn --n 64 --iters 800 --timeout 3 --report 0");
  EXPECT_EQ(run.code, 1);
  EXPECT_EQ(finding(run.report, "worker-stalled").device, "cuda:0");
  EXPECT_THAT(verified_devices(run.report), ElementsAre("cuda:1"));
}

TEST(GpuProgram, AnErrorThatSoftwareCanCauseDoesNotFailTheGpu) {
  const Measured run = measure(on_stand_in("ERROR=1e-3 ERROR_CODE=700") + kGemm);
  EXPECT_EQ(run.code, 3);
  EXPECT_THAT(run.out, HasSubstr("the cause may be software"));
}

TEST(GpuProgram, HipDescribesItsCardsAndRunsTheSameKernels) {
  const std::string assay = on_stand_in("GPUS=2 PACED=0", "hip-stand-in");
  EXPECT_THAT(shell(assay + " info").out,
              AllOf(HasSubstr("GPU-0123456789abcde1"), HasSubstr("gfx942\n"),
                    HasSubstr("6.2.41133"), HasSubstr("native, hipblaslt, rocblas")));
  for (const std::string command :
       {" gemm --dtype int16,bool --op both --sizes 36", " memory --op all --sizes 40004",
        " pipeline --mode all --n 5000", " burn --dtype int32 --n 40"}) {
    EXPECT_EQ(measure(assay + command + " --iters 2 --warmup 0 --device hip:1").code, 0) << command;
  }
}

TEST(GpuProgram, HipLeavesOutAnIntegratedGpuAndNamesItsCardsToWhoeverAsksForCuda) {
  const std::string assay = on_stand_in("GPUS=2 GFX=0:gfx1036", "hip-stand-in") + kGemm;
  const Measured run = measure(assay + " --dtype int32 --device gpu");
  EXPECT_EQ(run.report.verdict, Verdict::kPass);
  EXPECT_THAT(verified_devices(run.report), ElementsAre("hip:1"));
  EXPECT_THAT(finding(measure(assay + " --device cuda").report, "unavailable").evidence,
              HasSubstr("no NVIDIA GPU, but it has AMD"));
}

TEST(GpuProgram, Mi300aDevicesShareOneBudgetOfMemory) {
  const Report report =
      measure(on_stand_in("GPUS=4 INTEGRATED=1 MEMORY_MIB=1000000", "hip-stand-in") +
              " memory --op fill --sizes 1TiB --device hip")
          .report;
  double offered = 0;
  for (const Result& result : report.results)
    offered += number_in(result.metrics, "free_bytes").value();
  EXPECT_EQ(report.results.size(), 4U);
  EXPECT_LT(offered, static_cast<double>(report.hosts[0].memory_bytes.value()));
}

TEST(GpuProgram, HipExplainsItsFaults) {
  expect_explained(on_stand_in("GFX=gfx90", "hip-stand-in"), "hip:0",
                   "-DASSAY_HIP_ARCHITECTURES=gfx90.");
  expect_explained(on_stand_in("", "hip-stand-in"), "hip:0", "Install ");
  const std::string gemm = std::string(kGemm) + " --dtype int32 --device hip";
  EXPECT_THAT(codes(measure(on_stand_in("ERROR=1e-5", "hip-stand-in") + gemm).report),
              ElementsAre("device-fault"));
  EXPECT_EQ(measure(on_stand_in("ERROR=1e-5 ERROR_CODE=700", "hip-stand-in") + gemm).code, 3);
}

TEST(GpuProgram, AUnitThatIsAlwaysWrongCannotAgreeWithItselfInABurn) {
  const std::string burn = " burn --device cuda:0 --dtype fp32 --n 64 --iters 40";
  const Measured bad = measure(on_stand_in("PACED=0 BAD_UNIT=2") + burn);
  EXPECT_EQ(bad.code, 1);
  EXPECT_THAT(finding(bad.report, "wrong-result").evidence,
              HasSubstr("differs from the verified first result"));
  EXPECT_THAT(verified_devices(measure(on_stand_in("PACED=0") + burn).report),
              ElementsAre("cuda:0"));
}

}  // namespace
}  // namespace assay::testing
