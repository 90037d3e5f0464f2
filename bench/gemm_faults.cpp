// Puts faults into products at seeded random places, and counts those that the checks find.
//
// usage: gemm_faults PLUGIN.so N|MxNxK TRIALS_PER_TYPE
//
// It runs on the plug-in's first device, and exits 1 if a fault is missed. The product is made once
// for many faults, since it takes much longer than its check.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <thread>

#include "core/sizes.hpp"
#include "measure/engines.hpp"
#include "model/parse.hpp"
#include "verify/evidence.hpp"

namespace assay {
namespace {

/// The least error that is always found, as a share of a typical element. See docs/method.md.
double stated_bound(Dtype dtype, std::uint64_t k) {
  const bool short_sum = k <= 2048;
  switch (dtype) {
    case Dtype::kFp64:
    case Dtype::kC128: return 1e-10;
    case Dtype::kFp32:
    case Dtype::kC64: return short_sum ? 0.001 : 0.003;
    case Dtype::kFp16: return short_sum ? 0.04 : 0.1;
    case Dtype::kTf32: return 0.15;
    case Dtype::kBf16: return 0.25;
    case Dtype::kFp8: return 0.5;
    default: return 0;
  }
}

class NoSupervisor final : public SupervisorChannel {
  void update(const Results& /*results*/) override {}
  void interval(std::size_t /*index*/, const Interval& /*interval*/) override {}
  void wait_for_others() override {}
  bool stop_requested() override { return false; }
};

struct Count {
  std::uint64_t trials = 0, found = 0;

  void add(bool is_found) {
    ++trials;
    found += is_found ? 1 : 0;
  }
};

template <class Body>
std::optional<WrongResult> wrong_result_of(const Body& body) {
  try {
    body();
  } catch (const WrongResult& wrong) {
    return wrong;
  }
  return std::nullopt;
}

class Campaign {
 public:
  Campaign(CheckContext& context, Plan& plan) : context_(context), plan_(plan) {}

  /// Each kind of spread in turn, with errors of one to two times the stated bound.
  void wrong_values(const GemmSpec& spec, std::uint64_t trials) {
    constexpr Spread kKinds[] = {Spread::kElement, Spread::kRow, Spread::kColumn, Spread::kLane,
                                 Spread::kTile};
    constexpr std::uint64_t kTrialsPerProduct = 25;
    for (std::uint64_t done = 0; done < trials;) {
      plan_.seed = random_();
      GemmProblem problem(context_, spec, kSlowRate);
      problem.load_random();
      problem.job().run(1);
      problem.check();
      for (const std::uint64_t end = std::min(trials, done + kTrialsPerProduct); done < end;) {
        const Spread kind = kKinds[done++ % std::size(kKinds)];
        const Product& product = problem.product();
        const std::vector<Scalar> saved = spoil(product, kind);
        const auto wrong = wrong_result_of([&] { problem.check(); });
        values.add(wrong.has_value());
        spreads.add(wrong && wrong->mismatch && wrong->mismatch->spread == kind);
        for (const Scalar& each : saved) device_.write(product.c, each.row, each.col, each.bits);
      }
    }
  }

  /// Each bit of A and of B, read as 0 and as 1.
  void ignored_bits(GemmSpec spec) {
    spec.shape = cube(32);
    GemmProblem problem(context_, spec, kSlowRate);
    const Product& product = problem.product();
    const auto width = static_cast<int>(8 * sdk::size_of(product.precision.input));
    const int lowest = spec.dtype == Dtype::kTf32 ? 13 : 0;
    for (int bit = lowest; bit < (spec.dtype == Dtype::kBool ? 1 : width); ++bit) {
      for (const Seeded* input : {&product.a, &product.b}) {
        for (const std::uint64_t value : {0, 1}) {
          const auto run = [&] { return run_with_stuck_bit(problem, *input, bit, value); };
          bits.add(wrong_result_of([&] {
                     problem.exact_passes(run);
                     problem.load_random();
                     run();
                     problem.check();
                   }).has_value());
        }
      }
    }
  }

  /// One element of one sample in twenty, with the same errors.
  void wrong_samples(GemmSpec spec, std::uint64_t trials) {
    constexpr std::uint64_t kSamples = 20;
    spec.shape = cube(128);
    GemmProblem problem(context_, spec, kSlowRate);
    for (std::uint64_t trial = 0; trial < trials; ++trial) {
      problem.load_random();
      samples.add(wrong_result_of([&] {
                    for (std::uint64_t sample = 0; sample < kSamples; ++sample) {
                      problem.job().run(1);
                      if (sample == trial % kSamples) spoil(problem.product(), Spread::kElement);
                      problem.check_sample();
                    }
                    problem.check();
                  }).has_value());
    }
  }

  Count values, spreads, bits, samples;

 private:
  static constexpr double kSlowRate = 1e8;

  struct Scalar {
    std::uint64_t row, col, bits;
  };
  /// `count` indices, `step` apart.
  struct Range {
    std::uint64_t first, count, step;
  };

  Range anywhere(std::uint64_t extent, std::uint64_t count, std::uint64_t step = 1) {
    count = std::min(count, extent / step);
    return {random_() % (extent - (count - 1) * step), count, step};
  }

