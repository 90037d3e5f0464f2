#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "checks/gemm/gemm.hpp"
#include "checks/gemm/slow_libraries.hpp"
#include "core/text.hpp"
#include "diagnose/libraries.hpp"
#include "model/check.hpp"
#include "model/metrics.hpp"
#include "model/pytorch.hpp"
#include "model/result.hpp"

namespace assay {
namespace {

struct Advice {
  std::string cause, remedy, command{};
};

bool is_blas_type(const std::string& dtype) {
  return contains(std::array{"fp32", "fp64", "c64", "c128"}, dtype);
}

Advice torch_advice(const Subject& subject, const std::string& dtype) {
  if (subject.device.backend == "hip") {
    return {"", "Install a PyTorch for a newer ROCm, or let it tune its choice of kernels:",
            "export PYTORCH_TUNABLEOP_ENABLED=1"};
  }
  if (subject.device.gpu) {
    return {"",
            "Install a PyTorch for a newer CUDA, whose cuBLAS is tuned for this GPU. Sizes "
            "that are multiples of 64 also help."};
  }
  if (!is_blas_type(dtype)) {
    return {fmt::format(" It has no tuned kernel for {} on this CPU.", dtype),
            "Try a newer PyTorch, or compute in fp32."};
  }
  const std::string blas = text_or_empty(subject.host.libraries, kTorchBlas);
  if (blas == "mkl" && subject.host.cpu_model.value_or("").starts_with("AMD")) {
    return {" It calls MKL, which keeps its fastest kernels for Intel's CPUs.",
            "Install a PyTorch that is built with OpenBLAS or BLIS."};
  }
  if (blas == "mkl") return {" It calls MKL.", "Install a newer PyTorch, with a newer MKL."};
  return {fmt::format(" Its BLAS is '{}'.", blas.empty() ? "unknown" : blas),
          "Install a current build from PyTorch's makers, or make the system's BLAS a current "
          "OpenBLAS that is built for OpenMP."};
}

Advice advice_for(const Subject& subject, const SlowLibrary& slow) {
  const std::vector<std::string> settings = forcing_variables(subject.host, slow.engine);
  if (!subject.device.gpu && !settings.empty()) {
    return {" The environment has " + join(settings) + ".",
            "Let the library choose its kernel:", unset_command(settings)};
  }
  const std::string dtype = text_in(slow.work->params, "dtype");
  if (slow.engine == kTorch) return torch_advice(subject, dtype);
  if (slow.engine == "onednn") {
    return {"", fmt::format("Install a newer oneDNN, with a kernel for {} on this CPU, and test it "
                            "with ASSAY_ONEDNN=PATH.",
                            dtype)};
  }
  const std::string limit = text_or_empty(subject.host.libraries, "BLAS thread limit");
  if (limit.empty()) {
    return {"",
            "Install a build of the library that supports this CPU, and test it with --blas "
            "PATH."};
  }
  const std::string threads = text_in(slow.work->params, "threads");
  return {fmt::format(" Its build limits its threads to {}, and this run had {}.", limit, threads),
          fmt::format("Build OpenBLAS with NUM_THREADS={} and test it with --blas PATH, or give no "
                      "process more threads than the limit.",
                      threads)};
}

}  // namespace

void blas_slow(const Subject& subject, Notes& notes) {
  // Libraries split work evenly and wait for the last thread, so CPU contention slows them most.
  // That is not the library's fault.
  if (has_cpu_contention(notes)) return;
  std::vector<SlowLibrary> all = slow_libraries(subject.device, subject.results);
  // A result that was measured twice is the best evidence.
  std::stable_partition(all.begin(), all.end(), [](const SlowLibrary& each) {
    return has_metric(*each.work, Metric::kMeasurements);
  });
  std::map<std::string, Note> by_remedy;
  for (const SlowLibrary& slow : all) {
    // oneDNN has only a fallback for many types. That matters to those who ask for it.
    if (slow.result == nullptr && slow.engine != "blas" &&
        forcing_variables(subject.host, slow.engine).empty())
      continue;
    const Advice advice = advice_for(subject, slow);
    const Note note{
        Code::kBlasSlow,
        Severity::kWarn,
        fmt::format("Engine {} ({}) runs {} at x{:.2g} of engine {}, so programs that use {} are "
                    "slower than they could be.{}",
                    slow.engine, slow.kernel, title_of(*slow.work), slow.share, slow.own_engine,
                    library_name(subject.host, slow.engine), advice.cause),
        "The hardware is not at fault. " + advice.remedy,
        {},
        advice.command};
    const std::string key = slow.engine + (slow.engine == kTorch ? advice.remedy : "");
    Note& kept = by_remedy.try_emplace(key, note).first->second;
    if (slow.result != nullptr) kept.about.push_back(slow.result);
  }
  for (const auto& [key, note] : by_remedy) notes.push_back(note);
}

}  // namespace assay
