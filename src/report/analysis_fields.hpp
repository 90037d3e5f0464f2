// The JSON keys of a report's analysis.
#pragma once

#include <assay/analysis.hpp>

#include "model/names.hpp"
#include "report/fields.hpp"

namespace assay {

constexpr auto names(Trend) {
  return in_order("same", "faster", "slower", "unclear", "only-old", "only-new");
}

ASSAY_FIELDS(Peer, host, rank, device, engine, status, verified, rate, outlier);
ASSAY_FIELDS(PeerGroup, title, device_name, check, params, if_any(unit), judged, median, spread,
             limit, label, peers);
ASSAY_FIELDS(UsedReport, file, started, verdict, age_seconds);
ASSAY_FIELDS(Standing, host, id, label, verdict, age_seconds, if_any(stale), least_share,
             if_any(findings), if_any(reports));
ASSAY_FIELDS(Fleet, analysed, max_age_seconds, reports, repeated, superseded, unreadable, bad_hosts,
             hosts, groups);
ASSAY_FIELDS(Change, title, host, device, unit, trend, verified, old_rate, new_rate, ratio, noise,
             result);

// `new` cannot be the name of a member.
template <class Field>
void fields(Field& field, Difference& difference) {
  field("what", difference.what);
  field("host", difference.host);
  field("old", difference.old_value);
  field("new", difference.new_value);
}

ASSAY_FIELDS(Comparison, old_hosts, old_started, new_hosts, new_started, tolerance, changes,
             environment);
ASSAY_FIELDS(ComparedMachine, name, description, started, verdict, price);
ASSAY_FIELDS(ComparedDevice, label, machine, name, count, threads);
ASSAY_FIELDS(BestRate, device, rate, size, engine, verified, per_watt, per_price);
ASSAY_FIELDS(KindOfWork, title, unit, if_any(latency), rates);
ASSAY_FIELDS(SideBySide, machines, devices, work);
ASSAY_FIELDS(Shift, gradual, from, to, before, after, lasting, changes);
ASSAY_FIELDS(RateSeries, host, device, device_name, serial, uuid, title, unit, judged, noise,
             shifts, times, rates);
ASSAY_FIELDS(FaultRecord, code, host, part, serial, runs, episodes, first, last);
ASSAY_FIELDS(HostRecord, host, id, verdict, runs, failed_runs, first, last);
ASSAY_FIELDS(History, reports, earlier, hosts, faults, series);
ASSAY_FIELDS(Analysis, fleet, comparison, history, side_by_side);

}  // namespace assay
