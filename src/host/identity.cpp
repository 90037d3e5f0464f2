#include "host/identity.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/text.hpp"
#include "host/launcher.hpp"
#include "host/machine.hpp"

namespace assay {
namespace {

std::optional<std::string> first_set(const Texts& variables,
                                     std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const auto found = variables.find(name);
    if (found != variables.end() && !found->second.empty()) return found->second;
  }
  return std::nullopt;
}

/// Reports get shared, and machine-id(5) asks that it be kept secret. This is FNV-1a, whose 64 bits
/// cannot give back the 128 of a UUID. Absent for a file that holds no UUID, or a placeholder.
std::optional<std::string> hash_of_uuid(const Path& file) {
  std::string digits = lower(trim(read_text(file)));
  std::erase(digits, '-');
  // Boards whose maker has set no UUID have this one, or one digit throughout.
  const bool placeholder = digits == "03000200040005000006000700080009" ||
                           digits == "00020003000400050006000700080009" ||
                           std::set(digits.begin(), digits.end()).size() == 1;
  if (digits.size() != 32 || digits.find_first_not_of("0123456789abcdef") != std::string::npos ||
      placeholder) {
    return std::nullopt;
  }
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : "assay host " + digits)
    hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

/// All copies of an image have the image's /etc/machine-id, and a diskless node makes a new one at
/// each boot. A container that mounts the host's file has the machine's own.
bool has_own_machine_id(const Path& root, const Texts& variables) {
  constexpr std::array kNotADisk{"overlay", "squashfs", "tmpfs", "ramfs", "rootfs"};
  std::map<std::string, std::string> types;
  for (const std::string& line : split(read_text(root / "proc/self/mountinfo"), '\n')) {
    // ID PARENT DEVICE ROOT MOUNT OPTIONS [TAGS...] - TYPE SOURCE SUPER_OPTIONS
    const std::vector<std::string> words = split(line, ' ');
    if (words.size() >= 10) types[words[4]] = words[words.size() - 3];
  }
  const bool mounted = types.contains("/etc/machine-id");
  const std::string type = types[mounted ? "/etc/machine-id" : "/"];
  return !contains(kNotADisk, type) && !type.starts_with("fuse") &&
         (mounted || !is_container(root, variables));
}

}  // namespace

std::optional<std::string> scheduler_name(const Texts& variables) {
  // Hydra copies a batch script's variables to every node, with the first node's name among them.
  // Its own name for a host comes from the allocation's list.
  if (leading_number(first_set(variables, {"SLURM_JOB_NUM_NODES"}).value_or("")) > 1U &&
      variables.contains("MPI_LOCALRANKID")) {
    return first_set(variables, {"HYDRA_BSTRAP_LOCALHOST", "MPIR_CVAR_CH3_INTERFACE_HOSTNAME"});
  }
  if (auto name = first_set(variables, {"SLURMD_NODENAME"})) return name;
  // A pod knows its node only if its spec passes spec.nodeName, and these are the usual names.
  if (!variables.contains("KUBERNETES_SERVICE_HOST")) return std::nullopt;
  return first_set(variables, {"NODE_NAME", "K8S_NODE_NAME", "KUBE_NODE_NAME"});
}

std::string host_name(const Plan& plan) {
  if (plan.host_name) return *plan.host_name;
  utsname system{};
  uname(&system);
  return scheduler_name(variables_of(current_environment())).value_or(system.nodename);
}

void identify_host(Host& host, const Path& root, const Texts& variables) {
  host.boot_id = hash_of_uuid(root / "proc/sys/kernel/random/boot_id");
  // Only root can read the board's UUID. It comes second, so that all users get the same id.
  host.id =
      hash_of_uuid(root / (has_own_machine_id(root, variables) ? "etc/machine-id"
                                                               : "sys/class/dmi/id/product_uuid"));
}

bool is_container(const Path& root, const Texts& variables) {
  constexpr std::array kMarks{".dockerenv", "run/.containerenv", ".singularity.d"};
  std::error_code ignored;
  return std::ranges::any_of(kMarks, [&](auto* mark) { return exists(root / mark, ignored); }) ||
         first_set(variables, {"KUBERNETES_SERVICE_HOST", "ENROOT_PID"});
}

void set_host_name(Report& report, const std::string& name) {
  Host& host = report.hosts.at(0);
  if (!host.hostname) host.hostname = host.name;
  if (host.hostname == name) host.hostname.reset();
  host.name = name;
  for (Rank& rank : report.ranks) rank.host = name;
  for (Device& device : report.devices) device.host = name;
  for (Problem& problem : report.problems) problem.host = name;
}

}  // namespace assay
