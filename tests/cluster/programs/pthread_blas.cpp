// Like the OpenBLAS in NumPy's wheels, this starts its own threads when it is loaded, and they
// inherit the mask of the thread that loads it. Here they only sleep.
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

int threads = 1;

void grow_to(int count) {
  for (; threads < count; ++threads) std::thread(pause).detach();
}

[[gnu::constructor]] void start_threads() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  const char* asked = std::getenv("OPENBLAS_NUM_THREADS");
  grow_to(std::min(CPU_COUNT(&mask), asked != nullptr ? std::stoi(asked) : CPU_SETSIZE));
}

}  // namespace

extern "C" {

const char* openblas_get_config() { return "OpenBLAS 0.0 for tests"; }
int openblas_get_parallel() { return 1; }
void openblas_set_num_threads(int count) { grow_to(count); }

void cblas_sgemm(int /*order*/, int /*transpose_a*/, int /*transpose_b*/, int m, int n, int k,
                 float /*alpha*/, const float* a, int lda, const float* b, int ldb, float /*beta*/,
                 float* c, int ldc) {
  for (std::ptrdiff_t i = 0; i < m; ++i) {
    std::fill_n(c + i * ldc, n, 0.0F);
    for (std::ptrdiff_t p = 0; p < k; ++p) {
      for (std::ptrdiff_t j = 0; j < n; ++j) c[i * ldc + j] += a[i * lda + p] * b[p * ldb + j];
    }
  }
}
}
