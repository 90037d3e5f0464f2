#include "diagnose/libraries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "core/text.hpp"
#include "model/findings.hpp"
#include "model/gpus.hpp"
#include "model/pytorch.hpp"

namespace assay {
namespace {

struct LibraryOfEngine {
  std::string_view engine;
  const char* library;  // its key in Host::libraries
};

constexpr auto kLibraries = std::to_array<LibraryOfEngine>({{"blas", "OpenBLAS"},
                                                            {"blas", "MKL"},
                                                            {"blas", "BLIS"},
                                                            {"blas", "CBLAS"},
                                                            {"onednn", "oneDNN"},
                                                            {kTorch, kTorchVersion}});

struct ForcingVariable {
  const char* name;
  LibraryOfEngine reader;
};

constexpr auto kForcingVariables =
    std::to_array<ForcingVariable>({{"OPENBLAS_CORETYPE", {"blas", "OpenBLAS"}},
                                    {"OPENBLAS_L2_SIZE", {"blas", "OpenBLAS"}},
                                    {"MKL_ENABLE_INSTRUCTIONS", {"blas", "MKL"}},
                                    {"MKL_CBWR", {"blas", "MKL"}},
                                    {"MKL_DEBUG_CPU_TYPE", {"blas", "MKL"}},
                                    {"BLIS_ARCH_TYPE", {"blas", "BLIS"}},
                                    {"DNNL_MAX_CPU_ISA", {"onednn", "oneDNN"}},
                                    {"ONEDNN_MAX_CPU_ISA", {"onednn", "oneDNN"}},
                                    {"ATEN_CPU_CAPABILITY", {kTorch, kTorchVersion}}});

/// Empty if the report does not say.
std::string library_of(const Host& host, const std::string& engine) {
  for (const LibraryOfEngine& each : kLibraries) {
    if (each.engine == engine && host.libraries.contains(each.library)) return each.library;
  }
  return "";
}

bool reads(const Host& host, const std::string& engine, const LibraryOfEngine& reader) {
  if (engine == kTorch) {
    const bool mkl = text_or_empty(host.libraries, kTorchBlas) == "mkl";
    return reader.engine != "blas" || mkl == (std::string_view(reader.library) == "MKL");
  }
  const std::string library = library_of(host, engine);
  return reader.engine == engine &&
         (library == reader.library || library.empty() || library == "CBLAS");
}

std::string reinstall_advice(const std::string& engine) {
  if (engine == "blas")
    return "Reinstall the library whole, in a build for this CPU, and test it with --blas PATH.";
  if (engine == "onednn") return "Reinstall oneDNN, and test it with ASSAY_ONEDNN=PATH.";
  if (engine == kTorch)
    return "Reinstall PyTorch in that environment, in a build for this CPU and GPU.";
  return "Reinstall the library whole, in a release that supports this GPU.";
}

Finding failed_library(const Host& host, const Problem& problem, Finding finding) {
  const std::string& engine = problem.subject;
  const std::vector<std::string> settings = forcing_variables(host, engine);
  finding.code = name_of(Code::kLibraryFailed);
  finding.evidence = fmt::format(
      "Engine {} ({}) failed: {}{}", engine, library_name(host, engine), finding.evidence,
      settings.empty() ? "" : " The environment has " + join(settings) + ".");
  finding.remedy = "This is not evidence of a hardware fault. ";
  if (settings.empty()) {
    finding.remedy += reinstall_advice(engine);
    return finding;
  }
  finding.remedy += "Let the library choose a kernel that this CPU can run:";
  return with_command(finding, unset_command(settings));
}

std::string gpu_build_advice(const Report& report, const Host& host) {
  const auto has_cards_of = [&](std::string_view vendor) {
    return std::any_of(host.gpus.begin(), host.gpus.end(), [&](const HostGpu& each) {
      return each.vendor == vendor &&
             (each.state == GpuState::kListed || each.state == GpuState::kUnlisted);
    });
  };
  const std::string needed = has_cards_of(kNvidia) ? "CUDA" : has_cards_of(kAmd) ? "ROCm" : "XPU";
  if (!text_or_empty(host.libraries, kTorchBuiltFor).starts_with(needed))
    return fmt::format("Install a build of PyTorch for {} in that environment.", needed);
  for (const Device& device : report.devices) {
    if (!host.absent.contains(torch_on(device.id))) continue;
    return fmt::format("Install a build of PyTorch that has kernels for {}.",
                       device.architecture.value_or("this GPU"));
  }
  return fmt::format(
      "Update the driver, or install a build of PyTorch for the release of {} that the driver "
      "supports.",
      needed);
}

}  // namespace

std::string library_name(const Host& host, const std::string& engine) {
  const std::string library = library_of(host, engine);
  if (!library.empty()) return library + " " + host.libraries.at(library);
  return engine == kTorch     ? "PyTorch"
         : engine == "blas"   ? "the BLAS"
         : engine == "onednn" ? "oneDNN"
                              : "its library";
}

std::vector<std::string> forcing_variables(const Host& host, const std::string& engine) {
  std::vector<std::string> settings;
  for (const auto& [name, reader] : kForcingVariables) {
    if (host.environment.contains(name) && reads(host, engine, reader))
      settings.push_back(name + ("=" + host.environment.at(name)));
  }
  return settings;
}

std::string unset_command(const std::vector<std::string>& settings) {
  const auto name_in = [](const std::string& each) { return each.substr(0, each.find('=')); };
  return "unset " + join(texts_of(settings, name_in), " ");
}

std::optional<Finding> library_finding(const Report& report, const Problem& problem) {
  if (problem.cause != Cause::kLibraryFailed && problem.cause != Cause::kTorchNoGpu)
    return std::nullopt;
  const Host host = report.hosts.empty() ? Host{} : report.hosts[0];
  Finding finding{name_of(Code::kTorchNoGpu),
                  problem.requested ? Severity::kError : Severity::kWarn, problem.host,
                  std::nullopt, problem.reason + (problem.reason.ends_with('.') ? "" : ".")};
  if (problem.cause == Cause::kLibraryFailed) return failed_library(host, problem, finding);
  finding.remedy =
      gpu_build_advice(report, host) + " To measure PyTorch on the CPU, use --device cpu.";
  return finding;
}

}  // namespace assay
