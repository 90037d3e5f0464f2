#include "model/check.hpp"

#include <algorithm>
#include <assay/expectations.hpp>
#include <memory>
#include <utility>

#include "checks/link/link.hpp"
#include "model/gpus.hpp"
#include "model/levels.hpp"
#include "model/parse.hpp"
#include "model/result.hpp"
#include "model/validate.hpp"

namespace assay::checks::link {
namespace {

Command link_command(Plan& plan) {
  auto task = std::make_shared<LinkTask>();
  return {"link",
          "Measure latency and bandwidth between hosts, adapters and GPUs",
          "mpirun --map-by ppr:1:node assay link --via all\nassay link --via fabric\n"
          "assay link --sizes 8,1MiB,256MiB",
          {{"--via",
            "LIST",
            "The transports: mpi, fabric, nccl or all (default: mpi, and the links between a "
            "host's GPUs)",
            [=](const std::string& text) { task->via = parse_names<Transport>(text); },
            {"mpi", "fabric", "nccl", "all"}},
           {"--sizes", "LIST",
            "Message sizes in bytes (default: 8, and 4MiB between ranks, 128MiB between GPUs or "
            "1GiB for NCCL across hosts)",
            [=](const std::string& text) {
              if (text.empty()) throw_bad_value(text, "a list of sizes");
              for (const std::string& size : split(text, ','))
                task->bytes.push_back(parse_bytes(size));
            }},
           {"--rounds", "N|all",
            "Test each host with this many other hosts (default: about log2 of their number)",
            [=](const std::string& text) {
              task->most_rounds = lower(text) == "all" ? kMaxIterations : parse_count(text);
            }},
           {"--expect", "FILE", "TOML file with minimum rates for links",
            [&](const std::string& text) { append(plan.expectations, read_expectations(text)); }}},
          [=, &plan] { plan.tasks = {*task}; }};
}

void validate_task(const Task& any) {
  const auto& task = std::get<LinkTask>(any);
  for (const std::uint64_t bytes : task.bytes) require("--sizes", bytes, 1, 1 << 30, " bytes");
  require("--rounds", task.most_rounds, 1, kMaxIterations);
}

/// A round takes about half a second.
constexpr std::uint64_t kLongRounds = 63;
/// The default rounds cover all pairs of this many hosts.
constexpr std::uint64_t kFullyPaired = 4;

std::vector<Skipped> skipped_at(Level level, const Report& report, int ranks) {
  const std::vector<Device>& devices = report.devices;
  std::vector<Skipped> skipped;
  if (std::any_of(devices.begin(), devices.end(), is_mig_instance))
    skipped.push_back(
        {"links of MIG instances", "MIG supports neither peer-to-peer copies nor NCCL"});
  if (std::count_if(devices.begin(), devices.end(), has_peer_copies) < 2)
    skipped.push_back({"links between GPUs", "need two whole CUDA or HIP devices"});
  if (ranks < 2) skipped.push_back({"links between hosts", "need mpirun or srun"});
  if (std::cmp_greater(ranks, level == Level::kLong ? kLongRounds + 1 : kFullyPaired))
    skipped.push_back({"some pairs of hosts", "use `assay link --rounds all` to measure them"});
  return skipped;
}

std::string title(const Result& result) {
  const bool by_name = is_between_ranks(result) && transport_of(result) != Transport::kMpi;
  return title_from({result.check, by_name ? result.engine : "", text_in(result.params, "op"),
                     size_text(result)});
}

}  // namespace

Check describe() {
  return {
      .name = "link",
      .job = JobKind::kLinks,
      .parameters = {{"bytes", "--sizes"}},
      .command = link_command,
      .owns = is_task_of<LinkTask>,
      .validate = validate_task,
      .first_level = Level::kStandard,
      .skipped_at = skipped_at,
      .job_rule = link_findings,
      .part = link_part,
      .title = title,
      .own_table = links_text,
  };
}

}  // namespace assay::checks::link

namespace assay {

std::optional<LinkTask> links_of(const Plan& plan) {
  if (const auto* own = task_in<LinkTask>(plan)) return *own;
  const auto* check = task_in<CheckTask>(plan);
  if (check == nullptr || !includes(*check, *check_of(Task{LinkTask{}}))) return std::nullopt;
  if (check->level != Level::kLong) return LinkTask{};
  return LinkTask{.most_rounds = checks::link::kLongRounds};
}

bool measures_only_links(const Plan& plan) { return links_of(plan) && !measures_devices(plan); }

bool has_transports(const Plan& plan) { return !links_of(plan).value_or(LinkTask{}).via.empty(); }

bool measures_gpu_links(const Plan& plan) {
  const auto task = links_of(plan);
  return task && (task->via.empty() || uses(*task, Transport::kNccl));
}

bool uses(const LinkTask& task, Transport via) {
  return task.via.empty() ? via == Transport::kMpi : contains(task.via, via);
}

bool insists_on(const LinkTask& task, Transport via) {
  return uses(task, via) && task.via.size() < all_of<Transport>().size();
}

}  // namespace assay
