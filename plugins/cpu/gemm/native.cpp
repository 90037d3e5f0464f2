// The engine `native`: assay's own kernels.
#include "catalog.hpp"
#include "ceiling.hpp"
#include "driver.hpp"
#include "engine.hpp"
#include "plan.hpp"

namespace assay::cpu::gemm {
namespace {

Choice choose(const GemmContext& context, assay_dtype dtype) {
  const std::vector<Choice> choices = kernels_for(dtype, context.isas);
  if (choices.empty()) throw sdk::Failure(ASSAY_UNSUPPORTED, "the CPU has no kernel for the type");
  return choices.front();
}

Plan balanced_plan(const Team& team, const Kernel& kernel, const assay_work& work) {
  constexpr double kProbeSeconds = 0.01;
  Plan plan = make_plan(team.layout(), kernel, work);
  if (plan.groups.size() > 1 && !plan.whole_products)
    balance(plan, measure_threads(team, kernel, kProbeSeconds));
  return plan;
}

class NativeJob : public sdk::Job {
 public:
  NativeJob(const Team& team, Choice choice, const assay_work& work)
      : team_(team), choice_(choice), driver_(team, balanced_plan(team, *choice.kernel, work)) {}

  [[nodiscard]] std::string kernel() const override {
    return std::string(name_of(choice_.isa)) + " " + std::to_string(choice_.kernel->rows) + "x" +
           std::to_string(choice_.kernel->cols / driver_.plan().parts);
  }

  void run(const assay_matrix* operands, std::uint64_t iterations, std::uint64_t turn) override {
    driver_.multiply(operands, iterations, turn);
  }

  assay_ceiling ceiling(double seconds) override {
    return measure_ceiling(team_, {choice_}, seconds);
  }

  [[nodiscard]] std::int32_t locate(std::uint64_t row, std::uint64_t col) const override {
    const int thread = driver_.thread_of(row, col);
    return thread < 0 ? -1 : team_.layout().slots[thread].cpu;
  }

 private:
  const Team& team_;
  Choice choice_;
  Driver driver_;
};

}  // namespace

assay_layout native_layout(const GemmContext& context, const assay_work& work) {
  const Choice choice = choose(context, work.dtype);
  assay_layout layout = sdk::plain_layout(work.dtype);
  layout.scratch_bytes = scratch_bytes(make_plan(context.team->layout(), *choice.kernel, work));
  layout.deterministic = 1;
  // Rounding to odd errs as much as rounding to nearest with one bit less.
  if (choice.isa == Isa::kNeonBf16) --layout.accumulator_bits;
  return layout;
}

std::unique_ptr<sdk::Job> prepare_native(const GemmContext& context, const assay_work& work) {
  return std::make_unique<NativeJob>(*context.team, choose(context, work.dtype), work);
}

}  // namespace assay::cpu::gemm
