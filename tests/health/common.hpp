// All logs, files and values in this suite are made up, in the forms that real machines use.
#pragma once

#include <gmock/gmock.h>

#include "core/text.hpp"
#include "model/names.hpp"
#include "support/process.hpp"

namespace assay::testing {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

/// Such as "fail xid, info not-read"; empty if there are no findings.
inline std::string outcome(const Report& report) {
  return join(texts_of(report.findings, [](const Finding& each) {
    return name_of(each.severity) + " " + each.code;
  }));
}

/// The start of a command that sees the GPUs of tests/doubles/nvml.cpp.
inline std::string with_nvml(const std::string& settings) {
  std::string command = "LD_LIBRARY_PATH=$TESTING/nvml";
  for (const std::string& each : split(settings, ' ')) command += " NVML_" + each;
  return command + " assay ";
}

/// Runs `assay health OPTION FILE MORE` on a file with this text.
inline std::string on_file(const Scratch& folder, const std::string& option,
                           const std::string& text) {
  return "assay health " + option + " " + shell_word(folder.write("saved.txt", text));
}

}  // namespace assay::testing
