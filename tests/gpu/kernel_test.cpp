// The kernels' arithmetic and indexing. scripts/gpu-check runs these on a real GPU as well, by
// naming the real plug-in in ASSAY_GPU_PLUGIN and its device's number in ASSAY_GPU_INDEX.
#include <filesystem>
#include <numeric>

#include "../opencl/against_sdk/pattern_rule.hpp"
#include "fixture.hpp"
#include "gpu/library.hpp"

// The loader itself, where the plain names lead to the stand-in's.
extern "C" void* __real_dlopen(const char* file, int flags);
extern "C" void* __real_dlsym(void* library, const char* name);

namespace assay::gpu {
namespace {

class GpuKernels : public GpuFixture {
 protected:
  void SetUp() override {
    GpuFixture::SetUp();
    if (!is_given()) return open();
    const std::filesystem::path file = std::getenv("ASSAY_GPU_PLUGIN");
    void* library = __real_dlopen(file.c_str(), RTLD_NOW);
    ASSERT_NE(library, nullptr) << file << " does not load";
    void* entry = __real_dlsym(library, "assay_plugin_entry");
    plugin = *reinterpret_cast<decltype(&assay_plugin_entry)>(entry)();
    const auto index = static_cast<std::uint32_t>(number_in("ASSAY_GPU_INDEX", 0));
    must(plugin.open(file.stem().c_str(), index, &options, &device));
  }

  static bool is_given() { return std::getenv("ASSAY_GPU_PLUGIN") != nullptr; }

