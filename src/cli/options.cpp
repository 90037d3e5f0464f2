#include "cli/options.hpp"

#include <assay/stored.hpp>

#include "diagnose/catalog.hpp"
#include "model/parse.hpp"
#include "report/prometheus.hpp"

namespace assay::cli {
namespace {

void add_label(Plan& plan, Text text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) throw_bad_value(text, "KEY=VALUE");
  plan.labels[text.substr(0, equals)] = text.substr(equals + 1);
}

void add_devices(Plan& plan, Text text) {
  if (text.empty()) throw_bad_value(text, "a list of devices");
  for (const std::string& name : split(text, ',')) plan.devices.push_back(name);
}

std::string path_in(Text text) {
  if (text.empty()) throw_bad_value(text, "a path");
  return text;
}

Option output_option(Invocation& invocation, const std::string& name, const std::string& what,
                     const Writer& writer) {
  return {name, "FILE", "Write " + what + " (- for standard output)",
          [&invocation, name, writer](Text text) {
            invocation.destinations.push_back({writer, name, path_in(text)});
          }};
}

Options measuring_options(Invocation& invocation) {
  Plan& plan = invocation.plan;
  return {
      {"--engine",
       "NAME",
       "Engine: native, blas, onednn, a GPU library, or torch for your own PyTorch; auto picks the "
       "fastest but for torch, and all runs each one (default: auto)",
       [&](Text text) { plan.engine = lower(text); },
       {"auto", "all", "native", "blas", "onednn", "torch"}},
      {"--iters,--num_trails,--num_trials", "N",
       "Number of timed iterations (default: until the median is stable)",
       [&](Text text) { plan.iterations = parse_count(text); }},
      {"--warmup", "N", "Number of untimed warm-up iterations",
       [&](Text text) { plan.warmup = parse_count(text); }},
      {"--seed", "N", "Seed for all test data (default: 0)",
       [&](Text text) { plan.seed = parse_count(text); }},
      {"--inject", "FAULT", "Inject a fault to test detection: " + choices<Fault>(),
       [&](Text text) { plan.inject = parse_name<Fault>(text); }, words_of<Fault>()},
      {"--fail-fast", "", "Stop all devices at the first failure",
       [&](Text) { plan.fail_fast = true; }},
  };
}

Options machine_options(Invocation& invocation) {
  Plan& plan = invocation.plan;
  return {
      {"--device",
       "LIST",
       "Devices: cpu, cuda, hip, opencl, mps or xpu, each with an optional :INDEX; a UUID; gpu; or "
       "all",
       [&](Text text) { add_devices(plan, text); },
       {"all", "gpu", "cpu", "cuda", "hip", "opencl", "mps", "xpu"}},
      {"--threads", "N",
       "Number of CPU threads (default: one per allowed CPU, up to the cgroup quota)",
       [&](Text text) {
         const std::uint64_t count = parse_count(text);
         if (count > UINT32_MAX) throw_bad_value(text, "1 to 4096");
         plan.threads = static_cast<std::uint32_t>(count);
       }},
      {"--isa", "NAME", "Use this CPU instruction set; `assay info` lists them",
       [&](Text text) { plan.isa = text; }},
      {"--blas", "PATH", "CBLAS library to measure (default: the system's)",
       [&](Text text) { plan.blas = path_in(text); }},
      {"--host-name", "NAME",
       "The host's name in the report (default: the scheduler's name for it, or its host name)",
       [&](Text text) { plan.host_name = text; }},
      {"--timeout", "DURATION", "Extra time before a hung test is stopped (default: 60s)",
       [&](Text text) { plan.timeout_seconds = parse_duration(text); }},
  };
}

Options output_options(Invocation& invocation) {
  Plan& plan = invocation.plan;
  return {
      {"--strict", "", "Treat warnings as failures", [&](Text) { plan.strict = true; }},
      {"--fail-on", "CODE,...", "Treat these findings as failures; `assay explain` lists the codes",
       [&](Text text) { append(plan.fail_on, split_list(text)); }, finding_codes()},
      {"--ignore", "CODE,...", "Treat these findings as notes",
       [&](Text text) { append(plan.ignore, split_list(text)); }, finding_codes()},
      {"--quiet", "", "Print only the findings and the verdict",
       [&](Text) { invocation.quiet = true; }},
      {"--label", "KEY=VALUE", "Add a label to the report (can be repeated)",
       [&](Text text) { add_label(plan, text); }},
      output_option(invocation, "--json", "the report as JSON", to_json),
      output_option(invocation, "--csv", "the results as CSV", to_csv),
      output_option(invocation, "--html", "a self-contained HTML page with charts", to_html),
      {"--prometheus", "FILE",
       "Write metrics for node_exporter's textfile collector (- for standard output)",
       [&](Text text) {
         const auto writer = [text](const Report& report) { return prometheus_file(report, text); };
         invocation.destinations.push_back({writer, "--prometheus", path_in(text)});
       }},
      output_option(invocation, "--markdown", "the report as Markdown", to_markdown),
      {"--out-dir", "DIR", "Write DIR/HOST_YYYYmmdd_HHMMSS.json, without overwriting any file",
       [&](Text text) { invocation.out_dir = path_in(text); }},
  };
}

}  // namespace

Grammar::Grammar(Invocation& invocation)
    : commands(measuring_commands(invocation)),
      shared{{"Measuring", CommandKind::kMeasures, measuring_options(invocation)},
             {"Machine", CommandKind::kDescribes, machine_options(invocation)},
             {"Output", CommandKind::kReadsReports, output_options(invocation)},
             {"Logging",
              CommandKind::kExplains,
              {{"--verbose", "", "Log each step to standard error",
                [&](Text) { invocation.plan.verbose = true; }}}}} {
  append(commands, analysis_commands(invocation));
  commands.push_back(generate_command(invocation));
}

std::vector<std::string> Grammar::names() const {
  return texts_of(commands, [](const Command& each) { return each.name; });
}

Options Grammar::options_of(const Command& command) const {
  Options options = command.options;
  for (const SharedOptions& each : shared) {
    if (each.are_of(command)) append(options, each.options);
  }
  return options;
}

}  // namespace assay::cli
