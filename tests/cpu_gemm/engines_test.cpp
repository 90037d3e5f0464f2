// The engines as the device sees them, with the real libraries and with test doubles.
#include "cpu/gemm/engines.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <map>

#include "cpu/thread_layout.hpp"
#include "reference.hpp"

// LeakSanitizer misreads the thread-local storage of libraries loaded at run time, and can crash.
extern "C" __attribute__((visibility("default"))) const char* __asan_default_options() {
  return "intercept_tls_get_addr=0";
}

namespace assay::cpu {
namespace {

using std::uint64_t;
using testing::HasSubstr;
using testing::Not;

struct Discovered {
  std::string engines;
  std::map<std::string, std::string> libraries, absent;
};

Discovered find_with(const char* blas) {
  Discovered found;
  assay_inventory inventory{&found};
  inventory.library = [](void* context, const char* name, const char* version) {
    static_cast<Discovered*>(context)->libraries[name] = version;
  };
  inventory.absent = [](void* context, const char* name, const char* reason) {
    static_cast<Discovered*>(context)->absent[name] = reason;
  };
  found.engines = find_gemm_engines({1, nullptr, blas}, inventory);
  return found;
}

assay_work product(const char* engine, assay_dtype dtype, uint64_t m = 67, uint64_t n = 131,
                   uint64_t k = 523) {
  return {ASSAY_OP_GEMM, dtype, engine, m, n, k};
}

class Engines : public testing::Test {
 protected:
  Engines() { team_.set_pinning(Pinning::kLibrary); }
  ~Engines() override { unsetenv("ASSAY_ONEDNN"); }

  /// Returns the kernel's name.
  std::string expect_exact(const assay_work& work) {
    const test::Operands first(work, 1);
    const test::Operands second(work, 2);
    const std::unique_ptr<sdk::Job> job = prepare_gemm(context_, work, first.matrices());
    job->run(second.matrices(), 2, 0);
    EXPECT_EQ(test::first_mismatch(work, second.matrices()), "") << "type " << work.dtype;
    return job->kernel();
  }

  /// Empty for work that is accepted.
  std::string refusal(const assay_work& work, assay_status status = ASSAY_UNSUPPORTED) {
    try {
      gemm_layout(context_, work);
      return "";
    } catch (const sdk::Failure& failure) {
      EXPECT_EQ(failure.status(), status) << failure.what();
      return failure.what();
    }
  }

