// The options of `assay report` that write an --expect file.
#include <memory>

#include "cli/options.hpp"
#include "expect/writing.hpp"
#include "model/parse.hpp"

namespace assay::cli {

Command with_expect_output(Command command, Invocation& invocation) {
  auto path = std::make_shared<std::string>();
  auto margin = std::make_shared<std::optional<double>>();
  command.examples += "\nassay report node7.json --write-expect node.toml --margin 10";
  append(command.options,
         {{"--write-expect", "FILE",
           "Write this good host's rates and counts as a file for --expect (- for standard output)",
           [path](Text text) {
             if (text.empty()) throw_bad_value(text, "a path");
             *path = text;
           }},
          {"--margin", "PERCENT", "How far under its rates those minimums lie (default: 25)",
           [margin](Text text) {
             *margin = parse_number(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)));
             if (*margin >= 100) throw_bad_value(text, "a percentage under 100");
           }}});
  command.finish = [path, margin, &invocation, finish = command.finish] {
    finish();
    if (path->empty() && *margin) throw PlanError("--margin needs --write-expect FILE");
    if (path->empty()) return;
    const double share = *margin ? **margin / 100 : kDefaultMargin;
    const auto writer = [share](const Report& report) { return expect_file_from(report, share); };
    // It is first, so that no file is written if it refuses the report.
    invocation.destinations.insert(invocation.destinations.begin(),
                                   {writer, "--write-expect", *path});
  };
  return command;
}

}  // namespace assay::cli