  void flip(const assay_matrix& matrix, std::uint64_t row, std::uint64_t col) {
    char byte = 0;
    must(plugin.read(device, &matrix, sdk::byte_offset(matrix, row, col), 1, &byte));
    byte ^= 1;
    must(plugin.write(device, &matrix, sdk::byte_offset(matrix, row, col), 1, &byte));
  }
};

TEST_F(GpuKernels, OddShapesAreMultipliedExactly) {
  for (const assay_dtype dtype : {ASSAY_INT16, ASSAY_INT32, ASSAY_BOOL})
    expect_exact_products(dtype);
}

TEST_F(GpuKernels, IntegersWrap) {
  for (const assay_dtype dtype : {ASSAY_INT16, ASSAY_INT32}) {
    const assay_work work = gemm(dtype, 130, 129, 9);
    const auto operands = operands_of(work);
    const Mirror a = mirror(fill(operands[0]));
    const Mirror b = mirror(fill(operands[1]));
    run(work, operands);
    const Mirror c = mirror(operands[2]);
    for (std::uint64_t at = 0; at < work.m * work.n; ++at) {
      std::uint64_t sum = 0;
      for (std::uint64_t k = 0; k < work.k; ++k) {
        sum += sdk::load(a.matrix, at / work.n, k) * sdk::load(b.matrix, k, at % work.n);
      }
      ASSERT_EQ(sdk::load(c.matrix, at / work.n, at % work.n),
                sum & sdk::all_ones(c.matrix.format));
    }
  }
}

TEST_F(GpuKernels, GeneratingAndProjectingAgreeWithTheHost) {
  const std::uint64_t shapes[][4] = {{1, 1, 1, 1}, {3, 9001, 9008, 1}, {700, 5, 1, 704}};
  for (int format = ASSAY_FORMAT_F64; format <= sdk::kLastFormat; ++format) {
    for (const auto& [rows, cols, row_stride, col_stride] : shapes) {
      const assay_matrix on_device =
          matrix(static_cast<assay_format>(format), rows, cols, row_stride, col_stride);
      const Mirror expected = mirror(on_device);
      fill(on_device, rows == 3 ? ASSAY_PATTERN_INTEGERS : ASSAY_PATTERN_UNIFORM, 1);
      sdk::generate_on_host(expected.matrix, pattern, sdk::serial_for);
      ASSERT_EQ(mirror(on_device).bytes, expected.bytes);

      std::vector<std::uint64_t> weights(cols);
      std::iota(weights.begin(), weights.end(), UINT64_MAX / 3);
      std::vector<std::uint64_t> sums(rows);
      std::vector<std::uint64_t> host_sums(rows);
      std::uint64_t inexact = 0;
      must(plugin.project(device, &on_device, weights.data(), sums.data(), &inexact));
      EXPECT_EQ(inexact, sdk::project_on_host(expected.matrix, weights.data(), host_sums.data(),
                                              sdk::serial_for));
      EXPECT_EQ(sums, host_sums);
    }
  }
}

TEST_F(GpuKernels, RealProjectionsAreTheWeightedSums) {
  constexpr std::uint64_t kWeights = ASSAY_REAL_WEIGHTS;
  const std::uint64_t shapes[][4] = {{1, 1, 1, 1}, {67, 201, 208, 1}, {130, 65, 1, 136}};
  for (const assay_format format : {ASSAY_FORMAT_F64, ASSAY_FORMAT_F32, ASSAY_FORMAT_F16,
                                    ASSAY_FORMAT_BF16, ASSAY_FORMAT_E4M3}) {
    for (const auto& [rows, cols, row_stride, col_stride] : shapes) {
      const assay_matrix on_device = fill(matrix(format, rows, cols, row_stride, col_stride));
      const Mirror copy = mirror(on_device);
      std::vector<double> weights(cols * kWeights), sums(rows * kWeights), host_sums(sums);
      std::iota(weights.begin(), weights.end(), 0.5);
      must(plugin.project_real(device, &on_device, weights.data(), sums.data()));
      sdk::project_real_on_host(copy.matrix, weights.data(), host_sums.data(), sdk::serial_for);
      for (std::uint64_t at = 0; at < sums.size(); ++at) {
        double expected = 0;
        for (std::uint64_t col = 0; col < cols; ++col) {
          expected += copy.at(at / kWeights, col) * weights[col * kWeights + at % kWeights];
        }
        ASSERT_NEAR(sums[at], expected, 1e-8);
        ASSERT_NEAR(host_sums[at], expected, 1e-8);
      }
    }
  }
}

TEST_F(GpuKernels, PatternsAreVerifiedAndInverted) {
  // More tiles than the grid has blocks.
  test::expect_memory_patterns(*sdk::detail::self(device), is_given() ? 5'000'011 : 140'011);
  test::expect_matrix_patterns(*sdk::detail::self(device));
}

TEST_F(GpuKernels, AComparisonFindsEachFlipAndPoisonsOnlyItsScalars) {
  // Dense, padded, with rows that start off a packet, transposed, and longer than the grid.
  const std::uint64_t shapes[][4] = {
      {37, 41, 41, 1}, {37, 41, 48, 1}, {37, 41, 43, 1}, {37, 41, 1, 48}, {1, 70001, 70001, 1}};
  for (const assay_format format : {ASSAY_FORMAT_F64, ASSAY_FORMAT_BF16, ASSAY_FORMAT_I8}) {
    for (const auto& [rows, cols, row_stride, col_stride] : shapes) {
      const assay_matrix reference = fill(matrix(format, rows, cols, row_stride, col_stride));
      const assay_matrix subject = matrix(format, rows, cols, row_stride, col_stride);
      must(plugin.generate(device, &subject, &pattern));
      EXPECT_EQ(audit({ASSAY_RULE_EQUAL, 0, 0, 0, subject, {reference}}).wrong, 0);
      flip(subject, rows / 2, 17);
      flip(subject, rows - 1, cols - 1);
      const Mirror poisoned = mirror(subject);
      sdk::generate_on_host(poisoned.matrix, {ASSAY_PATTERN_CONSTANT, 0, 0, sdk::all_ones(format)},
                            sdk::serial_for);

      const assay_outcome found = audit({ASSAY_RULE_EQUAL, 1, 0, 0, subject, {reference}});
      EXPECT_EQ(found.wrong, 2);
      EXPECT_EQ(found.first_wrong, rows / 2 * cols + 17);
      EXPECT_EQ(found.actual_bits ^ found.expected_bits, 1);
      EXPECT_EQ(std::tuple(found.wrong_bits, found.last_row, found.least_col, found.greatest_col,
                           found.col_changes),
                std::tuple(1, rows - 1, 17, cols - 1, 17 ^ (cols - 1)));
      EXPECT_EQ(mirror(subject).bytes, poisoned.bytes);
    }
  }
}

TEST_F(GpuKernels, VectorKernelsCoverWholeTilesAndTheRaggedEnd) {
  for (const std::uint64_t n : {1, 4095, 4096, 140'001}) {
    const assay_matrix x = vector(n);
    const assay_matrix z = vector(n);
    const assay_matrix y = vector(n);
    run(work_of(ASSAY_OP_FILL, n), {y});
    EXPECT_EQ(audit({ASSAY_RULE_CONSTANT, 0, sdk::bits_as<std::uint32_t>(3.0F), 0, y}).wrong, 0);
    run(work_of(ASSAY_OP_COPY, n), {x, y});
    EXPECT_EQ(mirror(y).bytes, mirror(x).bytes);
    run(work_of(ASSAY_OP_TRIAD, n), {x, z, y});
    EXPECT_EQ(audit({ASSAY_RULE_TRIAD, 0, 0, 3, y, {x, z}}).wrong, 0);
    EXPECT_EQ(audit({ASSAY_RULE_TRIAD, 0, 0, 2, y, {x, z}}).wrong, n);
    const Mirror words = mirror(x);
    EXPECT_EQ(
        run(work_of(ASSAY_OP_READ, n), {x}, 19).checksum,
        sdk::audit_on_host({ASSAY_RULE_CHECKSUM, 0, 0, 0, words.matrix}, sdk::serial_for).checksum);
  }
}

TEST_F(GpuKernels, EveryPipelineModeGivesTheSameAccurateSum) {
  const std::uint64_t n = 50'003;
  const std::vector operands{vector(n), vector(n), vector(n), vector(n), vector(n)};
  const assay_audit rule{
      ASSAY_RULE_PIPELINE, 0, 0, 0, operands[4], {operands[0], operands[1], operands[2]}};
  std::vector<double> sums;
  for (const assay_op op : {ASSAY_OP_REDUCE, ASSAY_OP_FUSED, ASSAY_OP_STAGED}) {
    assay_job* job = prepare(work_of(op, n), operands);
    fill(operands[3]);
    fill(operands[4]);
    must(plugin.run(job, operands.data(), 1, 0));
    must(plugin.run(job, operands.data(), 3, 0));
    sums.push_back(collect().sum);
    EXPECT_DOUBLE_EQ(collect().sum, 3 * sums.back());
    const assay_outcome expected = audit(rule);
    EXPECT_EQ(expected.wrong, op == ASSAY_OP_REDUCE ? n : 0);
    EXPECT_NEAR(sums.back(), expected.sum, 1e-8 * expected.magnitude);
  }
  EXPECT_THAT(sums, testing::Each(sums[0]));
}

TEST_F(GpuKernels, AChaseGoesOnWithinARunAndSurvivesABrokenLink) {
  constexpr std::uint64_t kLines = 1000;
  const assay_matrix chain = matrix(ASSAY_FORMAT_I32, 1, kLines * 16, kLines * 16);
  assay_work work = work_of(ASSAY_OP_CHASE, kLines * 16);
  work.k = 7;
  assay_job* job = prepare(work, {fill(chain)});
  fill(chain, ASSAY_PATTERN_CHAIN, kLines);
  std::uint64_t line = 0;
  for (int step = 0; step < 7 * 20; ++step) line = sdk::next_in_chain(line, kLines);
  for (int repeat = 0; repeat < 2; ++repeat) {
    must(plugin.run(job, &chain, 20, 0));
    EXPECT_EQ(collect().checksum, line);
  }
}

TEST_F(GpuKernels, TransfersGoBothWaysWithEitherKindOfHostMemory) {
  const std::uint64_t n = 9001;
  for (const assay_place place : {ASSAY_PLACE_PINNED, ASSAY_PLACE_PAGEABLE}) {
    const std::vector up{vector(n, place), vector(n)};
    const std::vector down{up[1], vector(n, place)};
    assay_job* there = prepare(work_of(ASSAY_OP_COPY, n), up);
    assay_job* back = prepare(work_of(ASSAY_OP_COPY, n), down);
    const assay_audit equal{ASSAY_RULE_EQUAL, 0, 0, 0, down[1], {fill(up[0])}};
    EXPECT_EQ(audit(equal).wrong, n);
    must(plugin.run(there, up.data(), 1, 0));
    must(plugin.run(back, down.data(), 1, 0));
    must(plugin.audit(device, &equal));
    EXPECT_GT(collect().seconds, 0);
    EXPECT_GT(collect().seconds, 0);
    EXPECT_EQ(collect().wrong, 0);
    const assay_audit mixed{ASSAY_RULE_EQUAL, 0, 0, 0, up[0], {up[1]}};
    EXPECT_EQ(plugin.audit(device, &mixed), ASSAY_UNSUPPORTED);
  }
}

TEST_F(GpuKernels, EveryOrderOfFourAxesIsCopiedAtEveryScalarSize) {
  constexpr std::uint64_t kExtents[] = {3, 33, 20, 2};
  constexpr std::uint64_t kStrides[] = {1320, 40, 2, 1};
  constexpr std::uint64_t kCount = 3960;
  std::map<std::string, int> kernels;
  for (const assay_format format : {ASSAY_FORMAT_I8, ASSAY_FORMAT_F16, ASSAY_FORMAT_F64}) {
    int order[] = {0, 1, 2, 3};
    do {
      assay_work work = work_of(ASSAY_OP_PERMUTE, kCount);
      work.axis_count = 4;
      for (std::uint64_t at = 4, stride = 1; at-- > 0; stride *= kExtents[order[at]]) {
        work.axes[order[at]] = {kExtents[order[at]], kStrides[order[at]], stride};
      }
      const std::vector operands{fill(matrix(format, 1, kCount, kCount)),
                                 matrix(format, 1, kCount, kCount)};
      assay_job* job = prepare(work, operands);
      ++kernels[kernel];
      fill(operands[1]);
      must(plugin.run(job, operands.data(), 1, 0));
      const Mirror from = mirror(operands[0]);
      const Mirror to = mirror(operands[1]);
      for (std::uint64_t at = 0; at < kCount; ++at) {
        std::uint64_t target = 0;
        for (int axis = 0; axis < 4; ++axis) {
          target += at / kStrides[axis] % kExtents[axis] * work.axes[axis].to_stride;
        }
        ASSERT_EQ(to.at(0, target), from.at(0, at)) << kernel;
      }
    } while (std::next_permutation(std::begin(order), std::end(order)));
  }
  if (!is_given()) {
    EXPECT_EQ(kernels.size(), 2) << "the stand-in's clock favours each kernel on some order";
  }
}

}  // namespace
}  // namespace assay::gpu
