// Races `native` against libraries in one process, in turns, on the same operands and threads.
//
//   gemm_race squares|few-rows THREADS SECONDS LIBRARIES [TYPES [SIZES]]
//
// The last three are lists with commas. A library is the path of a CBLAS, or `onednn`, which
// follows ASSAY_ONEDNN. Each shape gets SECONDS, or three rounds if those take longer. SIZES are
// the sides of the squares, or the numbers of rows. Exits 1 if a target is missed.
#include <fmt/format.h>

#include <algorithm>
#include <assay/sdk/dtype.hpp>
#include <assay/sdk/host_data.hpp>
#include <cmath>
#include <cstring>
#include <functional>
#include <sstream>

#include "cpu/clock.hpp"
#include "cpu/gemm/engines.hpp"
#include "cpu/gemm/library.hpp"
#include "cpu/stream/jobs.hpp"
#include "cpu/thread_layout.hpp"
#include "gemm_problem.hpp"

namespace {

using namespace assay;
using bench::Problem;
using std::uint64_t;

std::vector<std::string> split(const std::string& list) {
  std::vector<std::string> words;
  std::istringstream in(list);
  for (std::string word; std::getline(in, word, ',');) words.push_back(word);
  return words;
}

double quantile(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  const double at = share * static_cast<double>(values.size() - 1);
  return std::lerp(values[static_cast<std::size_t>(at)],
                   values[static_cast<std::size_t>(std::ceil(at))], at - std::floor(at));
}

struct Contender {
  std::string name;
  std::function<void(uint64_t iterations)> run;
  assay_matrix result{};        // absent for one that does not multiply
  std::vector<double> seconds;  // of one iteration, in each round

