#include "styles.hpp"

#include <algorithm>
#include <cstddef>

namespace assay::cpu::stream {
namespace {

struct Racer {
  Style style;
  double rate = 0;
  int places_behind = 0;  // over all rounds
};

/// Where other guests hold all styles to one rate, interleaving ties, and loses a third once they
/// stop (Zen 4). Where it helps, it gains a tenth (Skylake).
constexpr double kInterleavingHandicap = 0.97;

/// Counts places and not rates, since a shared machine's bandwidth can double for one trial.
void race(std::vector<Racer>& racers, int rounds, const std::function<double(Style)>& trial) {
  for (int round = 0; round < rounds; ++round) {
    for (Racer& racer : racers) {
      const bool interleaved = racer.style.walk == Walk::kInterleaved;
      racer.rate = trial(racer.style) * (interleaved ? kInterleavingHandicap : 1);
    }
    for (Racer& racer : racers) {
      for (const Racer& rival : racers) racer.places_behind += rival.rate > racer.rate ? 1 : 0;
    }
  }
  std::ranges::stable_sort(racers, {}, &Racer::places_behind);
}

}  // namespace

std::vector<Style> styles_for(bool reads, bool writes) {
  std::vector<Style> styles;
  for (const Walk walk : {Walk::kPlain, Walk::kHalfLoads, Walk::kInterleaved}) {
    if (walk == Walk::kHalfLoads && !reads) continue;
    styles.push_back({false, walk});
    if (writes) styles.push_back({true, walk});
  }
  return styles;
}

std::string suffix_of(Style style) {
  return std::string(style.non_temporal ? ", non-temporal" : "") +
         (style.walk == Walk::kHalfLoads ? ", half loads" : "") +
         (style.walk == Walk::kInterleaved ? ", interleaved" : "");
}

Style fastest_style(const std::vector<Style>& styles, const std::function<double(Style)>& trial) {
  constexpr int kHeats = 2;
  constexpr int kFinals = 3;
  constexpr std::size_t kFinalists = 3;
  std::vector<Racer> racers;
  racers.reserve(styles.size());
  for (const Style style : styles) racers.push_back({style});
  race(racers, kHeats, trial);
  racers.resize(std::min(racers.size(), kFinalists));
  race(racers, kFinals, trial);
  return racers.front().style;
}

}  // namespace assay::cpu::stream
