#include "targets.hpp"

#include <assay/expectations.hpp>
#include <assay/stored.hpp>
#include <cmath>
#include <fstream>

#include "checks/model/model.hpp"
#include "cli/arguments.hpp"
#include "cluster/messages.hpp"
#include "diagnose/diagnose.hpp"
#include "health/kernel_log.hpp"
#include "health/nvidia_smi.hpp"
#include "host/launcher.hpp"
#include "host/memory_layout.hpp"
#include "host/os.hpp"
#include "model/parse.hpp"
#include "placement/setup.hpp"
#include "run/protocol.hpp"
#include "run/selection.hpp"
#include "support/scratch.hpp"

namespace assay::testing {
namespace {

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

template <class Refusal = PlanError, class Parse>
bool accepts(const Parse& parse) {
  try {
    parse();
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

const Scratch& folder() {
  static const Scratch scratch;
  return scratch;
}

void values(const std::string& text) {
  accepts([&] { parse_count(text); });
  accepts([&] { require(parse_bytes(text) > 0, "a size of 0"); });
  accepts([&] { require(std::isfinite(parse_duration(text)), "a duration that is no number"); });
  accepts([&] { require(std::isfinite(parse_number(text)), "a number that is none"); });
  accepts([&] { require(std::isnormal(parse_rate(text).value), "a rate that is no number"); });
  accepts([&] { parse_shapes(text); });
  accepts([&] { parse_axes(text); });
  accepts([&] { parse_names<Dtype>(text, parse_dtype); });
}

/// A line is an argument.
void arguments(const std::string& text) {
  // These open the files that they name.
  if (text.find("expect") != std::string::npos || text.find("baseline") != std::string::npos ||
      text.find("model") != std::string::npos)
    return;
  accepts([&] { cli::parse_arguments(split("assay\n" + text, '\n')); });
}

void devices(const std::string& text) {
  Inventory inventory;
  inventory.targets.resize(2);
  inventory.targets[0].device = {.id = "cpu", .backend = "cpu"};
  inventory.targets[1].device = {.id = "cuda:0", .backend = "cuda", .gpu = true};
  inventory.targets[1].device.uuid = "GPU-0123abcd-0000";
  const Plan plan{.devices = split(text, ',')};
  accepts([&] {
    plugins_for(plan, {{"cpu", "cpu.so"}}, false);
    select(plan, inventory);
  });
}

/// What the kernel and a launcher say. Lists of CPUs are hwloc's to read.
void system(const std::string& text) {
  const std::vector<std::string> parts = split(text, '|');
  const std::array files{"proc/self/cgroup", "proc/self/mountinfo", "proc/meminfo", "c/cpu.max",
                         "c/memory.max",     "c/memory.current",    "c/memory.stat"};
  for (std::size_t i = 0; i < files.size(); ++i)
    folder().write(files[i], i < parts.size() ? parts[i] : "");
  os::free_memory(folder().path(), std::nullopt);
  accepts([&] { detect_launcher(variables_of(parts)); });
  Rank rank;
  placement::describe_threading(rank, {}, variables_of(parts));
}

void messages(const std::string& bytes) {
  Event event;
  if (accepts<std::exception>([&] { event = event_from(bytes); })) event_from(to_line(event));
  accepts<std::exception>([&] { request_from(bytes); });
  cluster::Message message;
  if (accepts<std::runtime_error>([&] { message = cluster::message_from(bytes); }))
    cluster::message_from(cluster::serialize(message));
}

void write_all_formats(const Report& report) {
  for (const auto writer : {to_csv, to_html, to_markdown, to_prometheus, to_bad_hosts})
    writer(report);
  require(to_text(report, {.machine = true}).find('\x1b') == std::string::npos, "an escape code");
  read_report(folder().write("again.json", to_json(report)));
}

void reports(const std::string& bytes) {
  const std::string file = folder().write("report.json", bytes);
  Report report;
  if (!accepts([&] { report = read_report(file); })) return;
  write_all_formats(report);
  accepts([&] { expectations_from(report, file); });
  Report analysis;
  if (accepts([&] { analysis = compare(report, report); })) write_all_formats(analysis);
  if (accepts([&] { analysis = side_by_side({report, report}, {1, 2}); }))
    write_all_formats(analysis);
  if (accepts([&] { analysis = fleet({file}); })) write_all_formats(analysis);
}

void judge_and_write(const Health& health) {
  Report report;
  report.hosts.push_back({.name = "n1", .health = health});
  write_all_formats(diagnose(report));
}

void kernel_log(const std::string& bytes) {
  const std::string file = folder().write("dev/kmsg", bytes);
  Health health;
  accepts([&] { health::read_saved_log(file, std::nullopt, health); });
  accepts([&] { health::read_saved_log(file, 60, health); });
  health::read_kmsg(folder().path(), 60, 0, health);
  judge_and_write(health);
}

void nvidia_smi(const std::string& bytes) {
  Health health;
  if (accepts([&] { health::read_nvidia_smi(bytes, health); })) judge_and_write(health);
}

void memory_slots(const std::string& bytes) {
  const Host host{.cpu_model = "AMD EPYC 7543", .sockets = 1, .cpu_generation = "Zen 3"};
  for (const char* file : {"run/udev/data/+dmi:id", "sys/firmware/dmi/tables/DMI"}) {
    folder().write(file, bytes);
    read_memory_layout(folder().path(), host);
  }
}

void models(const std::string& bytes) {
  Report report;
  if (accepts([&] { report.model = checks::model::estimate({bytes}, {}); }))
    write_all_formats(report);
}

void expectations(const std::string& bytes) {
  accepts([&] { read_expectations(folder().write("expect.toml", bytes)); });
}

}  // namespace

const std::map<std::string, FuzzTarget>& fuzz_targets() {
  static const std::map<std::string, FuzzTarget> targets{
      {"values", values},         {"arguments", arguments},      {"devices", devices},
      {"system", system},         {"messages", messages},        {"reports", reports},
      {"kernel_log", kernel_log}, {"nvidia_smi", nvidia_smi},    {"expectations", expectations},
      {"models", models},         {"memory_slots", memory_slots}};
  return targets;
}

}  // namespace assay::testing
