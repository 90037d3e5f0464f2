// The text format, as node_exporter's textfile collector takes it: no time stamps, and no series
// twice, since either makes it refuse the whole file.
#include "report/prometheus.hpp"

#include <fmt/format.h>

#include <array>
#include <assay/stored.hpp>
#include <cmath>
#include <ctime>
#include <filesystem>

#include "core/text.hpp"
#include "model/health.hpp"
#include "model/result.hpp"
#include "model/workloads.hpp"
#include "report/analysis_fields.hpp"
#include "report/history_listing.hpp"
#include "report/side_by_side_listing.hpp"
#include "report/summary.hpp"

namespace assay {
namespace {

struct Gauge {
  const char *name, *help;
};

std::string labels_text(const Texts& labels) {
  std::string text;
  for (const auto& [name, value] : labels) {
    if (value.empty()) continue;
    text += (text.empty() ? "{" : ",") + name + "=\"";
    for (const char c : printable(value)) {
      if (c == '"' || c == '\\') text += '\\';
      text += c;
    }
    text += '"';
  }
  return text.empty() ? "" : text + "}";
}

class Exposition {
 public:
  explicit Exposition(std::string run) : run_(std::move(run)) {}

  /// Values of one series add up.
  void add(const Gauge& gauge, Texts labels, std::optional<double> value) {
    if (!value || !std::isfinite(*value)) return;
    labels["run"] = run_;
    Family& family = families_[gauge.name];
    family.help = gauge.help;
    family.series[labels_text(labels)] += *value;
  }
  /// The labels, with one more if they were given before.
  Texts distinct(Texts labels) {
    if (const int before = uses_[labels_text(labels)]++) labels["repeat"] = std::to_string(before);
    return labels;
  }
  [[nodiscard]] std::string text() const {
    std::string text;
    for (const auto& [name, family] : families_) {
      text += fmt::format("# HELP assay_{0} {1}\n# TYPE assay_{0} gauge\n", name, family.help);
      for (const auto& [labels, value] : family.series)
        text += fmt::format("assay_{}{} {}\n", name, labels, value);
    }
    return text;
  }

