// What `fleet`, `compare` and `history` add to a report.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace assay {

enum class Status;   // report.hpp
enum class Verdict;  // report.hpp

/// One result, cut down so that a million of them fit in memory.
struct Peer {
  std::string host, device, engine;
  int rank = 0;
  Status status{};
  bool verified = false;
  bool outlier = false;
  std::optional<double> rate;
};

/// Identical devices that ran the same test.
struct PeerGroup {
  std::string title, device_name, check;
  std::map<std::string, std::string> params;
  std::string unit;
  bool judged = false;  // false with too few peers, or for work whose rate says nothing
  std::optional<double> median;
  std::optional<double> spread;  // a robust standard deviation, relative
  std::optional<double> limit;   // the rate under which a steady result is an outlier
  std::vector<Peer> peers;
  std::optional<std::string> label;  // with --group-by, such as "rack=7"
};

/// A report that counts in a host's verdict.
struct UsedReport {
  std::string file;  // below the folder that all files share
  std::string started;
  Verdict verdict{};
  std::optional<double> age_seconds;  // negative if it is dated in the future
};

/// A host's own verdict, raised by what its peers show.
struct Standing {
  std::string host;
  Verdict verdict{};
  std::optional<std::string> id;      // where machines share a name
  std::optional<std::string> label;   // with --group-by
  std::optional<double> age_seconds;  // of its newest report
  bool stale = false;
  std::optional<double> least_share;  // its lowest rate, over the median of its peers
  std::vector<std::string> findings;  // their codes, worst first
  std::vector<UsedReport> reports;    // newest first; none if the host is absent
};

struct Fleet {
  std::uint64_t reports = 0;  // those that count
  std::uint64_t repeated = 0, superseded = 0, unreadable = 0;
  std::vector<Standing> hosts;
  std::vector<std::string> bad_hosts;  // those to keep jobs off, worst first
  std::vector<PeerGroup> groups;
  std::optional<std::string> analysed;  // the time from which ages are counted
  std::optional<double> max_age_seconds;
};

enum class Trend { kSame, kFaster, kSlower, kUnclear, kOnlyOld, kOnlyNew };

/// One piece of work in two reports.
struct Change {
  std::string title, host, device, unit;
  Trend trend = Trend::kSame;
  bool verified = false;  // in each report that has a rate
  std::optional<double> old_rate, new_rate, ratio;
  std::optional<double> noise;          // how far the ratio strays by chance, relative
  std::optional<std::uint64_t> result;  // its index among the report's results
};

/// A fact about the machine or the run that two reports disagree on.
struct Difference {
  std::string what;
  std::optional<std::string> host, old_value, new_value;
};

struct Comparison {
  std::string old_hosts, old_started, new_hosts, new_started;
  double tolerance = 0;  // relative
  std::vector<Change> changes;
  std::vector<Difference> environment;
};

/// One of the reports that stand side by side.
struct ComparedMachine {
  std::string name;  // no other has it
  std::string description, started;
  Verdict verdict{};
  std::optional<double> price;  // of an hour
};

/// A machine's devices of one model.
struct ComparedDevice {
  std::string label;  // no other has it
  std::string machine, name;
  std::uint64_t count = 0;
  std::optional<std::uint32_t> threads;
};

struct BestRate {
  std::string device;  // its label
  double rate = 0;
  std::string size, engine;
  bool verified = false;
  std::optional<double> per_watt;
  std::optional<double> per_price;  // of all these devices together
};

struct KindOfWork {
  std::string title, unit;
  bool latency = false;  // people read it as the time of one operation
  std::vector<BestRate> rates;
};

struct SideBySide {
  std::vector<ComparedMachine> machines;
  std::vector<ComparedDevice> devices;
  std::vector<KindOfWork> work;
};

/// A change in a rate that noise does not explain.
struct Shift {
  bool gradual = false;
  std::string from, to;  // when the last run at the old rate started, and the first at the new one
  double before = 0, after = 0;
  bool lasting = false;  // the rate has not come back
  std::vector<Difference> changes;
};

/// One test on one device, over time.
struct RateSeries {
  std::string host, device;  // where the device is now
  std::string device_name;
  std::optional<std::string> serial, uuid;
  std::string title, unit;
  bool judged = false;              // false with too few runs, or for work whose rate says nothing
  std::optional<double> noise;      // between runs, relative
  std::vector<std::int64_t> times;  // when each run started, in seconds since 1970
  std::vector<double> rates;
  std::vector<Shift> shifts;
};

/// Every appearance of one finding on one part.
struct FaultRecord {
  std::string code, host;
  std::optional<std::string> part, serial;
  std::uint64_t runs = 0;
  std::uint64_t episodes = 0;  // a run without the fault ends one
  std::string first, last;
};

struct HostRecord {
  std::string host;
  std::optional<std::string> id;  // where machines share a name
  Verdict verdict{};
  std::uint64_t runs = 0, failed_runs = 0;
  std::string first, last;
};

struct History {
  std::uint64_t reports = 0;
  std::uint64_t earlier = 0;  // those left out by --since
  std::vector<HostRecord> hosts;
  std::vector<RateSeries> series;
  std::vector<FaultRecord> faults;
};

struct Analysis {
  std::optional<Fleet> fleet;
  std::optional<Comparison> comparison;
  std::optional<History> history;
  std::optional<SideBySide> side_by_side;
};

}  // namespace assay
