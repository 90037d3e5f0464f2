// One row for each result. A kind of report always has the same columns, so that files can be
// joined end to end.
#include <fmt/format.h>

#include <array>
#include <assay/stored.hpp>

#include "core/text.hpp"
#include "core/utc.hpp"
#include "model/health.hpp"
#include "model/result.hpp"
#include "report/analysis_fields.hpp"
#include "report/health_listing.hpp"
#include "report/history_listing.hpp"
#include "report/side_by_side_listing.hpp"
#include "report/summary.hpp"

namespace assay {
namespace {

constexpr std::array kParamColumns{"op", "dtype", "m", "n", "k", "bytes", "mode", "threads"};
/// New columns go at the end of the row, so that no earlier one moves.
constexpr std::array kLastMetrics{Metric::kTestedBytes, Metric::kTestedShare, Metric::kPasses,
                                  Metric::kSustainedRate};

class CsvRow {
 public:
  /// A spreadsheet takes text that starts with one of =+-@ for a formula, unless ' comes first.
  CsvRow& text(std::string_view raw) {
    std::string field = printable(raw);
    const std::size_t first = field.find_first_not_of(' ');
    if (first != std::string::npos && contains(std::string_view("=+-@"), field[first]))
      field.insert(0, "'");
    if (field.find_first_of("\",;") == std::string::npos) return add(field);
    std::string quoted = "\"";
    for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
    return add(quoted + "\"");
  }
  template <class Number>
  CsvRow& number(const std::optional<Number>& value) {
    return add(value ? fmt::format("{}", *value) : "");
  }
  CsvRow& flag(bool value) { return add(value ? "true" : "false"); }
  /// The usual ones have a column each, and the rest share one.
  CsvRow& params(Texts params) {
    for (const char* name : kParamColumns) {
      const auto own = params.extract(name);
      text(own ? own.mapped() : "");
    }
    return pairs(params);
  }
  CsvRow& pairs(const Texts& texts) {
    const auto pair = [](const auto& each) { return each.first + "=" + each.second; };
    return text(join(texts_of(texts, pair), ";"));
  }
  [[nodiscard]] std::string line() const { return line_.substr(1) + "\n"; }

 private:
  CsvRow& add(const std::string& field) {
    line_.append(1, ',').append(field);
    return *this;
  }

