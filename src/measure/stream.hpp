#pragma once

#include <deque>

#include "measure/footprint.hpp"
#include "measure/sampling.hpp"
#include "verify/seeded.hpp"

namespace assay {

/// Vectors that were found to fit before any was allocated.
class Vectors {
 public:
  Vectors(CheckContext& context, const assay_work& work, const std::vector<OperandSpec>& specs);

  assay_matrix operator[](std::size_t index) const { return operands_[index].matrix(); }
  [[nodiscard]] Matrices first(std::size_t count) const;

  void load(std::size_t index, assay_pattern_kind kind, Stream stream, std::uint64_t parameter = 0);

  // These throw WrongResult. If two ranges of the vectors share their cells, it names both.
  /// Checks all guard bands, and samples of the loaded vectors.
  void require_untouched() const;
  /// Compares all of a vector with the seed of the one that was loaded at `source`.
  void require_copy_of(std::size_t source, std::size_t index, const std::string& what) const;
  /// Compares all of every loaded vector with its seed.
  void require_inputs() const;
  assay_outcome require(const assay_audit& audit, const std::string& what) const;

 private:
  void with_alias_search(const std::function<void()>& check) const;

  CheckContext& context_;
  std::deque<Operand> operands_;
  std::map<std::size_t, Seeded> loaded_;
};

assay_work stream_work(const CheckContext& context, assay_op op, std::uint64_t n);

/// A rough estimate for the progress display.
double expected_stream_seconds(const CheckContext& context, double bytes);

}  // namespace assay
