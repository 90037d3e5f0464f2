#include "cycle_probe.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <numeric>
#include <utility>

#include "clock.hpp"
#include "gemm/catalog.hpp"
#include "gemm/ceiling.hpp"

namespace assay::cpu {
namespace {

using SliceRates = std::vector<double>;

/// Each period has the load and then the chains. All threads switch at the same moments, since a
/// sibling's load would delay a chain. A CPU takes longer than the chains' part to raise its clock
/// after wide instructions.
constexpr std::chrono::microseconds kProbePeriod(400), kLoadPart(320);
/// A slice of either kind takes about ten microseconds.
constexpr std::size_t kLoadSteps = 2048, kChainRounds = 256;
constexpr double kChainCycles = 96.0 * kChainRounds;
constexpr std::size_t kFewestProbeSlices = 16;
constexpr double kSlowestTimerSeconds = 2e-6;

/// An addition of two registers takes one cycle on every CPU. One of a constant may take none.
void add_chain() {
  std::uint64_t value = 1;
  for (std::size_t round = 0; round < kChainRounds; ++round) {
#if defined(__aarch64__)
    asm volatile(".rept 96\n add %0, %0, %1\n .endr" : "+r"(value) : "r"(round));
#elif defined(__x86_64__)
    asm volatile(".rept 96\n add %1, %0\n .endr" : "+r"(value) : "r"(round) : "cc");
#else
#pragma GCC unroll 96
    for (int i = 0; i < 96; ++i) asm volatile("" : "+r"(value += round));
#endif
  }
}

/// Two threads of a core delay each other's additions, but not their multiplications, which take
/// at least three cycles on Intel's and AMD's CPUs. So the faster of the two chains is right.
void second_chain() {
#if defined(__x86_64__)
  if (__builtin_cpu_is("intel") || __builtin_cpu_is("amd")) {
    std::uint32_t value = 3;
    for (std::size_t round = 0; round < kChainRounds; ++round)
      asm volatile(".rept 32\n imul %0, %0\n .endr" : "+r"(value) : : "cc");
    return;
  }
#endif
  add_chain();
}

double timer_seconds() {
  double least = 1;
  for (int i = 0; i < 16; ++i) least = std::min(least, seconds_taken([] {}));
  return least;
}

/// Whatever disturbs a slice makes it slower.
double upper_quartile(SliceRates& rates) {
  const auto quartile = rates.begin() + std::ssize(rates) * 3 / 4;
  std::nth_element(rates.begin(), quartile, rates.end());
  return *quartile;
}

/// Returns the calling thread's clock, and adds the rates of its slices of load.
double probe_thread(const gemm::Kernel& kernel, std::chrono::steady_clock::time_point deadline,
                    double timer, SliceRates& load) {
  const auto timed = [&](const auto& body) { return std::max(seconds_taken(body) - timer, 1e-9); };
  // Ordinary numbers in fp32 and fp64. Zeros would draw less power.
  gemm::Noise noise{};
  for (std::size_t i = 0; i < std::size(noise.halves); ++i)
    noise.halves[i] = static_cast<std::uint16_t>((i * 40503 & 0x80FF) | 0x3F00);
  std::array<SliceRates, 2> chains;
  for (std::size_t turn = 0;;) {
    const auto now = std::chrono::steady_clock::now();
    const bool late = now >= deadline;
    const bool has_load = load.size() >= kFewestProbeSlices;
    if (late && has_load && turn >= kFewestProbeSlices) break;
    if (late ? !has_load : now.time_since_epoch() % kProbePeriod < kLoadPart) {
      double operations = 0;
      const double taken = timed([&] { operations = kernel.spin(noise, kLoadSteps); });
      load.push_back(operations / taken);
    } else {
      chains[turn % 2].push_back(kChainCycles / timed(turn % 2 == 0 ? add_chain : second_chain));
      ++turn;
    }
  }
  return std::max(upper_quartile(chains[0]), upper_quartile(chains[1]));
}

}  // namespace

void probe_cycles(const Team& team, const std::vector<Isa>& isas, assay_dtype dtype, double seconds,
                  assay_ceiling& ceiling) {
  const double timer = timer_seconds();
  const std::vector<gemm::Choice> choices = gemm::kernels_for(dtype, isas);
  if (choices.empty() || timer > kSlowestTimerSeconds) return;
  std::vector<SliceRates> loads(team.size());
  std::vector<double> clocks(team.size());
  const auto deadline = std::chrono::steady_clock::now() +
                        std::chrono::microseconds(static_cast<std::int64_t>(1e6 * seconds));
  team.run([&](int thread) {
    SliceRates load;
    clocks[thread] = probe_thread(*choices[0].kernel, deadline, timer, load);
    loads[thread] = std::move(load);
  });

  std::map<int, double> clock_of_core;
  for (int thread = 0; thread < team.size(); ++thread) {
    double& clock = clock_of_core[team.layout().slots[thread].core];
    clock = std::max(clock, clocks[thread]);
  }
  double cycles = 0;
  for (const auto& [core, clock] : clock_of_core) cycles += clock;
  const std::vector<double> rates = gemm::thread_rates(team.layout(), std::move(loads));
  ceiling.cores = clock_of_core.size();
  ceiling.clock_hertz = cycles / static_cast<double>(ceiling.cores);
  ceiling.operations_per_cycle = std::reduce(rates.begin(), rates.end()) / cycles;
}

}  // namespace assay::cpu
