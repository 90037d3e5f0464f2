#include "model/check.hpp"

#include <algorithm>

#include "model/result.hpp"

namespace assay {

const Check* check_named(std::string_view name) {
  for (const Check& check : all_checks()) {
    if (check.name == name) return &check;
  }
  return nullptr;
}

const Check* check_of(const Task& task) {
  if (const auto* named = std::get_if<NamedTask>(&task)) return check_named(named->check);
  for (const Check& check : all_checks()) {
    if (check.owns != nullptr && check.owns(task)) return &check;
  }
  return nullptr;
}

const Check& check_of(const Result& result) {
  static const Check unknown{};
  const Check* known = check_named(result.check);
  return known != nullptr ? *known : unknown;
}

bool has_job(const Plan& plan, JobKind job) {
  return std::any_of(plan.tasks.begin(), plan.tasks.end(), [&](const Task& task) {
    const Check* check = check_of(task);
    return check != nullptr && check->job == job;
  });
}

bool is_about_link(const Result& result) {
  return result.part ? result.part->kind == PartKind::kLink
                     : check_of(result).job == JobKind::kLinks;
}

std::string note_of(const Result& result) {
  const auto own = check_of(result).note;
  return own != nullptr ? own(result) : "";
}

bool is_sustained(const Result& result) { return check_of(result).job == JobKind::kSustained; }

Role role_of(const Result& result, std::string_view key) {
  // Every check gets these from the options that all commands share.
  if (key == "threads" || key == "isa" || key == "blas") return Role::kSetting;
  if (key == "max_celsius") return Role::kIgnored;
  for (const Parameter& parameter : check_of(result).parameters) {
    if (parameter.key != key) continue;
    if (parameter.role != Role::kShape) return parameter.role;
    return has_metric(result, Metric::kShapesTried) ? Role::kIgnored : Role::kWork;
  }
  return Role::kWork;
}

RateSource rate_source_of(const Result& result) {
  const auto own = check_of(result).rate_source;
  return own != nullptr ? own(result) : RateSource::kDevice;
}

std::string title_of(const Result& result) {
  if (const auto own = check_of(result).title) return own(result);
  std::vector<std::string> words{result.check};
  for (const auto& [key, value] : result.params) {
    if (key != "bytes" && role_of(result, key) == Role::kWork)
      words.push_back(text_in(result.params, key));
  }
  words.push_back(size_text(result));
  return title_from(words);
}

}  // namespace assay
