// The real CPU plug-in with one defect, chosen by ASSAY_DEFECT, so that each guard has something
// to catch that --inject does not make.
#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <assay/sdk/scalar.hpp>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <map>
#include <string_view>
#include <vector>

namespace {

using assay::sdk::data_of;

const assay_plugin* real = nullptr;
std::map<const assay_job*, assay_op> ops;
int jobs = 0, runs = 0;

bool has(std::string_view defect) {
  const char* chosen = std::getenv("ASSAY_DEFECT");
  return chosen != nullptr && defect == chosen;
}

bool alone_on_cpu_1() {
  cpu_set_t mask;
  return sched_getaffinity(0, sizeof mask, &mask) == 0 && CPU_COUNT(&mask) == 1 &&
         CPU_ISSET(1, &mask);
}

std::vector<float> copy_of(const assay_matrix& matrix) {
  return {data_of<float>(matrix), data_of<float>(matrix) + matrix.rows * matrix.cols};
}

void restore(const assay_matrix& matrix, const std::vector<float>& values) {
  std::copy(values.begin(), values.end(), data_of<float>(matrix));
}

void corrupt_gemm(assay_job* job, const assay_matrix* operands) {
  const assay_matrix& c = operands[2];
  auto* bits = data_of<std::uint32_t>(c);
  const std::uint64_t count = c.rows * c.cols;
  const float corner = data_of<float>(operands[0])[0];
  const bool random_inputs = corner != std::trunc(corner);
  if (has("overrun")) bits[count] = 0;
  if (has("underrun")) bits[-1] = 0;
  if (has("wrong-on-real-data") && random_inputs) data_of<float>(c)[count - 1] += 0.01F;
  // The second product of a batch, whose output fills whole blocks of 256 bytes.
  if (has("wrong-in-batch") && random_inputs) data_of<float>(c)[count + 70] += 0.01F;
  if (has("wrong-core") && alone_on_cpu_1()) data_of<float>(c)[5] += 1;
  for (std::uint64_t at = 0; has("flaky-core") && runs > 6 && at < count; at += 97) {
    if (real->locate(job, at / c.cols, at % c.cols) == 1) {
      bits[at] ^= 4;
      break;
    }
  }
  if (has("changed-input") && random_inputs) data_of<std::uint32_t>(operands[1])[70] |= 0xFF;
  if (has("last-bit-once") && runs == 9) bits[3 * c.cols + 5] ^= 1;
  for (std::uint64_t at = 0; has("weak-bit") && runs > 8 && at < count; at += 997) bits[at] ^= 4;
  for (std::uint64_t at = 0; has("sign-lane") && random_inputs && at < count; ++at) {
    if (at % c.cols % 16 == 5) bits[at] ^= 1U << 31;
  }
  static std::uint32_t* earlier = nullptr;
  if (has("forgetful") && runs == 8) earlier[3] ^= 16;
  earlier = bits;
}

assay_status run(assay_job* job, const assay_matrix* operands, std::uint64_t iterations,
                 std::uint64_t turn) {
  const assay_op op = ops.at(job);
  const assay_matrix& output = operands[op == ASSAY_OP_GEMM    ? 2
                                        : op == ASSAY_OP_FUSED ? 4
                                        : op == ASSAY_OP_FILL  ? 0
                                                               : 1];
  ++runs;
  const bool idles = has("stale") && runs > (op == ASSAY_OP_GEMM ? 5 : 3);
  const std::vector<float> before = idles           ? copy_of(output)
                                    : has("narrow") ? copy_of(operands[0])
                                                    : std::vector<float>{};
  for (std::size_t i = 0; has("narrow") && i < before.size(); ++i)
    data_of<std::uint32_t>(operands[0])[i] &= ~0x1FFFU;
  const assay_status status = real->run(job, operands, iterations, turn);
  if (!before.empty()) restore(idles ? output : operands[0], before);
  if (op == ASSAY_OP_GEMM) corrupt_gemm(job, operands);
  return status;
}

assay_status prepare(assay_device* device, const assay_work* work, const assay_matrix* operands,
                     assay_job** job, const char** kernel) {
  ++jobs;
  assay_work changed = *work;
  // The same mistake in both directions, which a round trip would hide.
  if (has("no-permutation") && work->op == ASSAY_OP_PERMUTE) {
    changed.axis_count = 1;
    changed.axes[0] = {operands[0].rows * operands[0].cols, 1, 1};
  }
  if (has("short-batch") && work->batch > 2) --changed.batch;
  if (has("one-b-for-all")) changed.batch_strides[1] = 0;
  const assay_status status = real->prepare(device, &changed, operands, job, kernel);
  ops[*job] = work->op;
  return status;
}

assay_status collect(assay_device* device, assay_outcome* outcome) {
  const assay_status status = real->collect(device, outcome);
  if (has("slow-core") && alone_on_cpu_1()) outcome->seconds *= 10;
  if (has("bad-moment") && jobs == 1) outcome->seconds *= 1e4;
  return status;
}

assay_status allocate(assay_device* device, assay_place place, std::uint64_t bytes, void** buffer) {
  const assay_status status = real->allocate(device, place, bytes, buffer);
  if (has("dirty")) static_cast<char*>(*buffer)[bytes / 2] = 1;
  return status;
}

}  // namespace

const assay_plugin* assay_plugin_entry() {
  if (has("abort-on-load")) std::abort();
  while (has("hang-on-load")) pause();
  void* library = dlopen(REAL_PLUGIN, RTLD_NOW | RTLD_LOCAL);
  real = reinterpret_cast<decltype(&assay_plugin_entry)>(dlsym(library, "assay_plugin_entry"))();
  static assay_plugin table = *real;
  table.run = run;
  table.prepare = prepare;
  table.collect = collect;
  table.allocate = allocate;
  if (has("other-abi")) table.abi_version = ASSAY_ABI_VERSION + 1;
  if (has("abi-1")) table.abi_version = 1;
  if (has("no-sizes")) table.sizes = nullptr;
  if (has("short-table")) table.size = offsetof(assay_plugin, release);
  if (has("wrong-checksum")) {
    table.project_real = [](assay_device* device, const assay_matrix* matrix, const double* weights,
                            double* sums) {
      const assay_status status = real->project_real(device, matrix, weights, sums);
      sums[0] += 1;
      return status;
    };
  }
  // Zeros in, zeros out, and every comparison on the device agrees.
  if (has("dead"))
    table.generate = [](assay_device*, const assay_matrix*, const assay_pattern*) {
      return ASSAY_OK;
    };
  return &table;
}
