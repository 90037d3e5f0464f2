// The engine `native`: assay's own kernels.
#include <optional>

#include "catalog.hpp"
#include "ceiling.hpp"
#include "driver.hpp"
#include "engine.hpp"
#include "few_rows.hpp"
#include "plan.hpp"

namespace assay::cpu::gemm {
namespace {

Choice choose(const GemmContext& context, assay_dtype dtype) {
  const std::vector<Choice> choices = kernels_for(dtype, context.isas);
  if (choices.empty()) throw sdk::Failure(ASSAY_UNSUPPORTED, "the CPU has no kernel for the type");
  return choices.front();
}

/// The best kernel that has loops for few rows, if the work suits them.
std::optional<Choice> choose_for_few_rows(const GemmContext& context, const assay_work& work) {
  // Faster instructions that need B packed win as soon as memory is no longer the limit.
  std::uint64_t most_rows = 64;
  for (const Choice& choice : kernels_for(work.dtype, context.isas)) {
    if (choice.kernel->few_rows != nullptr && has_few_rows(work, most_rows)) return choice;
    most_rows = work.dtype == ASSAY_INT8 ? 4 : 8;
  }
  return std::nullopt;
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

class FewRowsJob : public sdk::Job {
 public:
  FewRowsJob(const Team& team, Choice choice, const assay_work& work)
      : team_(team),
        choice_(choice),
        driver_(team, plan_few_rows(team.layout(), *choice.kernel->few_rows, work)) {}

  [[nodiscard]] std::string kernel() const override {
    return std::string(name_of(choice_.isa)) + " few rows";
  }

  void run(const assay_matrix* operands, std::uint64_t iterations, std::uint64_t) override {
    driver_.multiply(operands, iterations);
  }

  assay_ceiling ceiling(double seconds) override {
    return measure_ceiling(team_, {choice_}, seconds);
  }

 private:
  const Team& team_;
  Choice choice_;
  FewRowsDriver driver_;
};

}  // namespace

assay_layout native_layout(const GemmContext& context, const assay_work& work) {
  const std::optional<Choice> few_rows = choose_for_few_rows(context, work);
  const Choice choice = few_rows.value_or(choose(context, work.dtype));
  const ThreadLayout& threads = context.team->layout();
  assay_layout layout = sdk::plain_layout(work.dtype);
  layout.scratch_bytes = few_rows
                             ? scratch_bytes(plan_few_rows(threads, *choice.kernel->few_rows, work))
                             : scratch_bytes(make_plan(threads, *choice.kernel, work));
  layout.deterministic = 1;
  // Rounding to odd errs as much as rounding to nearest with one bit less.
  if (choice.isa == Isa::kNeonBf16) --layout.accumulator_bits;
  return layout;
}

std::unique_ptr<sdk::Job> prepare_native(const GemmContext& context, const assay_work& work) {
  if (const std::optional<Choice> choice = choose_for_few_rows(context, work)) {
    return std::make_unique<FewRowsJob>(*context.team, *choice, work);
  }
  return std::make_unique<NativeJob>(*context.team, choose(context, work.dtype), work);
}

}  // namespace assay::cpu::gemm
