#pragma once

#include <assay/report.hpp>
#include <optional>
#include <string>
#include <vector>

#include "model/metrics.hpp"

namespace assay {

std::optional<double> number_in(const Values& values, const std::string& key);
/// Absent too if it is negative, or past 2^53.
std::optional<std::uint64_t> count_in(const Values& values, const std::string& key);
/// -1 if it is absent, or no rank's number.
int rank_in(const Values& values, const std::string& key);
/// Any value as text; empty if it is absent.
std::string text_in(const Values& values, const std::string& key);

/// "2048" for a cube, else "64x128x32"; empty if the result has no shape.
std::string shape_text(const Result& result);
/// The same for the product of which the result measured only a part, if it did.
std::string whole_shape_text(const Result& result);
/// The shape with the transposes in BLAS's letters and the batch, such as "1x2048x128 NT batch 32".
std::string layout_text(const Result& result);
/// "1 GiB"; empty if the result has no size in bytes.
std::string size_text(const Result& result);
std::string title_from(std::vector<std::string> words);
/// Such as "gemm fp32 2048" or "tensordot c64 512".
std::string product_title(const Result& result);
/// What was measured, such as "gemm fp32 2048" or "memory copy 1 GiB".
std::string title_of(const Result& result);
/// Such as "gemm fp32", or "gemm bf16 4 rows" for a thin product.
std::string product_kind(const Result& result);
/// Such as "memory copy", or "memory read in L2". `key` names the parameter that says what it does.
std::string stream_kind(const Result& result, const char* key);
/// Why the CPU's specification covers the result only in part; empty if there is no such gap.
std::string specification_gap_text(const Result& result);
bool is_pinned_transfer(const Result& result);
std::optional<double> share_of_ceiling(const Result& result);
/// "compute" or "memory" for a product with a ceiling, else empty.
std::string bound_text(const Result& result);

/// Orders severities or verdicts. A failure outranks a measurement error.
template <class Level>
int severity_rank(Level level) {
  return level == Level::kFail ? 4 : static_cast<int>(level);
}

/// Marks a result as invalid, and removes its rate.
void reject(Result& result, Status status, std::optional<Cause> cause, const std::string& reason);

}  // namespace assay
