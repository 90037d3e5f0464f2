#include "fleet/rate_changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>
#include <tuple>

#include "core/statistics.hpp"
#include "fleet/noise.hpp"
#include "fleet/peer_key.hpp"
#include "model/check.hpp"
#include "model/result.hpp"

namespace assay {
namespace {

constexpr double kDeviations = 3;
/// With up to this many samples, the fastest one is a fair estimate of what the device can do.
constexpr std::uint64_t kFewSamples = 30;
/// Even the quietest runs differ by this much. A CPU shares its caches with all that runs.
constexpr double kLeastCpuNoise = 0.02, kLeastGpuNoise = 0.01;
/// No noise takes one rate, or the median of several, down to these shares.
constexpr double kShareBeyondNoise = 0.55, kMedianShareBeyondNoise = 0.7;
constexpr std::size_t kRatesForAMedian = 3;

/// What two results must share to be paired, from the strictest match to the loosest.
enum class Match { kAll, kWork, kPlace };

std::string match_key(const Result& result, Match match, bool by_host) {
  std::string device = result.device;
  // "cuda:0" and "hip:0" are both the first GPU.
  if (match == Match::kPlace) device.erase(0, device.find(':'));
  return fmt::format("{1}{0}{2}{0}{3}{0}{4}", kKeySeparator, by_host ? result.host : "", device,
                     match == Match::kAll ? fmt::format("{} {}", result.rank, result.engine) : "",
                     peer_key(result, match == Match::kAll));
}

using DeviceKey = std::tuple<std::string_view, int, std::string_view>;

DeviceKey device_key(const Result& result) { return {result.host, result.rank, result.device}; }

/// The noise between runs of each result in a report.
class ReportNoise {
 public:
  explicit ReportNoise(const Report& report) {
    std::map<DeviceKey, ResultList> by_device;
    for (const Result& result : report.results) by_device[device_key(result)].push_back(&result);
    for (const auto& [device, results] : by_device) unrest_[device] = unrest_of(results);
  }

  double operator()(const Result& result) const {
    return std::max(noise_of(result, unrest_.at(device_key(result))),
                    result.device == "cpu" ? kLeastCpuNoise : kLeastGpuNoise);
  }

 private:
  std::map<DeviceKey, double> unrest_;
};

/// The logarithm of the rates' ratio, less what other processes took of the slower run's CPUs.
double own_loss(const Result& faster, const Result& slower) {
  const double loss = std::log(faster.rate->value / slower.rate->value);
  const double more = cpu_share_of(faster);
  const double less = cpu_share_of(slower);
  return less > 0 && more > less ? loss - std::log(more / less) : loss;
}

/// The logarithm of the fastest sample's rate over the median's.
double lead_of_best(const Result& result) {
  const auto& seconds = result.seconds;
  if (!seconds || seconds->samples > kFewSamples || !(seconds->min > 0)) return 0;
  return std::log(seconds->median / seconds->min);
}

/// Noise only slows a sample, so the best samples must differ as well as the medians.
bool is_beyond_noise(const Result& faster, const Result& slower, double noise) {
  const double loss =
      own_loss(faster, slower) - std::max(0.0, lead_of_best(slower) - lead_of_best(faster));
  return loss > std::min(kDeviations * noise, -std::log(kShareBeyondNoise));
}

bool is_comparable(const Result& result) { return rate_source_of(result) != RateSource::kErratic; }

/// Without its noise, and with a trend only if one of the rates is missing.
Change plain_change(const Result* before, const Result* after) {
  const Result& any = after != nullptr ? *after : *before;
  Change change{title_of(any), any.host, any.device};
  change.verified = true;
  for (const auto& [result, rate] :
       {std::pair{before, &change.old_rate}, {after, &change.new_rate}}) {
    if (result == nullptr || !result->rate) continue;
    *rate = result->rate->value;
    change.unit = result->rate->unit;
    change.verified &= result->verified;
  }
  if (change.old_rate && change.new_rate) {
    change.ratio = *change.new_rate / *change.old_rate;
  } else {
    change.trend = change.old_rate ? Trend::kOnlyOld : Trend::kOnlyNew;
  }
  return change;
}

Trend trend_of(const Change& change, const Result& before, const Result& after, double tolerance) {
  if (std::abs(*change.ratio - 1) <= tolerance) return Trend::kSame;
  if (!is_comparable(after)) return Trend::kUnclear;
  if (is_beyond_noise(before, after, *change.noise)) return Trend::kSlower;
  return is_beyond_noise(after, before, *change.noise) ? Trend::kFaster : Trend::kUnclear;
}

/// Noise hits a test here and there. A device that lost much in most tests is slower.
void judge_whole_devices(const Report& newer, const ResultList& partners,
                         std::vector<Change>& changes) {
  std::map<DeviceKey, std::pair<std::vector<Change*>, std::vector<double>>> devices;
  for (std::size_t i = 0; i < partners.size(); ++i) {
    const Result& result = newer.results[i];
    if (!changes[i].ratio || !is_comparable(result)) continue;
    auto& [own, losses] = devices[device_key(result)];
    own.push_back(&changes[i]);
    losses.push_back(own_loss(*partners[i], result));
  }
  const double large = -std::log(kMedianShareBeyondNoise);
  for (const auto& [key, device] : devices) {
    const auto& [own, losses] = device;
    if (losses.size() < kRatesForAMedian || median(losses) <= large) continue;
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (own[i]->trend == Trend::kUnclear && losses[i] > large) own[i]->trend = Trend::kSlower;
    }
  }
}

}  // namespace

std::vector<const Result*> partners_of(const Report& older, const Report& newer) {
  const bool by_host = older.hosts.size() > 1 || newer.hosts.size() > 1;
  std::vector<const Result*> partners(newer.results.size());
  std::set<const Result*> taken;
  for (const Match match : {Match::kAll, Match::kWork, Match::kPlace}) {
    std::map<std::string, std::deque<const Result*>> waiting;
    for (const Result& result : older.results) {
      if (!taken.contains(&result)) waiting[match_key(result, match, by_host)].push_back(&result);
    }
    for (std::size_t i = 0; i < partners.size(); ++i) {
      if (partners[i] != nullptr) continue;
      const auto found = waiting.find(match_key(newer.results[i], match, by_host));
      if (found == waiting.end() || found->second.empty()) continue;
      taken.insert(partners[i] = found->second.front());
      found->second.pop_front();
    }
  }
  return partners;
}

std::vector<Change> changes_of(const Report& older, const Report& newer,
                               const std::vector<const Result*>& partners, double tolerance) {
  const ReportNoise old_noise(older);
  const ReportNoise new_noise(newer);
  std::vector<Change> changes;
  for (std::size_t i = 0; i < partners.size(); ++i) {
    const Result& result = newer.results[i];
    Change& change = changes.emplace_back(plain_change(partners[i], &result));
    change.result = i;
    if (!change.ratio) continue;
    change.noise = std::hypot(old_noise(*partners[i]), new_noise(result));
    change.trend = trend_of(change, *partners[i], result, tolerance);
  }
  judge_whole_devices(newer, partners, changes);
  const std::set<const Result*> taken(partners.begin(), partners.end());
  for (const Result& result : older.results) {
    if (!taken.contains(&result)) changes.push_back(plain_change(&result, nullptr));
  }
  std::erase_if(changes, [](const Change& each) { return !each.old_rate && !each.new_rate; });
  return changes;
}

}  // namespace assay
