#pragma once

#include <assay/plan.hpp>
#include <vector>

namespace assay {

constexpr std::uint64_t kKiB = std::uint64_t{1} << 10;
constexpr std::uint64_t kMiB = std::uint64_t{1} << 20;
constexpr std::uint64_t kGiB = std::uint64_t{1} << 30;

constexpr Shape cube(std::uint64_t n) { return {n, n, n}; }
constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return multiple <= 1 ? value : (value + multiple - 1) / multiple * multiple;
}

std::vector<Shape> gemm_sweep();
std::vector<Shape> gemm_standard();
std::vector<std::uint64_t> memory_sweep();
std::vector<std::uint64_t> memory_standard();
/// Powers of two from well inside any first-level cache to well past the last.
std::vector<std::uint64_t> cache_sweep(std::uint64_t last_cache_bytes);

}  // namespace assay
