#include "fleet/peer_key.hpp"

#include <algorithm>

#include "model/check.hpp"
#include "model/result.hpp"

namespace assay {

std::string peer_key(const Result& result, bool settings) {
  constexpr std::size_t kWidth = 20;
  std::string key = result.check;
  key.reserve(2 * kWidth * result.params.size());
  for (const auto& [name, value] : result.params) {
    const Role role = role_of(result, name);
    if (role == Role::kIgnored || (role == Role::kSetting && !settings)) continue;
    key.append(1, kKeySeparator).append(name).append(1, '=');
    if (const auto* word = std::get_if<std::string>(&value)) {
      key += *word;
      continue;
    }
    // Padded, so that keys sort by size.
    const auto* whole = std::get_if<std::uint64_t>(&value);
    const std::string text =
        whole != nullptr ? std::to_string(*whole) : text_in(result.params, name);
    key.append(kWidth - std::min(kWidth, text.size()), ' ').append(text);
  }
  return key;
}

std::string library_kernel(const Result& result) {
  const bool by_library = result.device == "cpu" && result.engine != "native" &&
                          !has_metric(result, Metric::kTrialRate, result.engine);
  return by_library ? result.kernel.value_or("") : "";
}

Verdict raise_verdict(Verdict verdict, Severity severity) {
  if (severity_rank(severity) <= severity_rank(verdict)) return verdict;
  return severity == Severity::kFail   ? Verdict::kFail
         : severity == Severity::kWarn ? Verdict::kWarn
                                       : Verdict::kError;
}

Verdict update_verdict(Verdict verdict, std::vector<Finding>& findings) {
  std::stable_sort(findings.begin(), findings.end(), [&](const Finding& a, const Finding& b) {
    return severity_rank(a.severity) > severity_rank(b.severity);
  });
  return findings.empty() ? verdict : raise_verdict(verdict, findings[0].severity);
}

}  // namespace assay