  Team team_{place_threads(Topology(), {}, 2, 0)};
  GemmContext context_{&team_, usable_isas(nullptr), ""};
};

TEST_F(Engines, NativeServesEveryTypeButTf32AndFp8) {
  for (int type = ASSAY_FP64; type < ASSAY_DTYPE_COUNT; ++type) {
    const assay_work work = product("native", static_cast<assay_dtype>(type));
    if (type == ASSAY_TF32 || type == ASSAY_FP8) {
      EXPECT_THAT(refusal(work), HasSubstr(type == ASSAY_TF32 ? "no tf32" : "no fp8"));
    } else {
      expect_exact(work);
    }
  }
}

TEST_F(Engines, EachHonoursABatchAndTransposedOperands) {
  for (const char* engine : {"native", "blas", "onednn"}) {
    for (int form = 0; form < 8; ++form) {
      SCOPED_TRACE(std::string(engine) + ", form " + std::to_string(form));
      expect_exact(test::in_form(product(engine, ASSAY_FP32, 19, 35, 41), (form & 1) != 0,
                                 (form & 2) != 0, form < 4 ? 1 : 3));
    }
    EXPECT_THAT(refusal(test::in_form(product(engine, ASSAY_C64), false, true, 1)),
                HasSubstr("complex"));
  }
}

TEST_F(Engines, NativeKeepsToTheForcedPathAndMeasuresItsCeiling) {
  context_.isas = usable_isas("baseline");
  const assay_work work = product("native", ASSAY_C64);
  EXPECT_EQ(expect_exact(work), "baseline 6x4");
  const assay_ceiling ceiling =
      prepare_gemm(context_, work, test::Operands(work, 0).matrices())->ceiling(0);
  EXPECT_EQ(ceiling.source, ASSAY_CEILING_MEASURED);
  EXPECT_GT(ceiling.value, 0);
}

TEST_F(Engines, OnlyRepeatableWorkNamesItsCpu) {
  assay_work work = product("native", ASSAY_FP32);
  const test::Operands operands(work, 0);
  EXPECT_EQ(prepare_gemm(context_, work, operands.matrices())->locate(0, 0), -1);
  work.repeatable = 1;
  const std::unique_ptr<sdk::Job> job = prepare_gemm(context_, work, operands.matrices());
  for (const uint64_t turn : {0, 1}) {
    job->run(operands.matrices(), 1, turn);
    EXPECT_EQ(job->locate(0, 0), team_.layout().slots[turn].cpu);
  }
  for (const char* engine : {"blas", "onednn"}) {
    work.engine = engine;
    EXPECT_THAT(refusal(work), HasSubstr("core to core"));
  }
}

TEST_F(Engines, ImpossibleWorkIsRefused) {
  constexpr uint64_t kHuge = uint64_t{1} << 32;
  EXPECT_THAT(refusal(product("turbo", ASSAY_FP32)), HasSubstr("no engine called turbo"));
  EXPECT_THAT(refusal(product("native", ASSAY_FP32, 1, 0, 1)), HasSubstr("at least 1"));
  EXPECT_THAT(refusal(product("native", ASSAY_FP32, kHuge, kHuge, 1), ASSAY_NO_MEMORY),
              HasSubstr("address space"));
  EXPECT_THAT(refusal(product("onednn", ASSAY_FP32, 46341, 46341, 1)), HasSubstr("2 GiB"));
  EXPECT_THAT(refusal(product("onednn", ASSAY_INT8, 1, 1, 16385)), HasSubstr("may round"));
  const test::Operands others(product("native", ASSAY_FP32, 2, 2, 2), 0);
  EXPECT_THROW(prepare_gemm(context_, product("native", ASSAY_FP32), others.matrices()),
               sdk::Failure);
}

TEST_F(Engines, TheSystemsBlasIsExactInItsFourTypes) {
  ASSERT_EQ(find_with(nullptr).absent["blas"], "");
  for (const assay_dtype dtype : {ASSAY_FP32, ASSAY_FP64, ASSAY_C64, ASSAY_C128}) {
    expect_exact(product("blas", dtype));
  }
  EXPECT_THAT(refusal(product("blas", ASSAY_FP16)), HasSubstr("only fp32"));
}

TEST_F(Engines, ABlasOfEitherIntegerWidthWorksAndGetsTheTeamsSize) {
  for (const char* path : {ASSAY_BLAS_32, ASSAY_BLAS_64, ASSAY_BLAS_64_MARKED}) {
    EXPECT_EQ(find_with(path).libraries["OpenBLAS"], "9.8.7");
    context_.blas = path;
    expect_exact(product("blas", ASSAY_FP32, 5, 7, 11));
    EXPECT_EQ(expect_exact(product("blas", ASSAY_FP32, 1, 1, 1)), "OpenBLAS Double2");
    EXPECT_THAT(refusal(product("blas", ASSAY_FP64)), HasSubstr("lacks cblas_dgemm"));
    EXPECT_THAT(refusal(product("blas", ASSAY_FP32, 1, 1, uint64_t{1} << 31)), HasSubstr("2^31"));
  }
}

TEST_F(Engines, AnUnusableBlasIsReportedWithTheReason) {
  for (const auto& [path, reason] : {std::pair{ASSAY_NO_BLAS, "lacks cblas_sgemm"},
                                     {__FILE__, "--blas takes"},
                                     {"/nowhere/libblas.so", "/nowhere/libblas.so"}}) {
    Discovered found = find_with(path);
    EXPECT_THAT(found.engines, testing::StartsWith("native"));
    EXPECT_THAT(found.engines, Not(HasSubstr("blas")));
    EXPECT_THAT(found.absent["blas"], HasSubstr(reason));
  }
}

TEST_F(Engines, OnednnIsExactInEveryTypeThatItAccepts) {
  ASSERT_EQ(find_with(nullptr).absent["onednn"], "");
  for (const sdk::DtypeTraits& type : sdk::kDtypes) {
    const assay_work work = product("onednn", type.dtype);
    const std::string reason = refusal(work);
    if (type.dtype == ASSAY_FP32 || reason.empty()) {
      EXPECT_THAT(expect_exact(work), testing::StartsWith("oneDNN "));
    } else if (type.dtype == ASSAY_FP16 || type.dtype == ASSAY_BF16 || type.dtype == ASSAY_INT8) {
      EXPECT_THAT(reason, HasSubstr("CPU")) << "only missing hardware is a reason to decline";
    }
  }
  EXPECT_THAT(refusal(product("onednn", ASSAY_FP64)), HasSubstr("only fp32"));
}

TEST_F(Engines, AnUnusableOnednnIsReportedWithTheReason) {
  for (const auto& [path, reason] : {std::pair{ASSAY_BLAS_32, "lacks dnnl_version"},
                                     {ASSAY_NO_BLAS, "is oneDNN 1,"},
                                     {"/nowhere/libdnnl.so", "ASSAY_ONEDNN takes"}}) {
    setenv("ASSAY_ONEDNN", path, 1);
    EXPECT_THAT(find_with(nullptr).absent["onednn"], HasSubstr(reason));
  }
}

}  // namespace
}  // namespace assay::cpu