  std::string line_;
};

template <class Whole, class Part>
std::optional<Part> part_of(const std::optional<Whole>& whole, Part Whole::*part) {
  return whole ? std::optional(*whole.*part) : std::nullopt;
}

std::string columns_of(const auto& names) { return join({names.begin(), names.end()}, ","); }

std::string results_csv(const Report& report) {
  std::map<std::pair<std::string_view, std::string_view>, std::string_view> names;
  for (const Device& device : report.devices) names[{device.host, device.id}] = device.name;
  std::vector<Metric> metrics;
  for (const MetricInfo& info : kMetrics) {
    if (info.in_csv) metrics.push_back(info.metric);
  }
  std::string text = fmt::format(
      "started,host,rank,device,device_name,check,engine,{},other_params,status,verified,rate,unit,"
      "ceiling,share_of_ceiling,median_seconds,min_seconds,max_seconds,samples,level,kernel,{},"
      "reason,labels,expected,expected_source,not_judged,{},bound\n",
      columns_of(kParamColumns),
      join(texts_of(metrics, [](Metric each) { return name_of(each); }), ","),
      join(texts_of(kLastMetrics, [](Metric each) { return name_of(each); }), ","));
  for (const Result& result : report.results) {
    Texts params;
    for (const auto& [name, value] : result.params) params[name] = text_in(result.params, name);
    CsvRow row;
    row.text(report.started).text(result.host).number(std::optional(result.rank));
    row.text(result.device).text(names[{result.host, result.device}]);
    row.text(result.check).text(result.engine).params(params);
    row.text(name_of(result.status)).flag(result.verified);
    row.number(part_of(result.rate, &Rate::value)).text(result.rate ? result.rate->unit : "");
    row.number(part_of(result.ceiling, &Ceiling::value)).number(share_of_ceiling(result));
    for (const auto part : {&Seconds::median, &Seconds::min, &Seconds::max})
      row.number(part_of(result.seconds, part));
    row.number(part_of(result.seconds, &Seconds::samples));
    row.text(result.level.value_or("")).text(result.kernel.value_or(""));
    for (const Metric metric : metrics) row.number(metric_of(result, metric));
    row.text(result.reason.value_or("")).pairs(report.labels);
    row.number(part_of(result.expected, &Expected::value));
    row.text(result.expected ? name_of(result.expected->source) : "");
    row.text(result.not_judged.value_or(""));
    for (const Metric metric : kLastMetrics) row.number(metric_of(result, metric));
    row.text(bound_text(result));
    text += row.line();
  }
  return text;
}

std::string fleet_csv(const Fleet& fleet) {
  std::string text = fmt::format(
      "host,rank,device,device_name,check,engine,{},other_params,status,verified,rate,unit,"
      "peer_median,share_of_median,outlier\n",
      columns_of(kParamColumns));
  for (const PeerGroup& group : fleet.groups) {
    for (const Peer& peer : group.peers) {
      CsvRow row;
      row.text(peer.host).number(std::optional(peer.rank)).text(peer.device);
      row.text(group.device_name).text(group.check).text(peer.engine).params(group.params);
      row.text(name_of(peer.status)).flag(peer.verified).number(peer.rate).text(group.unit);
      row.number(group.median);
      row.number(peer.rate && group.median ? std::optional(*peer.rate / *group.median)
                                           : std::nullopt);
      text += (group.judged && peer.rate ? row.flag(peer.outlier) : row.text("")).line();
    }
  }
  return text;
}

/// One row for each part, and for each source that was not read or fault that was logged.
std::string health_csv(const Report& report) {
  std::string text =
      "started,host,row,kind,id,name,pci_address,serial,firmware,in_job,verdict,count,first,last,"
      "details,labels\n";
  const auto add = [&](const Host& host, const std::array<std::string, 13>& fields) {
    CsvRow row;
    row.text(report.started).text(host.name);
    for (const std::string& field : fields) row.text(field);
    text += row.pairs(report.labels).line();
  };
  for (const auto& [host, each, verdict] : judged_parts(report)) {
    const Part& part = each.part;
    std::vector<std::string> readings;
    for (const auto& [name, value] : each.readings)
      readings.push_back(name + "=" + text_in(each.readings, name));
    add(host, {"part", name_of(part.kind), part.id, each.name, part.pci_address.value_or(""),
               part.serial.value_or(""), each.firmware.value_or(""), fmt::format("{}", each.in_job),
               verdict ? name_of(*verdict) : "", "", "", "", join(readings, ";")});
  }
  for (const Host& host : report.hosts) {
    if (!host.health) continue;
    for (const LoggedFault& fault : host.health->faults) {
      add(host, {"fault", name_of(fault.kind), fault.subject,
                 fault.number > 0 ? std::to_string(fault.number) : "", "",
                 fault.serial.value_or(""), "", fmt::format("{}", fault.in_job), "",
                 std::to_string(fault.count), fault.first, fault.last, fault.message});
    }
    for (const Unread& each : host.health->unread)
      add(host, {"not-read", "", each.source, "", "", "", "", "", "", "", "", "", each.reason});
  }
  return text;
}

/// One row for each thread. Spaces divide a list of CPUs, which a spreadsheet would take for a
/// date.
std::string threads_csv(const Report& report) {
  const auto spaced = [](const CpuList& cpus) {
    return join(texts_of(cpus, [](int cpu) { return std::to_string(cpu); }), " ");
  };
  std::string text =
      "started,host,rank,pid,thread,name,rank_cpus,allowed_cpus,ran_on_cpus,labels\n";
  for (const Rank& rank : report.ranks) {
    for (std::size_t i = 0; i < rank.threads.size(); ++i) {
      const Thread& thread = rank.threads[i];
      CsvRow row;
      row.text(report.started).text(rank.host).number(std::optional(rank.rank));
      row.number(std::optional(rank.pid)).number(std::optional(i)).text(thread.name);
      row.text(spaced(rank.cpus)).text(spaced(thread.allowed)).text(spaced(thread.ran));
      text += row.pairs(report.labels).line();
    }
  }
  return text;
}

std::string comparison_csv(const Comparison& comparison) {
  std::string text = "host,device,work,verified,old_rate,new_rate,unit,ratio,noise,trend\n";
  for (const Change& change : comparison.changes) {
    CsvRow row;
    row.text(change.host).text(change.device).text(change.title).flag(change.verified);
    row.number(change.old_rate).number(change.new_rate).text(change.unit);
    text += row.number(change.ratio).number(change.noise).text(name_of(change.trend)).line();
  }
  return text;
}

std::string side_by_side_csv(const SideBySide& side) {
  std::map<std::string_view, const ComparedDevice*> devices;
  for (const ComparedDevice& device : side.devices) devices[device.label] = &device;
  std::string text =
      "machine,device,device_name,count,work,size,engine,verified,rate,unit,per_watt,per_price\n";
  for (const KindOfWork& work : side.work) {
    for (const BestRate& rate : work.rates) {
      const ComparedDevice* device = devices[rate.device];
      if (device == nullptr) continue;
      CsvRow row;
      row.text(device->machine).text(device->label).text(device->name);
      row.number(std::optional(device->count)).text(work.title).text(rate.size).text(rate.engine);
      row.flag(rate.verified).number(std::optional(rate.rate)).text(work.unit);
      text += row.number(rate.per_watt).number(rate.per_price).line();
    }
  }
  return text;
}

std::string history_csv(const History& history) {
  std::string text = "host,device,device_name,serial,uuid,work,unit,started,rate\n";
  for (const RateSeries& series : history.series) {
    CsvRow start;
    start.text(series.host).text(series.device).text(series.device_name);
    start.text(series.serial.value_or("")).text(series.uuid.value_or(""));
    start.text(series.title).text(series.unit);
    for (std::size_t i = 0; i < std::min(series.times.size(), series.rates.size()); ++i) {
      CsvRow row = start;
      row.text(utc_text(static_cast<double>(series.times[i])));
      text += row.number(std::optional(series.rates[i])).line();
    }
  }
  return text;
}

}  // namespace

std::string to_csv(const Report& report) {
  if (const History* history = history_of(report)) return history_csv(*history);
  if (const Comparison* comparison = comparison_of(report)) return comparison_csv(*comparison);
  if (const SideBySide* side = side_by_side_of(report)) return side_by_side_csv(*side);
  if (is_health_only(report)) return health_csv(report);
  if (report.placement && report.placement->affinity_only) return threads_csv(report);
  const Fleet* fleet = fleet_of(report);
  return fleet != nullptr && report.results.empty() ? fleet_csv(*fleet) : results_csv(report);
}

}  // namespace assay
