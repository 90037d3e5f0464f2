#include "diagnose/replay.hpp"

#include "core/text.hpp"
#include "model/check.hpp"
#include "model/names.hpp"
#include "model/result.hpp"

namespace assay {

std::string replay_command(const Subject& subject, const Result& result) {
  const Check& check = check_of(result);
  std::string command = check.command != nullptr ? "assay " : "assay check --only ";
  command += shell_word(result.check);
  const auto add = [&](std::string_view option, const std::string& value) {
    if (!value.empty()) command.append(" ").append(option).append(" ").append(shell_word(value));
  };
  if (check.command == nullptr && check.first_level > Level::kQuick)
    add("--level", name_of(*check.first_level));
  if (!is_about_link(result)) {
    add("--device", subject.device.id);
    if (subject.device.threads) add("--threads", std::to_string(*subject.device.threads));
  }
  for (const Parameter& parameter : check.parameters) {
    const std::string key(parameter.key);
    if (parameter.option.empty() || !result.params.contains(key)) continue;
    const auto argument =
        parameter.argument != nullptr ? parameter.argument(result) : text_in(result.params, key);
    if (!parameter.option.starts_with('-')) {
      const std::string path = argument.value_or("");
      command += " " + shell_word(path.size() > 1 && path[0] == '-' ? "./" + path : path);
      continue;
    }
    if (argument && argument->empty()) command.append(" ").append(parameter.option);
    add(parameter.option, argument.value_or(""));
  }
  if (check.kind == CheckKind::kCompute || result.engine == "torch") add("--engine", result.engine);
  add("--blas", text_in(result.params, "blas"));
  add("--isa", text_in(result.params, "isa"));
  add("--seed", std::to_string(subject.report.seed));
  if (subject.report.injected) add("--inject", name_of(*subject.report.injected));
  return command;
}

}  // namespace assay
