// The text format, as node_exporter's textfile collector takes it: no time stamps, and no series
// twice, since either makes it refuse the whole file.
#include <fmt/format.h>

#include <assay/stored.hpp>
#include <cmath>
#include <ctime>

#include "core/text.hpp"
#include "model/health.hpp"
#include "model/result.hpp"
#include "report/analysis_fields.hpp"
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
  /// Values of one series add up.
  void add(const Gauge& gauge, const Texts& labels, std::optional<double> value) {
    if (!value || !std::isfinite(*value)) return;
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
  for (const auto& [key, value] : report.labels) info["label_" + label_name(key)] = value;
  out.add({"info", "The program that measured, and the run's labels."}, info, 1);
  out.add({"complete", "1 if the run finished."}, run, report.complete);
  out.add({"start_time_seconds", "When the run started."}, run, unix_seconds(report.started));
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
    if (name.empty() || name[0] < 'a' || name == "le" || name == "quantile" || name == "repeat")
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

}  // namespace

std::string to_prometheus(const Report& report) {
  Exposition out;
  expose_run(out, report);
  for (const Result& result : report.results) {
    if (result.status != Status::kUnsupported)
      expose_result(out, result, out.distinct(labels_of(result, report.ranks.size() > 1)));
  }
  // A check's file lies beside that of `health`, and node_exporter refuses a series that both have.
  for (const Host& host : report.hosts) {
    if (host.health && !host.health->with_tests) expose_health(out, host.name, *host.health);
  }
  if (const Fleet* fleet = fleet_of(report)) expose_fleet(out, *fleet);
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
