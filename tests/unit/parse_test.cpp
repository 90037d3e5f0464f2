#include "model/parse.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "cli/arguments.hpp"
#include "core/contraction.hpp"
#include "core/format.hpp"
#include "core/sizes.hpp"
#include "support/property.hpp"

namespace assay {
namespace {

using ::testing::HasSubstr;

TEST(Parse, CountsTakeExponentsAndUnderscores) {
  for (const char* text : {"100000000", "1e8", "1E+8", "100_000_000", " 0.1e9 "})
    EXPECT_EQ(parse_count(text), 100'000'000U) << text;
  EXPECT_EQ(parse_count("18446744073709551615"), UINT64_MAX);
  for (const char* text : {"", "-1", "1.5", "1e-1", "1e20", "18446744073709551616", "1e999", "0x10",
                           "12abc", "1,000", "nan", "_1", "1e", "."}) {
    EXPECT_THROW(parse_count(text), PlanError) << text;
  }
}

TEST(Parse, AnyCountReadsBackExactly) {
  testing::for_all(
      [](std::uint64_t count) { RC_ASSERT(parse_count(std::to_string(count)) == count); });
}

TEST(Parse, AnyTextGivesAValueOrAPlanError) {
  testing::for_all([] {
    const auto text = *rc::gen::container<std::string>(
        rc::gen::elementOf(std::string("0019.e_-+xX, hmsGiB%\xff")));
    const auto survives = [&](auto parse) {
      try {
        parse(text);
      } catch (const PlanError& error) {
        RC_ASSERT(std::string(error.what()).starts_with("takes "));
      }
    };
    survives(parse_count), survives(parse_bytes), survives(parse_duration), survives(parse_shapes),
        survives(parse_axes), survives(parse_rate);
  });
}

TEST(Parse, SizesTellPowersOf1000From1024) {
  EXPECT_EQ(parse_bytes("4096"), 4096U);
  EXPECT_EQ(parse_bytes("1.5GB"), 1'500'000'000U);
  EXPECT_EQ(parse_bytes("256 mib"), 256 * kMiB);
  for (const char* text : {"0", "0GB", "1G", "GiB", "-4kB", "1e19TiB"})
    EXPECT_THROW(parse_bytes(text), PlanError) << text;
}

TEST(Parse, DurationsAddTheirParts) {
  EXPECT_EQ(parse_duration("90"), 90);
  EXPECT_EQ(parse_duration("5m"), 300);
  EXPECT_EQ(parse_duration("1h30m"), 5400);
  EXPECT_EQ(parse_duration("1h 30min 1.5s"), 5401.5);
  EXPECT_EQ(parse_duration("250ms"), 0.25);
  for (const char* text : {"", "h", "1h30", "5x", "-5s"})
    EXPECT_THROW(parse_duration(text), PlanError) << text;
}

TEST(Parse, RatesNeedAUnit) {
  EXPECT_EQ(parse_rate("600 TFLOP/s").value, 6e14);
  EXPECT_EQ(parse_rate("1.5 TOPS").unit, "op/s");
  EXPECT_EQ(parse_rate("2 GiB/s").value, 0x1p31);
  for (const char* text : {"80 Gb/s", "80Gbps", "80 gbit/s", "10 GB/s", "10 gb/s"})
    EXPECT_EQ(parse_rate(text).value, 1e10) << text;
  for (const char* text : {"600", "0 GB/s", "5 XFLOP/s", "GB/s"})
    EXPECT_THROW(parse_rate(text), PlanError) << text;
}

TEST(Parse, TypesHaveNumpysAndPytorchsNames) {
  EXPECT_EQ(parse_dtype("torch.Float16"), Dtype::kFp16);
  EXPECT_EQ(parse_dtype("FLOAT"), Dtype::kFp32);
  EXPECT_EQ(parse_dtype("np.complex128"), Dtype::kC128);
  for (const DtypeInfo& info : kDtypes) EXPECT_EQ(parse_dtype(info.name), info.dtype);
}

TEST(Names, TheLastOnesAreThoseAtWhichTheConformanceSuiteStops) {
  EXPECT_EQ(all_of<MemoryOp>().back(), MemoryOp::kD2h);
  EXPECT_EQ(all_of<PipelineMode>().back(), PipelineMode::kStaged);
}

TEST(Sizes, TheSweepsAreThoseOfTheUsualScripts) {
  const std::vector<Shape> sweep = gemm_sweep();
  ASSERT_EQ(sweep.size(), 20U);
  EXPECT_EQ(sweep.front(), cube(256));
  EXPECT_EQ(sweep[7], cube(861));
  EXPECT_EQ(sweep.back(), cube(6888));
  ASSERT_EQ(memory_sweep().size(), 14U);
  EXPECT_EQ(memory_sweep().back(), 4 * 94'906'265U);
}

TEST(Format, FiguresHaveThreeDigits) {
  EXPECT_EQ(format_rate(3.73e11, "flop/s"), "373 GFLOP/s");
  EXPECT_EQ(format_rate(9.997e11, "B/s"), "1.00 TB/s");
  EXPECT_EQ(format_bytes(0x1p30), "1 GiB");
  EXPECT_EQ(format_seconds(0.04612), "46.1 ms");
  EXPECT_EQ(format_clock(3723), "1:02:03");
  EXPECT_EQ(format_cpus({0, 1, 2, 3, 8, 10, 11}), "0-3,8,10-11");
}

TEST(Text, PrintableTextHasNoControlCodes) {
  EXPECT_EQ(printable("a\x1b[2J\n\xc2\x9b\xff é"), "a\\x1b[2J\\x0a\\xc2\\x9b\\xff é");
  testing::for_all([](const std::string& text) {
    for (const char c : printable(text))
      RC_ASSERT(static_cast<unsigned char>(c) >= 0x20 && c != 0x7F);
  });
  EXPECT_EQ(shell_word("it's $x"), "'it'\\''s $x'");
}

TEST(Contraction, PairsTheGivenAxesInTheirOrder) {
  const Contraction contraction = contract({{2, 3, 4}, {2, 0}}, {{2, 5, 4}, {-1, 0}}, {});
  EXPECT_EQ(contraction.shape, (Shape{3, 5, 8}));
  EXPECT_EQ(contraction.axes_text(), "2,0:2,0");
  // Column 5 is index 2 of the axis of 4 and index 1 of the axis of 2: A[1][1][2] and B[1][3][2].
  EXPECT_EQ(contraction.a.position(1, 5), 12U + 4 + 2);
  EXPECT_EQ(contraction.b.position(5, 3), 20U + 12 + 2);
  EXPECT_TRUE(contract(GemmTask{}.a, GemmTask{}.b, {2, 3, 4}).a.in_order());
}

cli::Invocation parsed(const std::string& line) {
  return cli::parse_arguments(split("assay " + line, ' '));
}

TEST(Arguments, EachMistakeNamesItsOptionAndWhatItTakes) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"gemm --sizes 0", "--sizes takes N or MxNxK"},
      {"gemm --sizes -5", "--sizes takes N or MxNxK"},
      {"gemm --sizes 64,abc", "not 'abc'"},
      {"gemm --sizes 4x4", "--sizes takes"},
      {"gemm --sizes 4294967296", "--sizes takes matrices of 1 to 2^52"},
      {"gemm --sizes 99999999999999999999", "--sizes takes"},
      {"gemm --dtype fp33", "--dtype takes all, or some of fp64, fp32"},
      {"gemm --op dot", "--op takes matmul, tensordot or both"},
      {"gemm --axes 2:0", "--axes takes distinct axes from -2 to 1"},
      {"gemm --tensors 2x3,4x5", "--axes must pair axes of equal length"},
      {"gemm --tensors 2x3,3x5 --sizes 8", "both set the size"},
      {"gemm --sizes 64..1x8x8", "a rising range"},
      {"gemm --batch 0", "--batch"},
      {"gemm --batch 1e6 --sizes 1e5", "--batch and --sizes together"},
      {"gemm --batch 2 --search", "cannot be used with --batch"},
      {"gemm --transpose c", "a, b or ab"},
      {"gemm --transpose b --op both", "only for matmul"},
      {"gemm --search --sizes 8", "--search chooses"},
      {"gemm --size 8", "Unknown option '--size'"},
      {"gemm --sizes", "--sizes"},
      {"gemm --iters 0", "--iters takes 1 to"},
      {"gemm --threads 0", "--threads takes 1 to 4096"},
      {"gemm --threads 4294967297", "--threads takes 1 to 4096"},
      {"gemm --timeout 0", "--timeout takes 0.1 to"},
      {"gemm --label x", "--label takes KEY=VALUE"},
      {"gemm --inject rust", "--inject takes one of bitflip"},
      {"memory --sizes 3", "--sizes takes 4 to"},
      {"memory --op move", "--op takes all, or some of alloc"},
      {"link --rounds 0", "--rounds takes 1 to"},
      {"check --only link", "leave nothing to run"},
      {"pipeline --n 0", "--n takes 1 to"},
      {"pipeline --n 1e19", "--n takes 1 to"},
      {"burn --duration 0", "--duration takes"},
      {"burn --memory 150%", "--memory takes 0.001 to 100%"},
      {"burn --n 1e9", "--n takes matrices"},
      {"burn --report -1", "--report takes a duration"},
      {"check --only burn", "leave nothing to run"},
      {"explain nonsense", "Unknown finding code"},
      {"gem", "Unknown command 'gem'"}};
  for (const auto& [line, message] : cases) {
    EXPECT_THAT([line = line] { parsed(line); },
                ::testing::ThrowsMessage<PlanError>(HasSubstr(message)))
        << line;
  }
}

TEST(Arguments, TheSpellingsOfTheUsualScriptsWork) {
  const Plan pipeline = parsed("pipeline --N 1e6 --num_trails 3").plan;
  EXPECT_EQ(std::get<PipelineTask>(pipeline.tasks[0]).n, 1'000'000U);
  EXPECT_EQ(pipeline.iterations, 3U);
  const cli::Invocation all = parsed("--all");
  ASSERT_EQ(all.plan.tasks.size(), 3U);
  EXPECT_EQ(std::get<MemoryTask>(all.plan.tasks[0]).bytes, memory_standard());
  EXPECT_EQ(std::get<GemmTask>(all.plan.tasks[2]).dtypes, std::vector{Dtype::kFp16});
  EXPECT_EQ(all.out_dir, "benchmark/results");
  EXPECT_TRUE(parsed("--device-info --out-dir x").plan.tasks.empty());
}

TEST(Arguments, NamingALibraryMeasuresIt) {
  EXPECT_EQ(parsed("gemm --blas x.so").plan.engine, "blas");
  EXPECT_EQ(parsed("gemm --blas x.so --engine ALL").plan.engine, "all");
  EXPECT_EQ(parsed("gemm").plan.engine, "auto");
}

}  // namespace
}  // namespace assay
