// OpenBLAS's fp32 product, with the trouble that TROUBLE names.
#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

bool has_trouble(std::string_view name) {
  const char* trouble = std::getenv("TROUBLE");
  return trouble != nullptr && name == trouble;
}

void exit_for_lack_of_files() {
  std::fputs("FATAL ERROR: Cannot load libkernels.so\n", stderr);
  std::exit(2);
}

}  // namespace

extern "C" {

const char* openblas_get_config() {
  if (has_trouble("exit-at-start")) exit_for_lack_of_files();
  return "OpenBLAS 0.0.1 DYNAMIC_ARCH MAX_THREADS=1";
}

void cblas_sgemm(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                 const float* a, int lda, const float* b, int ldb, float beta, float* c, int ldc) {
  static int calls = 0;
  if (has_trouble("illegal-instruction")) std::raise(SIGILL);
  if (has_trouble("killed")) std::raise(SIGKILL);
  if (has_trouble("exit")) exit_for_lack_of_files();
  // As many calls as autotuning makes: two trials, each an exact pass and one timed product.
  if (has_trouble("slow-start") && ++calls <= 4) usleep(250'000);
  static auto* const real = reinterpret_cast<decltype(&cblas_sgemm)>(
      dlsym(dlopen("libopenblas.so.0", RTLD_LAZY), "cblas_sgemm"));
  real(order, transpose_a, transpose_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}
}