  [[nodiscard]] double median() const { return quantile(seconds, 0.5); }
};

/// The routines of a BLAS that assay's engine does not use: for one row, and for bf16.
void add_special_routines(const std::string& path, const std::string& name, const Problem& problem,
                          std::vector<Contender>& contenders) {
  using Int = std::int64_t;
  constexpr Int kRowMajor = 101;
  constexpr Int kAsStored = 111;
  constexpr Int kTransposed = 112;
  const cpu::gemm::Library library({path}, "");
  const assay_work& work = problem.work();
  const auto m = static_cast<Int>(work.m);
  const auto n = static_cast<Int>(work.n);
  const auto k = static_cast<Int>(work.k);
  const bool turned = work.transposed_b != 0;
  const auto c = std::make_shared<std::vector<float>>(work.m * work.n);
  const assay_matrix result{c->data(), 0, work.m, work.n, work.n, 1, ASSAY_FORMAT_F32};
  using Gemv = void(Int, Int, Int, Int, float, void*, Int, void*, Int, float, void*, Int);
  auto* gemv = library.find<Gemv>(work.dtype == ASSAY_FP32 ? "cblas_sgemv" : "cblas_sbgemv");
  if (gemv != nullptr && m == 1) {
    const auto run = [=, &problem](uint64_t iterations) {
      while (iterations-- != 0) {
        gemv(kRowMajor, turned ? kAsStored : kTransposed, turned ? n : k, turned ? k : n, 1,
             problem.data(1), turned ? k : n, problem.data(0), 1, 0, c->data(), 1);
      }
    };
    contenders.push_back({name + " gemv", run, result});
  }
  using Gemm = void(Int, Int, Int, Int, Int, Int, float, void*, Int, void*, Int, float, void*, Int);
  for (const char* routine : {"cblas_gemm_bf16bf16f32", "cblas_sbgemm"}) {
    auto* gemm = library.find<Gemm>(routine);
    if (gemm == nullptr || work.dtype != ASSAY_BF16) continue;
    const auto run = [=, &problem](uint64_t iterations) {
      while (iterations-- != 0) {
        gemm(kRowMajor, kAsStored, turned ? kTransposed : kAsStored, m, n, k, 1, problem.data(0), k,
             problem.data(1), turned ? k : n, 0, c->data(), n);
      }
    };
    contenders.push_back({name, run, result});
  }
}

/// `native` first, and then the libraries that have the type.
std::vector<Contender> contenders_for(const cpu::Team& team, const Problem& problem,
                                      const std::vector<std::string>& libraries) {
  std::vector<Contender> contenders;
  const auto add = [&](const char* engine, const std::string& path, const std::string& name) {
    assay_work work = problem.work();
    work.engine = engine;
    try {
      const std::shared_ptr<sdk::Job> job =
          cpu::prepare_gemm({&team, cpu::usable_isas(nullptr), path}, work, problem.operands());
      const auto run = [job, &problem](uint64_t count) { job->run(problem.operands(), count, 0); };
      contenders.push_back({name, run, problem.operands()[2]});
    } catch (const sdk::Failure& failure) {
      if (failure.status() != ASSAY_UNSUPPORTED) throw;
    }
  };
  add("native", "", "native");
  for (const std::string& path : libraries) {
    const std::string file = path.substr(path.rfind('/') + 1);
    const std::string name = file.substr(0, file.find('.'));
    add(path == "onednn" ? "onednn" : "blas", path, name);
    const assay_dtype dtype = problem.work().dtype;
    if (path == "onednn" || (dtype != ASSAY_FP32 && dtype != ASSAY_BF16)) continue;
    // This sets the library's threads, which the engine has not done for a type that it lacks.
    const Problem small(team, {ASSAY_OP_GEMM, ASSAY_FP32, "blas", 1, 1, 1});
    cpu::prepare_gemm({&team, {}, path}, small.work(), small.operands());
    add_special_routines(path, name, problem, contenders);
  }
  if (contenders.size() == 1) throw std::runtime_error("none of the libraries has this type");
  return contenders;
}

/// assay's own read of all of B.
Contender reader_for(const cpu::Team& team, const Problem& problem) {
  const assay_matrix& b = problem.operands()[1];
  const uint64_t floats = b.rows * b.cols * sdk::size_of(b.format) / sizeof(float);
  const assay_matrix vector{b.buffer, 0, 1, floats, floats, 1, ASSAY_FORMAT_F32};
  const std::shared_ptr<sdk::Job> job = cpu::prepare_stream(
      team, cpu::usable_isas(nullptr), {.op = ASSAY_OP_READ, .n = floats}, &vector);
  return {"read", [job, vector](uint64_t count) { job->run(&vector, count, 0); }};
}

/// Short work is run once before it is timed, to wake its threads and fill the caches.
void take_turn(cpu::Team& team, Contender& contender, const Problem& problem) {
  constexpr double kTurnSeconds = 0.01;
  const bool is_ours = contender.name == "native" || contender.name == "read";
  team.set_pinning(is_ours ? cpu::Pinning::kLoose : cpu::Pinning::kLibrary);
  team.run([](int) {});
  const auto timed = [&](uint64_t iterations) {
    return cpu::seconds_taken([&] { contender.run(iterations); }) / static_cast<double>(iterations);
  };
  const assay_matrix& result = contender.result;
  const bool checks = contender.seconds.empty() && result.buffer != nullptr;
  if (checks)
    std::memset(result.buffer, 0xFF, result.rows * result.cols * sdk::size_of(result.format));
  const double once = timed(1);
  if (checks && !problem.is_right(result)) throw std::runtime_error(contender.name + " is wrong");
  contender.seconds.push_back(
      once > 10 * kTurnSeconds ? once : timed(static_cast<uint64_t>(kTurnSeconds / once) + 1));
}

struct Outcome {
  double over_best = 0, over_read = 0;
};

Outcome race(cpu::Team& team, const assay_work& work, const std::vector<std::string>& libraries,
             double seconds, bool with_read) {
  team.set_pinning(cpu::Pinning::kLibrary);
  const Problem problem(team, work);
  std::vector<Contender> all = contenders_for(team, problem, libraries);
  const auto rivals_end = std::ssize(all);
  if (with_read) all.push_back(reader_for(team, problem));
  const auto best = [&] {
    return std::min_element(all.begin() + 1, all.begin() + rivals_end,
                            [](const auto& x, const auto& y) { return x.median() < y.median(); });
  };
  std::vector<Contender*> order;
  order.reserve(all.size());
  for (Contender& contender : all) order.push_back(&contender);
  for (int round = 0; round < 3 || seconds > 0; ++round) {
    seconds -= cpu::seconds_taken([&] {
      for (Contender* contender : order) take_turn(team, *contender, problem);
    });
    std::reverse(order.begin(), order.end());
    // A library whose best round is far behind leaves its time to the others.
    if (round >= 2 || seconds < 0) {
      std::erase_if(order, [&](const Contender* one) {
        return one != all.data() && one - all.data() < rivals_end &&
               quantile(one->seconds, 0) > 1.2 * best()->median();
      });
    }
  }
  const auto ratios_to = [&](const Contender& other) {
    std::vector<double> ratios(other.seconds.size());
    std::transform(other.seconds.begin(), other.seconds.end(), all[0].seconds.begin(),
                   ratios.begin(), std::divides{});
    return ratios;
  };
  const std::vector<double> ratios = ratios_to(*best());
  const Outcome outcome{quantile(ratios, 0.5),
                        with_read ? quantile(ratios_to(all.back()), 0.5) : 0};
  const uint64_t parts = sdk::parts_of(work.dtype);
  fmt::print("{:<5}{:<16}{:<3}{:5.0f} Gop/s {:5.2f}x ({:.2f} to {:.2f}, {} rounds) {}{}\n",
             sdk::traits_of(work.dtype).name, fmt::format("{}x{}x{}", work.m, work.n, work.k),
             work.transposed_b != 0 ? "Bt" : "",
             2e-9 * static_cast<double>(parts * parts * work.m * work.n * work.k) / all[0].median(),
             outcome.over_best, quantile(ratios, 0.25), quantile(ratios, 0.75), ratios.size(),
             best()->name,
             with_read ? fmt::format("; {:.0f}% of read", 100 * outcome.over_read) : "");
  std::fflush(stdout);
  return outcome;
}

bool meets(const std::string& what, double value, double target) {
  fmt::print("{}: {:.3f}, target {:.2f}: {}\n", what, value, target,
             value >= target ? "met" : "MISSED");
  return value >= target;
}

bool meets(const std::string& what, const std::vector<double>& ratios, double mean, double least) {
  double logs = 0;
  for (const double ratio : ratios) logs += std::log(ratio);
  const bool on_average =
      meets(what + ", geometric mean", std::exp(logs / static_cast<double>(ratios.size())), mean);
  return meets(what + ", worst", quantile(ratios, 0), least) && on_average;
}

bool run(const std::vector<std::string>& words) {
  if (words.size() < 4 || (words[0] != "squares" && words[0] != "few-rows")) {
    throw std::runtime_error(
        "usage: gemm_race squares|few-rows THREADS SECONDS LIBRARIES [TYPES [SIZES]]");
  }
  const bool squares = words[0] == "squares";
  cpu::Team team(cpu::place_threads(cpu::Topology(), cpu::cpus_for_team(), std::stoi(words[1]), 0));
  const double seconds = std::stod(words[2]);
  const std::vector<std::string> libraries = split(words[3]);
  const auto list = [&](std::size_t at, const char* for_squares, const char* for_few_rows) {
    return split(at < words.size() ? words[at] : squares ? for_squares : for_few_rows);
  };
  bool met = true;
  for (const std::string& name : list(4, "fp32,fp64,c64,c128", "fp32,bf16")) {
    std::vector<double> ratios;
    std::vector<double> of_read;
    for (const std::string& size :
         list(5, "256,400,512,700,1024,1300,2048,4096", "1,2,4,8,16,32,64")) {
      const uint64_t m = std::stoull(size);
      assay_work work{ASSAY_OP_GEMM, bench::type_named(name), nullptr, m, m, m};
      for (int form = 0; form < (squares ? 1 : 4); ++form) {
        if (!squares) work.k = 4096, work.n = form < 2 ? 4096 : 11008, work.transposed_b = form % 2;
        const bool with_read = !squares && m <= 4;
        const Outcome outcome = race(team, work, libraries, seconds, with_read);
        ratios.push_back(outcome.over_best);
        if (with_read) of_read.push_back(outcome.over_read);
      }
    }
    met &= squares ? meets(name, ratios, 1.05, 0.98) : meets(name, ratios, 1.25, 0.95);
    if (!of_read.empty()) met &= meets(name + ", worst share of read", quantile(of_read, 0), 0.9);
  }
  return met;
}

}  // namespace

int main(int count, char** arguments) {
  try {
    return run({arguments + 1, arguments + count}) ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "gemm_race: {}\n", error.what());
    return 2;
  }
}
