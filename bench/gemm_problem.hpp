// What the races of GEMM multiply.
#pragma once

#include <assay/sdk/dtype.hpp>
#include <assay/sdk/host_data.hpp>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "cpu/pages.hpp"
#include "cpu/team.hpp"

namespace assay::bench {

inline assay_dtype type_named(const std::string& name) {
  for (int dtype = 0; dtype < ASSAY_DTYPE_COUNT; ++dtype) {
    if (name == sdk::kDtypes[dtype].name) return static_cast<assay_dtype>(dtype);
  }
  throw std::runtime_error("there is no type " + name);
}

/// A product, with random numbers in its operands.
class Problem {
 public:
  Problem(const cpu::Team& team, const assay_work& work) : work_(work) {
    const sdk::DtypeTraits& type = sdk::traits_of(work.dtype);
    add(team, work.m, work.k, type.input, false);
    add(team, work.k, work.n, type.input, work.transposed_b != 0);
    add(team, work.m, work.n, type.output, false);
  }

  [[nodiscard]] const assay_work& work() const { return work_; }
  [[nodiscard]] const assay_matrix* operands() const { return operands_.data(); }
  [[nodiscard]] void* data(int operand) const { return operands_[operand].buffer; }

  /// Whether the last element of C is near its true value. `assay gemm` checks all of them.
  [[nodiscard]] bool is_right(const assay_matrix& c) const {
    const auto at = [](const assay_matrix& matrix, std::uint64_t row, std::uint64_t col) {
      return sdk::decode(matrix.format, sdk::load(matrix, row, col));
    };
    const std::uint64_t parts = sdk::parts_of(work_.dtype);
    const std::uint64_t col = (work_.n - 1) * parts;
    double sum = 0;
    for (std::uint64_t k = 0; k < work_.k * parts; ++k) {
      sum += (k % parts == 0 ? 1 : -1) * at(operands_[0], work_.m - 1, k) *
             at(operands_[1], k / parts, col + k % parts);
    }
    return std::abs(at(c, work_.m - 1, col) - sum) <= 0.01 * (1 + std::abs(sum));
  }

 private:
  void add(const cpu::Team& team, std::uint64_t rows, std::uint64_t cols, assay_format format,
           bool turned) {
    cols *= sdk::parts_of(work_.dtype);
    pages_.emplace_back(rows * cols * sdk::size_of(format), pages_.size(), team);
    assay_matrix matrix{pages_.back().data(), 0, rows, cols, cols, 1, format};
    sdk::generate_on_host(matrix, {ASSAY_PATTERN_UNIFORM, 0, pages_.size()}, team.parallel_for());
    if (turned) matrix.row_stride = 1, matrix.col_stride = rows;
    operands_.push_back(matrix);
  }

  assay_work work_;
  std::vector<cpu::Pages> pages_;
  std::vector<assay_matrix> operands_;
};

}  // namespace assay::bench
