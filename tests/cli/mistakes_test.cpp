// What a typing mistake is answered with.
#include "common.hpp"

namespace assay::testing {
namespace {

TEST(Mistakes, TheNearestNameIsSuggested) {
  for (const auto& [arguments, answer] : std::vector<std::pair<std::string, std::string>>{
           {"gemmm", "Unknown command 'gemmm'. Did you mean 'gemm'?"},
           {"BURN", "Did you mean 'burn'?"},
           {"comp", "Did you mean 'compare'?"},
           {"frobnicate", "Unknown command 'frobnicate'. The commands are check, info, health"},
           {"gemm --dtpye fp32", "Unknown option '--dtpye'. Did you mean '--dtype'?"},
           {"gemm --size=8", "Unknown option '--size'. Did you mean '--sizes'?"},
           {"gemm --frobnicate", "Unknown option '--frobnicate'. See `assay gemm --help`."},
           {"gemm --duration 5",
            "no option '--duration'. It is an option of `assay memtest`, `assay burn`."},
           {"--dtype fp32", "It is an option of `assay gemm`, `assay burn`"},
           {"fleet . --tolerance 5", "It is an option of `assay compare`."},
           {"--quiet gemm", "Unexpected argument 'gemm'. Put the command before its options."},
           {"explain cpu-busy", "Unknown finding code 'cpu-busy'. Did you mean 'cpus-busy'?"},
           {"explain x", "`assay explain` lists the codes."}}) {
    const Finished run = shell("assay " + arguments);
    EXPECT_EQ(run.code, 2) << arguments;
    EXPECT_THAT(run.err, HasSubstr(answer));
  }
}

}  // namespace
}  // namespace assay::testing
