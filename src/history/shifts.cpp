// The logarithms of the rates are cut into pieces that are level, or that slope. A cut is made
// where it explains more than noise could, and each part is then cut again.
#include "history/shifts.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/statistics.hpp"
#include "fleet/peer_stats.hpp"

namespace assay {
namespace {

/// The seasons move a healthy machine's rates by a few per cent.
constexpr double kLeastShift = 0.05;
/// One or two slow nights are noise.
constexpr std::size_t kLeastLevelRuns = kLeastRuns / 2, kLeastSlopeRuns = 10;
/// For one host. Neighbouring cuts are nearly the same test, so a series counts as only a few.
constexpr double kHostAlarms = 1.5e-4;
constexpr std::size_t kTestsPerSeries = 4;
/// A few runs can agree by luck, so they are filled up to this many with the usual noise.
constexpr double kLeastFreedom = 12, kUsualNoise = 0.02, kLeastNoise = 0.003;
/// In units of the variance. A slow decline also looks like a small step, so a slope costs less.
constexpr double kCostOfStep = 14, kCostOfSlope = 10;
constexpr int kMostCuts = 8;

struct LogRate {
  std::size_t run;
  double value, noise;
};

using LogRates = std::span<const LogRate>;

struct Piece {
  LogRates runs;
  double first, last;  // the fitted values at its ends
};

using Pieces = std::vector<Piece>;

struct Cut {
  std::size_t at = 0;
  double gain = 0;  // the sum of squares that it explains
  double size = 0;  // the whole change
};

double mean_value(LogRates runs) {
  double sum = 0;
  for (const LogRate& each : runs) sum += each.value;
  return sum / static_cast<double>(runs.size());
}

double median_figure(LogRates runs, double LogRate::*figure) {
  std::vector<double> figures;
  figures.reserve(runs.size());
  for (const LogRate& each : runs) figures.push_back(each.*figure);
  return median(std::move(figures));
}

/// From the differences of neighbours, which steps and slopes hardly affect.
double noise_of_neighbours(LogRates runs) {
  std::vector<double> differences;
  for (std::size_t i = 1; i < runs.size(); ++i)
    differences.push_back(std::abs(runs[i].value - runs[i - 1].value));
  return std::max(kLeastNoise, 1.4826 * median(std::move(differences)) / std::sqrt(2.0));
}

std::vector<LogRate> without_spikes(LogRates runs, double noise) {
  constexpr std::size_t kWindow = 2 * kLeastLevelRuns - 1;
  std::vector<LogRate> kept;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const std::size_t start = std::min(i - std::min(i, kWindow / 2), runs.size() - kWindow);
    const double usual = median_figure(runs.subspan(start, kWindow), &LogRate::value);
    if (std::abs(runs[i].value - usual) <= std::max(4 * noise, 1.5 * kLeastShift))
      kept.push_back(runs[i]);
  }
  return kept;
}

Cut best_step(LogRates runs, double mean) {
  const auto count = static_cast<double>(runs.size());
  Cut best{kLeastLevelRuns};
  double sum = 0;
  for (std::size_t at = 1; at + kLeastLevelRuns <= runs.size(); ++at) {
    sum += runs[at - 1].value - mean;
    const double size = -sum * count / static_cast<double>(at * (runs.size() - at));
    if (at >= kLeastLevelRuns && -size * sum > best.gain) best = {at, -size * sum, size};
  }
  return best;
}

/// Level up to the cut, and a straight line from there to the end.
Cut best_slope(LogRates runs, double mean) {
  const auto count = static_cast<double>(runs.size());
  Cut best;
  double later = 0;
  double product = 0;  // of each value with its distance past the cut
  for (std::size_t at = runs.size() - 1; at-- > 0;) {
    later += runs[at + 1].value - mean;
    product += later;
    const auto length = static_cast<double>(runs.size() - 1 - at);
    const double sum = length * (length + 1) / 2;
    const double slope = product / (sum * (2 * length + 1) / 3 - sum * sum / count);
    const bool fits = runs.size() - at >= kLeastSlopeRuns && (at == 0 || at >= kLeastLevelRuns);
    if (fits && slope * product > best.gain) best = {at, slope * product, slope * length};
  }
  return best;
}

double squares_of(const Piece& piece) {
  const auto length = static_cast<double>(std::max<std::size_t>(piece.runs.size() - 1, 1));
  double squares = 0;
  for (std::size_t i = 0; i < piece.runs.size(); ++i) {
    const double fitted =
        piece.first + (piece.last - piece.first) * static_cast<double>(i) / length;
    squares += std::pow(piece.runs[i].value - fitted, 2);
  }
  return squares;
}

struct Cutter {
  double noise;       // of the whole series
  double deviations;  // that a cut must reach

