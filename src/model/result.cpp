#include "model/result.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "model/names.hpp"

namespace assay {
namespace {

std::string cache_phrase(const Result& result) {
  return result.level.value_or("memory") == "memory" ? "" : "in " + *result.level;
}

}  // namespace

std::optional<double> number_in(const Values& values, const std::string& key) {
  const auto found = values.find(key);
  if (found == values.end()) return std::nullopt;
  if (const auto* real = std::get_if<double>(&found->second)) return *real;
  if (const auto* whole = std::get_if<std::uint64_t>(&found->second)) {
    return static_cast<double>(*whole);
  }
  return std::nullopt;
}

std::optional<std::uint64_t> count_in(const Values& values, const std::string& key) {
  const auto number = number_in(values, key);
  if (!number || !(*number >= 0 && *number <= 0x1p53)) return std::nullopt;
  return static_cast<std::uint64_t>(*number);
}

int rank_in(const Values& values, const std::string& key) {
  const auto count = count_in(values, key);
  return count && std::in_range<int>(*count) ? static_cast<int>(*count) : -1;
}

std::string text_in(const Values& values, const std::string& key) {
  const auto found = values.find(key);
  if (found == values.end()) return {};
  return std::visit([](const auto& value) { return fmt::format("{}", value); }, found->second);
}

std::string shape_text(const Result& result) {
  std::string m = text_in(result.params, "m");
  const std::string n = text_in(result.params, "n");
  const std::string k = text_in(result.params, "k");
  return m.empty() || (m == n && n == k) ? m : fmt::format("{}x{}x{}", m, n, k);
}

std::string whole_shape_text(const Result& result) {
  return result.params.contains("part_of") ? text_in(result.params, "part_of") : shape_text(result);
}

std::string layout_text(const Result& result) {
  const std::string transposed = text_in(result.params, "transpose");
  const std::string batch = text_in(result.params, "batch");
  const auto letter = [&](char operand) { return contains(transposed, operand) ? 'T' : 'N'; };
  return title_from({shape_text(result),
                     transposed.empty() ? "" : std::string{letter('a'), letter('b')},
                     batch.empty() ? "" : "batch " + batch});
}

std::string size_text(const Result& result) {
  const auto bytes = number_in(result.params, "bytes");
  return bytes ? format_bytes(*bytes) : "";
}

std::string title_from(std::vector<std::string> words) {
  std::erase(words, "");
  return join(words, " ");
}

std::string product_title(const Result& result) {
  const std::string op = text_in(result.params, "op");
  return title_from({op == "tensordot" ? op : result.check, text_in(result.params, "dtype"),
                     layout_text(result),
                     has_metric(result, Metric::kShapesTried) ? "(best found)" : ""});
}

std::string product_kind(const Result& result) {
  // Memory limits a thin product, so its rate grows with its shortest side and not with the others.
  constexpr std::uint64_t kThinSide = 256, kThinRatio = 8;
  constexpr std::array kSideNames{"row", "column", "term"};
  const auto side = [&](const char* key) { return count_in(result.params, key).value_or(0); };
  const std::array sides{side("m"), side("n"), side("k")};
  const auto* shortest = std::ranges::min_element(sides);
  const bool thin =
      *shortest > 0 && *shortest < kThinSide && std::ranges::max(sides) >= kThinRatio * *shortest;
  const std::string op = text_in(result.params, "op");
  return title_from({op == "tensordot" ? op : result.check, text_in(result.params, "dtype"),
                     side("batch") > 1 ? "batched" : "",
                     thin ? counted(*shortest, kSideNames[shortest - sides.data()]) : "",
                     thin ? cache_phrase(result) : ""});
}

std::string stream_kind(const Result& result, const char* key) {
  return title_from({result.check, text_in(result.params, key),
                     text_in(result.params, "host_memory"), cache_phrase(result)});
}

std::string specification_gap_text(const Result& result) {
  const std::string reason = metric_text(result, Metric::kSpecificationGap);
  return reason.empty() ? "" : "not held to a specified rate, since " + reason;
}

bool is_pinned_transfer(const Result& result) {
  return text_in(result.params, "host_memory") == "pinned";
}

std::optional<double> share_of_ceiling(const Result& result) {
  if (!result.rate || !result.ceiling || result.ceiling->value <= 0) return std::nullopt;
  return result.rate->value / result.ceiling->value;
}

std::string bound_text(const Result& result) {
  return result.ceiling && result.ceiling->bound ? name_of(*result.ceiling->bound) : "";
}

void reject(Result& result, Status status, std::optional<Cause> cause, const std::string& reason) {
  result.verified = false;
  result.seconds.reset();
  result.rate.reset();
  result.ceiling.reset();
  result.expected.reset();
  if (result.status == Status::kFail) return;  // keep the first failure
  result.status = status;
  result.cause = cause;
  result.reason = reason;
}

}  // namespace assay
