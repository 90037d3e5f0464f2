// One GEMM, or a batch of them, on a device: its operands, its job and the passes that check it.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/contraction.hpp"
#include "measure/footprint.hpp"
#include "measure/sampling.hpp"
#include "measure/stored_tensor.hpp"
#include "verify/product.hpp"

namespace assay {

struct GemmSpec {
  Dtype dtype;
  Shape shape;
  std::string engine;
  std::optional<Contraction> contraction{};
  bool repeatable = false;
  bool transposed_a = false, transposed_b = false;  // stored by columns
  std::uint64_t batch = 1;                          // products in one iteration
};

/// Of one iteration: the whole batch.
double operations(const GemmSpec& spec);
/// The bytes of all its operands, without padding. An iteration moves at least so many.
double working_set_bytes(const GemmSpec& spec);

/// How an engine would hold a GEMM.
struct GemmStorage {
  Precision precision;
  std::string accumulator;
  OperandSpec a, b, c;
  std::uint64_t scratch_bytes;
  Footprint footprint;
  bool deterministic;
};

/// Allocates nothing. Throws DeviceError if the engine declines.
GemmStorage storage_of(CheckContext& context, const GemmSpec& spec);

class GemmProblem {
 public:
  /// `expected_rate` guides the watchdog until the first iteration is timed.
  GemmProblem(CheckContext& context, const GemmSpec& spec, double expected_rate);

  [[nodiscard]] const GemmSpec& spec() const { return spec_; }
  [[nodiscard]] const GemmStorage& storage() const { return storage_; }
  [[nodiscard]] std::array<const Operand*, 3> operands() const { return {&a_, &b_, &c_}; }
  /// The first of the batch.
  [[nodiscard]] const Product& product() const { return product_; }
  [[nodiscard]] Job& job() { return *job_; }
  /// All of one iteration, permutations included.
  [[nodiscard]] Workload workload();

  /// Makes one iteration, and returns its seconds.
  using Run = std::function<double()>;

  /// Multiplies whole numbers through `run`, and checks every element. Returns what `run` does.
  double exact_pass(const Run& run);
  /// That, and the passes that use every bit of the inputs. Returns the seconds of the fastest.
  double exact_passes(const Run& run);
  void load_random();
  /// Poisons all that an iteration writes.
  void poison();
  /// Call it after each timed sample, and `check` after the last. Between them, they check every
  /// element of every sample. It is quick if the sample has the same bits as the one before.
  void check_sample();
  /// Checks every element of the latest output.
  void check();

 private:
  double pass(const GemmInputs& inputs, const Run& run);
  void load(const GemmInputs& inputs);
  void generate(const GemmInputs& inputs);
  [[nodiscard]] Product product_at(std::uint64_t index) const;
  /// Runs a check of one product's output, and adds to a WrongResult where the fault lies.
  void check_product(std::uint64_t index, const std::function<void(const Product&)>& body) const;
  void check_elements();
  std::vector<std::uint64_t> output_hashes();

  CheckContext& context_;
  GemmSpec spec_;
  GemmStorage storage_;
  Operand a_, b_, c_;
  Product product_;
  bool is_timed_data_ = false;
  std::vector<Probe> probes_;                 // one for each product, if the inputs are exact
  std::vector<std::uint64_t> sample_hashes_;  // of the latest sample
  std::uint64_t samples_ = 0;
  std::deque<StoredTensor> tensors_;
  std::optional<Job> job_;
};

}  // namespace assay
