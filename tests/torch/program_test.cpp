// The real program with Debian's PyTorch, and with a double of it that has GPUs.
#include "core/text.hpp"
#include "gpu/cli/on_stand_in.hpp"
#include "model/result.hpp"

namespace assay::testing {
namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::Not;

const std::string kCpuTorch = "ASSAY_PYTHON=/usr/bin/python3 ";
const std::string kGpuTorch =
    "ASSAY_PYTHON=" + shell_word(ASSAY_SOURCE_DIRECTORY "/tests/torch/python_with_gpus.py") + " ";
const std::string kProduct = " gemm --sizes 19x37x45 --iters 2 --warmup 0 ";

std::string verified(const Report& report) {
  std::vector<std::string> names;
  for (const Result& result : report.results) {
    if (result.verified) names.push_back(result.device + " " + result.engine);
  }
  return join(names);
}

/// Before a command, it makes this the whole of the module `torch`.
std::string with_torch_module(const std::string& source) {
  return "mkdir site; echo " + shell_word(source) + " >site/torch.py; PYTHONPATH=$PWD/site " +
         kCpuTorch;
}

TEST(TorchProgram, AllIncludesThePytorchOfThePythonInPathAndNoneInTheWorkingFolder) {
  const Measured run = measure(
      "mkdir env; ln -s /usr/bin/python3 env; echo 'raise SystemExit' | tee json.py >torch.py; "
      "ASSAY_PYTHON= PATH=$PWD/env:$PATH ASSAY_ONEDNN=/none assay" +
      kProduct + "--device cpu --engine all");
  EXPECT_EQ(verified(run.report), "cpu native, cpu blas, cpu torch");
  EXPECT_THAT(codes(run.report), IsEmpty());
  EXPECT_THAT(run.report.hosts.at(0).libraries.at("Python"), HasSubstr("/env/python3"));
}

TEST(TorchProgram, WithoutPytorchOnlyAskingForItIsAnError) {
  const std::string command = "ASSAY_PYTHON=/none/python assay" + kProduct + "--device cpu ";
  EXPECT_THAT(codes(measure(command + "--engine all").report), IsEmpty());
  const Measured asked = measure(command + "--engine torch");
  EXPECT_EQ(asked.code, 3);
  EXPECT_THAT(finding(asked.report, "unavailable").evidence, HasSubstr("cannot run /none/python"));
}

TEST(TorchProgram, OneThatDoesNotImportIsNamedAndStopsNoOtherEngine) {
  const std::string on_cpu = "assay" + kProduct + "--device cpu ";
  for (const auto& [source, evidence] :
       {std::pair{"raise OSError('libcudnn.so.9 is missing')", "libcudnn.so.9"},
        {"import os; os.kill(os.getpid(), 4)", "signal 4"}}) {
    const std::string command = with_torch_module(source).append(on_cpu);
    const Measured all = measure(command + "--engine all");
    EXPECT_EQ(all.code, 0);
    EXPECT_THAT(verified(all.report), HasSubstr("cpu native"));
    EXPECT_THAT(finding(all.report, "library-failed").evidence, HasSubstr(evidence));
    EXPECT_EQ(measure(command + "--engine torch").code, 3);
  }
}

TEST(TorchProgram, GpusAreTheDefaultAndTakeBatchesAndTransposedOperands) {
  const Measured run = measure(kGpuTorch + on_stand_in("GPUS=2") + kProduct +
                               "--engine torch --dtype fp16,tf32,int8 --batch 3 --transpose b");
  EXPECT_EQ(run.code, 0);
  EXPECT_THAT(verified_devices(run.report),
              ElementsAre("cuda:0", "cuda:0", "cuda:0", "cuda:1", "cuda:1", "cuda:1"));
  EXPECT_EQ(run.report.results.at(0).kernel, "torch.bmm");
  EXPECT_EQ(run.report.hosts.at(0).gpus.size(), 2U);
}

TEST(TorchProgram, RocmNeedsNoBackEndOfAssaysOwnAndAWrongAnswerIsFound) {
  const Measured run = measure("VENDOR=hip TROUBLE=wrong " + kGpuTorch + "assay" + kProduct +
                               "--engine torch --device rocm:1");
  EXPECT_EQ(run.code, 1);
  EXPECT_EQ(finding(run.report, "wrong-result").device, "hip:1");
}

TEST(TorchProgram, OneThatCannotUseTheGpuGetsTheRemedyForItsCause) {
  const std::string command = on_stand_in("") + kProduct + "--engine torch";
  for (const auto& [python, text] :
       {std::pair{kCpuTorch, "CPU only, and cannot use cuda:0.*PyTorch for CUDA"},
        {"TROUBLE=old-driver " + kGpuTorch, "driver on your system is too old.*Update the driver"},
        {"TROUBLE=no-kernels " + kGpuTorch, "no kernel image.*kernels for sm_"}}) {
    const Measured run = measure(python + command);
    EXPECT_EQ(run.code, 3);
    EXPECT_THAT(run.report.results, IsEmpty()) << "the CPU is no substitute";
    const Finding& found = finding(run.report, "torch-no-gpu");
    EXPECT_THAT(found.evidence + found.remedy, ContainsRegex(text));
  }
}

TEST(TorchProgram, ACrashOnAGpuIsPytorchsButAnEccErrorIsTheCards) {
  const std::string command = kGpuTorch + on_stand_in("GPUS=2") + kProduct + "--engine all";
  const Measured crashed = measure("TROUBLE=crash " + command);
  EXPECT_EQ(crashed.code, 0);
  EXPECT_THAT(verified(crashed.report), AllOf(HasSubstr("cuda:0"), Not(HasSubstr("torch"))));
  EXPECT_THAT(finding(crashed.report, "library-failed").evidence,
              ContainsRegex("PyTorch 2.8.0.*cuda:0.*signal 11"));
  EXPECT_THAT(codes(measure("TROUBLE=ecc " + command).report), Contains("device-fault"));
}

TEST(TorchProgram, OneThatIsFarBehindIsMeasuredAgainAndComparedWithTheOwnEngine) {
  const std::string slowed =
      "import time, torch; mm = torch.mm; "
      "torch.mm = lambda *a, **k: (time.sleep(0.01), mm(*a, **k))[1]";
  const Measured run =
      measure("echo " + shell_word(slowed) + " >sitecustomize.py; PYTHONPATH=$PWD " + kCpuTorch +
              "assay" + kProduct + "--device cpu --engine torch --threads 1");
  EXPECT_EQ(run.code, 0);
  EXPECT_EQ(verified(run.report), "cpu torch");
  EXPECT_EQ(number_in(run.report.results.at(0).metrics, "measurements"), 2.0);
  EXPECT_THAT(finding(run.report, "blas-slow").evidence, ContainsRegex("engine native.*PyTorch"));
}

}  // namespace
}  // namespace assay::testing