  [[nodiscard]] bool is_real(LogRates runs, const Cut& cut, double squares) const {
    const double freedom = static_cast<double>(runs.size()) - 2;
    const double lacking = std::max(0.0, kLeastFreedom - freedom);
    double variance = std::max(kLeastNoise * kLeastNoise, (squares - cut.gain) / freedom);
    if (lacking > 0) {
      const double usual = std::max(kUsualNoise, median_figure(runs, &LogRate::noise));
      variance = (freedom * variance + lacking * usual * usual) / kLeastFreedom;
    } else {
      variance = std::min(variance, 4 * noise * noise);  // the rest is from other shifts
    }
    // Wallace's approximation turns Student's t into normal deviations.
    const double all = freedom + lacking;
    if ((all - 0.5) * std::log1p(cut.gain / variance / all) < deviations * deviations) return false;
    // Runs that are much noisier than the others may be slow from that noise alone.
    const std::size_t middle = cut.at > 0 ? cut.at : runs.size() / 2;
    const double early = median_figure(runs.first(middle), &LogRate::noise);
    const double late = median_figure(runs.subspan(middle), &LogRate::noise);
    return std::abs(cut.size) > 2 * std::sqrt(std::abs(late * late - early * early));
  }

  [[nodiscard]] double cost_of(const Pieces& pieces) const {
    double cost = 0;
    for (const Piece& piece : pieces) {
      const double own = piece.first != piece.last ? kCostOfSlope
                         : &piece != pieces.data() ? kCostOfStep
                                                   : 0;
      cost += squares_of(piece) + own * noise * noise;
    }
    return cost;
  }

  [[nodiscard]] Pieces cut(LogRates runs, int depth) const {
    const double mean = mean_value(runs);
    Pieces best{{runs, mean, mean}};
    if (runs.size() < kLeastRuns || depth == 0) return best;
    const double squares = squares_of(best[0]);
    const Cut step = best_step(runs, mean);
    const Cut slope = best_slope(runs, mean);
    const bool slopes = slope.gain > 0 && is_real(runs, slope, squares);
    if (!slopes && !is_real(runs, step, squares)) return best;
    best = cut(runs.first(step.at), depth - 1);
    for (const Piece& piece : cut(runs.subspan(step.at), depth - 1)) best.push_back(piece);
    if (!slopes) return best;
    const LogRates rest = runs.subspan(slope.at);
    const double level =
        mean - slope.size * static_cast<double>(rest.size()) / 2 / static_cast<double>(runs.size());
    Pieces sloped = slope.at > 0 ? cut(runs.first(slope.at), depth - 1) : Pieces{};
    sloped.push_back({rest, level, level + slope.size});
    return cost_of(sloped) < cost_of(best) ? sloped : best;
  }
};

/// A large jump between two pieces is a step. Slopes and small jumps add up to a gradual change.
std::vector<FoundShift> shifts_in(const Pieces& pieces) {
  std::vector<FoundShift> shifts;
  const double now = pieces.back().last;
  const auto add = [&](bool gradual, std::size_t from, std::size_t to, double before,
                       double after) {
    if (std::abs(after - before) < kLeastShift) return;
    const bool lasting = (after < before ? before - now : now - before) >= kLeastShift;
    shifts.push_back({gradual, from, to, std::exp(before), std::exp(after), lasting});
  };
  // Where the present gradual change began, and how far it has got.
  double start = pieces[0].first;
  double level = start;
  std::size_t from = 0;
  std::size_t to = 0;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Piece& piece = pieces[i];
    const std::size_t first = piece.runs.front().run;
    const std::size_t previous = i > 0 ? pieces[i - 1].runs.back().run : first;
    const bool is_step = std::abs(piece.first - level) >= kLeastShift;
    if (is_step) {
      add(true, from, to, start, level);
      add(false, previous, first, level, piece.first);
      start = level = piece.first;
    }
    if (level == start) from = is_step ? first : previous;
    to = piece.first != piece.last ? piece.runs.back().run : first;
    level = piece.last;
  }
  add(true, from, to, start, level);
  return shifts;
}

}  // namespace

SeriesFit find_shifts(const std::vector<RunRate>& runs, std::size_t series_count) {
  std::vector<LogRate> all;
  all.reserve(runs.size());
  for (const RunRate& run : runs) all.push_back({all.size(), std::log(run.rate), run.noise});
  const double noise = noise_of_neighbours(all);
  const std::vector<LogRate> kept = without_spikes(all, noise);
  if (kept.size() < kLeastRuns) return {noise, {}};
  const Cutter cutter{noise, deviations_for(series_count * kTestsPerSeries, kHostAlarms)};
  const Pieces pieces = cutter.cut(kept, kMostCuts);
  SeriesFit fit{noise, shifts_in(pieces)};
  const double loss = pieces.back().last - all.back().value;
  if (loss > std::max({3 * kLeastShift, 6 * noise, 3 * all.back().noise}))
    fit.sudden_share = std::exp(-loss);
  return fit;
}

}  // namespace assay
