// The engine `native` as a library, which torch_peer.py loads to race it in PyTorch's process.
#include <memory>

#include "cpu/clock.hpp"
#include "cpu/gemm/engines.hpp"
#include "cpu/thread_layout.hpp"
#include "gemm_problem.hpp"

namespace {

using namespace assay;

struct Square {
  Square(int threads, const assay_work& work)
      : team(cpu::place_threads(cpu::Topology(), cpu::cpus_for_team(), threads, 0)),
        problem(team, work),
        job(cpu::prepare_gemm({&team, cpu::usable_isas(nullptr)}, work, problem.operands())) {
    team.set_pinning(cpu::Pinning::kLibrary);
  }

  cpu::Team team;
  bench::Problem problem;
  std::unique_ptr<sdk::Job> job;
};

std::unique_ptr<Square> square;

}  // namespace

/// Replaces the product. Returns false if `native` does not have the type, or lacks the memory.
extern "C" [[gnu::visibility("default")]] bool native_prepare(const char* dtype, int n,
                                                              int threads) {
  const auto side = static_cast<std::uint64_t>(n);
  try {
    square.reset();
    square = std::make_unique<Square>(
        threads, assay_work{ASSAY_OP_GEMM, bench::type_named(dtype), "native", side, side, side});
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

/// The time of so many products. Afterwards the threads are placed as a library needs them.
extern "C" [[gnu::visibility("default")]] double native_seconds(int iterations) {
  square->team.set_pinning(cpu::Pinning::kLoose);
  const double seconds =
      cpu::seconds_taken([&] { square->job->run(square->problem.operands(), iterations, 0); });
  square->team.set_pinning(cpu::Pinning::kLibrary);
  return seconds;
}