  /// Returns what the scalars were.
  std::vector<Scalar> spoil(const Product& product, Spread kind) {
    const assay_matrix& c = product.c;
    const bool block = kind == Spread::kLane || kind == Spread::kTile;
    const Range rows = anywhere(c.rows, kind == Spread::kColumn ? c.rows : block ? 16 : 1);
    const Range cols = kind == Spread::kLane  ? anywhere(c.cols, c.cols, 16)
                       : kind == Spread::kRow ? anywhere(c.cols, c.cols)
                                              : anywhere(c.cols, block ? 16 : 1);
    std::vector<Scalar> saved;
    for (std::uint64_t i = 0; i < rows.count; ++i) {
      for (std::uint64_t j = 0; j < cols.count; ++j) {
        const std::uint64_t row = rows.first + i;
        const std::uint64_t col = cols.first + j * cols.step;
        saved.push_back({row, col, device_.read(c, row, col)});
        device_.write(c, row, col, spoiled(product, saved.back().bits));
      }
    }
    return saved;
  }

  std::uint64_t spoiled(const Product& product, std::uint64_t right_bits) {
    const Precision& precision = product.precision;
    if (!is_floating(precision.dtype)) return right_bits ^ 1;
    const std::uint64_t k = product.b.matrix.rows;
    const double bound = stated_bound(precision.dtype, k) * typical_output(precision, k);
    const double right = sdk::decode(precision.output, right_bits);
    while (true) {
      const double error = bound * std::uniform_real_distribution(-2.0, 2.0)(random_);
      const std::uint64_t wrong = sdk::encode(precision.output, right + error);
      if (std::abs(sdk::decode(precision.output, wrong) - right) >= bound) return wrong;
    }
  }

  /// The input is right again afterwards, as it is when the fault is in the arithmetic.
  double run_with_stuck_bit(GemmProblem& problem, const Seeded& input, int bit,
                            std::uint64_t value) {
    for (std::uint64_t row = 0; row < input.matrix.rows; ++row) {
      for (std::uint64_t col = 0; col < input.matrix.cols; ++col) {
        const std::uint64_t right = input.bits(row, col);
        if ((right >> bit & 1) == value) continue;
        device_.write(input.matrix, row, col, right ^ std::uint64_t{1} << bit);
      }
    }
    const double seconds = problem.job().run(1).seconds;
    device_.generate(input.matrix, input.pattern);
    return seconds;
  }

  CheckContext& context_;
  OpenDevice& device_ = context_.device;
  Plan& plan_;
  std::mt19937_64 random_{1};  // NOLINT(cert-*): the campaign is meant to repeat
};

/// Each type that the device has, on its first engine for it.
std::vector<GemmSpec> products_of(CheckContext& context, const Shape& shape) {
  std::vector<GemmSpec> specs;
  for (const Dtype dtype : all_of<Dtype>()) {
    GemmSpec spec{dtype, shape};
    try {
      spec.engine = supporting_engines(context, spec, context.info().engines)[0];
      specs.push_back(spec);
    } catch (const DeviceError& error) {
      fmt::print("{} is left out: {}\n", name_of(dtype), error.what());
    }
  }
  return specs;
}

bool run_campaign(const std::string& plugin, const Shape& shape, std::uint64_t trials) {
  Plan plan;
  const unsigned threads = std::thread::hardware_concurrency();
  const assay_options options = options_of(plan, threads);
  OpenDevice device(Plugin(plugin).discover(options).targets.at(0), options, [](double) {});
  const Host host;
  NoSupervisor supervisor;
  CheckContext context{device, plan, host, supervisor, threads, [] { return UINT64_MAX; }};
  fmt::print("{}, {}x{}x{}\n", context.info().name, shape.m, shape.n, shape.k);
  const std::vector<GemmSpec> specs = products_of(context, shape);
  bool all_found = !specs.empty();
  for (const GemmSpec& spec : specs) {
    Campaign campaign(context, plan);
    campaign.wrong_values(spec, trials);
    campaign.ignored_bits(spec);
    campaign.wrong_samples(spec, 20);
    const auto text = [](Count count) {
      return fmt::format("{} of {}", count.found, count.trials);
    };
    fmt::print("{:<6}wrong values {} (spread named in {}), ignored bits {}, wrong samples {}\n",
               name_of(spec.dtype), text(campaign.values), campaign.spreads.found,
               text(campaign.bits), text(campaign.samples));
    std::fflush(stdout);
    for (const Count count : {campaign.values, campaign.bits, campaign.samples}) {
      all_found = all_found && count.found == count.trials;
    }
  }
  return all_found;
}

}  // namespace
}  // namespace assay

int main(int count, char** words) try {
  if (count != 4) {
    std::fputs("usage: gemm_faults PLUGIN.so N|MxNxK TRIALS_PER_TYPE\n", stderr);
    return 2;
  }
  const bool all_found =
      assay::run_campaign(words[1], assay::parse_shapes(words[2])[0], assay::parse_count(words[3]));
  return all_found ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gemm_faults: %s\n", error.what());
  return 3;
}