 private:
  struct Family {
    const char* help = "";
    std::map<std::string, double> series;
  };
  std::string run_;
  std::map<std::string, Family> families_;
  std::map<std::string, int> uses_;
};

/// A name of the user's or of a newer version's, made into one that the format takes.
std::string label_name(std::string_view raw) {
  std::string name = lower(raw);
  for (char& c : name) {
    if ((c < 'a' || c > 'z') && (c < '0' || c > '9')) c = '_';
  }
  return name;
}

/// Keys such as `a-b` and `a.b` give one name, so the later ones are numbered.
void add_user_labels(Texts& labels, const Texts& own) {
  std::map<std::string, int> uses;
  for (const auto& [key, value] : own) {
    const std::string name = "label_" + label_name(key);
    std::string free = name;
    for (int& count = uses[name]; !labels.try_emplace(free, value).second;)
      free = fmt::format("{}_{}", name, ++count + 1);
  }
}

/// Empty for a run through the library.
std::string command_name(const Report& report) {
  if (report.command.empty()) return "";
  const bool is_named = report.command.size() > 1 && !report.command[1].starts_with('-');
  return is_named ? report.command[1] : "check";
}

std::optional<double> unix_seconds(const std::string& utc) {
  std::tm parts{};
  if (strptime(utc.c_str(), "%Y-%m-%dT%H:%M:%SZ", &parts) == nullptr) return std::nullopt;
  return static_cast<double>(timegm(&parts));
}

void expose_run(Exposition& out, const Report& report) {
  const Texts run{{"host", report.hosts.size() == 1 ? report.hosts[0].name : ""}};
  Texts info = run;
  info["tool"] = report.tool.name;
  info["version"] = report.tool.version;
  if (report.injected) info["injected"] = name_of(*report.injected);
  add_user_labels(info, report.labels);
  out.add({"info", "The program that measured, and the run's labels."}, info, 1);
  out.add({"complete", "1 if the run finished."}, run, report.complete);
  out.add({"start_time_seconds", "When the run started."}, run, unix_seconds(report.started));
  out.add({"end_time_seconds", "When the run ended, cleanly or not."}, run,
          unix_seconds(report.ended.value_or("")));
  for (const Verdict verdict : all_of<Verdict>()) {
    Texts labels = run;
    labels["verdict"] = name_of(verdict);
    if (has_verdict(report))
      out.add({"verdict", "1 for the run's verdict, else 0."}, labels, verdict == report.verdict);
  }
  for (const Finding& finding : report.findings) {
    out.add({"findings", "Number of findings with this code."},
            {{"code", finding.code},
             {"severity", name_of(finding.severity)},
             {"host", finding.host},
             {"device", finding.device.value_or("")}},
            1);
  }
}

/// An autotuned engine is labelled "auto", so that the series continues when the choice changes.
Texts labels_of(const Result& result, bool ranks) {
  Texts labels{{"host", result.host}, {"device", result.device}, {"check", result.check}};
  if (ranks) labels["rank"] = std::to_string(result.rank);
  labels["engine"] = metrics_by_name(result, Metric::kTrialRate).empty() ? result.engine : "auto";
  for (const auto& [key, value] : result.params) {
    std::string name = label_name(key);
    if (name.empty() || name[0] < 'a' ||
        contains(std::array{"le", "quantile", "repeat", "run"}, name))
      name.insert(0, "param_");
    labels.emplace(name, text_in(result.params, key));
  }
  return labels;
}

void expose_result(Exposition& out, const Result& result, const Texts& labels) {
  out.add({"result_verified", "1 if the result was checked and correct."}, labels, result.verified);
  if (result.rate) {
    const Gauge gauge =
        result.rate->unit == "B/s"
            ? Gauge{"bandwidth_bytes_per_second", "The median bandwidth."}
            : Gauge{"operations_per_second", "The median rate of arithmetic or of loads."};
    out.add(gauge, labels, result.rate->value);
    out.add({"sustained_operations_per_second", "A burn's rate, with the time of its checks."},
            labels, metric_of(result, Metric::kSustainedRate));
    if (result.expected) {
      out.add(result.rate->unit == "B/s"
                  ? Gauge{"expected_bytes_per_second", "The lowest bandwidth that passes."}
                  : Gauge{"expected_operations_per_second", "The lowest rate that passes."},
              labels, result.expected->value);
    }
    if (result.expected || result.not_judged) {
      out.add({"result_judged", "1 if the rate was compared with a minimum."}, labels,
              result.expected.has_value());
    }
  }
  out.add({"ceiling_ratio", "The rate divided by the device's ceiling."}, labels,
          share_of_ceiling(result));
  if (!bound_text(result).empty()) {
    out.add({"memory_bound", "1 if memory sets a product's ceiling, and 0 if compute does."},
            labels, is_memory_bound(result));
  }
  if (result.seconds)
    out.add({"iteration_seconds", "The median time of one iteration."}, labels,
            result.seconds->median);
  for (const MetricInfo& info : kMetrics) {
    if (info.gauge_help != nullptr)
      out.add({info.name, info.gauge_help}, labels, metric_of(result, info.metric));
  }
}

void expose_health(Exposition& out, const std::string& host, const Health& health) {
  out.add({"health_sources_not_read", "Number of health records that could not be read."},
          {{"host", host}}, static_cast<double>(health.unread.size()));
  for (const PartHealth& part : health.parts) {
    Texts labels =
        out.distinct({{"host", host}, {"kind", name_of(part.part.kind)}, {"part", part.part.id}});
    if (is_port(part))
      out.add({"health_port_active", "1 if the port carries traffic."}, labels,
              is_active_port(part));
    for (const auto& [name, value] : part.readings) {
      labels["reading"] = name;
      out.add({"health_reading", "A part's error counts, flags and link widths."}, labels,
              number_in(part.readings, name));
    }
  }
  for (const LoggedFault& fault : health.faults) {
    out.add({"health_logged_faults", "Number of such faults in the kernel log."},
            {{"host", host},
             {"kind", name_of(fault.kind)},
             {"part", fault.subject},
             {"number", fault.number > 0 ? std::to_string(fault.number) : ""}},
            static_cast<double>(fault.count));
  }
}

void expose_model(Exposition& out, const Model& model, bool ranks) {
  for (const ModelDevice& device : model.devices) {
    Texts labels = out.distinct({{"host", device.host},
                                 {"rank", ranks ? std::to_string(device.rank) : ""},
                                 {"device", device.device},
                                 {"config", model.config},
                                 {"dtype", name_of(device.dtype)}});
    out.add({"model_fits", "1 if the model's weights and cache fit."}, labels, device.fits);
    for (const auto& [phase, rate] : {std::pair{Phase::kPrefill, device.prefill_tokens_per_second},
                                      std::pair{Phase::kDecode, device.decode_tokens_per_second}}) {
      labels["phase"] = name_of(phase);
      out.add({"model_tokens_per_second", "An upper estimate of the model's rate."}, labels, rate);
    }
  }
}

void expose_fleet(Exposition& out, const Fleet& fleet) {
  out.add({"fleet_hosts", "Number of hosts analysed."}, {},
          static_cast<double>(fleet.hosts.size()));
  out.add({"fleet_bad_hosts", "Number of hosts to exclude from jobs."}, {},
          static_cast<double>(fleet.bad_hosts.size()));
  for (const std::string& host : fleet.bad_hosts)
    out.add({"fleet_bad_host", "1 for each host to exclude from jobs."}, {{"host", host}}, 1);
  for (const PeerGroup& group : fleet.groups) {
    for (const Peer& peer : group.peers) {
      if (!peer.outlier || !peer.rate || !group.median) continue;
      out.add(
          {"fleet_outlier_ratio", "An outlier's rate divided by the median of identical devices."},
          out.distinct({{"host", peer.host}, {"device", peer.device}, {"work", group.title}}),
          *peer.rate / *group.median);
    }
  }
}

void expose_side_by_side(Exposition& out, const SideBySide& side) {
  for (const KindOfWork& work : side.work) {
    const double best = best_value(work, rankings()[0]);
    for (const BestRate& rate : work.rates) {
      out.add({"best_rate_ratio", "A device's best rate, divided by that of the best device."},
              out.distinct({{"device", rate.device}, {"work", work.title}}), rate.rate / best);
    }
  }
}

void expose_history(Exposition& out, const History& history) {
  for (const RateSeries& series : history.series) {
    const Shift* shift = main_shift(series);
    if (shift == nullptr || !shift->lasting) continue;
    out.add(
        {"history_shift_ratio", "The rate after a lasting step or decline, over that before."},
        out.distinct({{"host", series.host}, {"device", series.device}, {"work", series.title}}),
        shift->after / shift->before);
  }
  for (const FaultRecord& fault : history.faults) {
    out.add({"history_fault_episodes", "Number of separate times that a part had this finding."},
            {{"host", fault.host}, {"part", fault.part.value_or("")}, {"code", fault.code}},
            static_cast<double>(fault.episodes));
  }
}

}  // namespace

std::string to_prometheus(const Report& report) { return prometheus_file(report, ""); }

std::string prometheus_file(const Report& report, const std::string& path) {
  Exposition out(path.ends_with(".prom") ? std::filesystem::path(path).stem().string()
                                         : command_name(report));
  expose_run(out, report);
  for (const Result& result : report.results) {
    if (result.status != Status::kUnsupported)
      expose_result(out, result, out.distinct(labels_of(result, report.ranks.size() > 1)));
  }
  // A check's file lies beside that of `health`, and a sum over both would count each fault twice.
  for (const Host& host : report.hosts) {
    if (host.health && !host.health->with_tests) expose_health(out, host.name, *host.health);
  }
  if (report.model) expose_model(out, *report.model, report.ranks.size() > 1);
  if (const Fleet* fleet = fleet_of(report)) expose_fleet(out, *fleet);
  if (const SideBySide* side = side_by_side_of(report)) expose_side_by_side(out, *side);
  if (const History* history = history_of(report)) expose_history(out, *history);
  if (const Comparison* comparison = comparison_of(report)) {
    for (const Change& change : comparison->changes) {
      out.add(
          {"change_ratio", "The new rate divided by the old rate."},
          out.distinct({{"host", change.host}, {"device", change.device}, {"work", change.title}}),
          change.ratio);
    }
  }
  return out.text();
}

}  // namespace assay
