// What every format shows first: the report's subject, findings and verdict.
#pragma once

#include <assay/report.hpp>
#include <string>
#include <vector>

#include "report/table.hpp"

namespace assay {

/// Each is null if the report has none.
/// False where the machine was only described. `placement` judges threads even if it measures
/// nothing.
inline bool has_verdict(const Report& report) { return report.measuring || report.placement; }

const Fleet* fleet_of(const Report& report);
const Comparison* comparison_of(const Report& report);

/// "a, b, c and 12 more".
std::string abbreviate_list(const std::vector<std::string>& names, std::size_t most = 6);

/// The host's name, how many there are, or which two reports are compared.
std::string subject_of(const Report& report);
std::string byline_of(const Report& report);
/// The basis of the verdict, such as "5 of 5 results verified".
std::string verdict_summary(const Report& report);

/// A finding as it is shown. Identical findings of many hosts are shown once.
struct Notice {
  std::string code;
  Severity severity;
  std::string where;  // such as "n1, n2 cuda:0"; can be empty
  std::string evidence, remedy;
  std::string command;  // the end of the remedy, if that can be pasted into a shell
};

/// Its `where` is empty.
Notice notice_of(const Finding& finding);
std::vector<Notice> notices_of(const Report& report);

struct TextSpan {
  std::string_view text;
  bool is_code;
};

/// Splits a finding's text at the backticks round the commands in it.
std::vector<TextSpan> code_spans(std::string_view text);

Color color_of(Severity severity);
Color color_of(Verdict verdict);

}  // namespace assay
