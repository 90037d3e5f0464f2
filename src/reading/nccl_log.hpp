// The text that NVIDIA's nccl-tests and AMD's rccl-tests print.
#pragma once

#include <assay/report.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace assay::nccl_log {

struct Gpu {
  std::string host, index, name;
};

/// One message size. The figures are those with separate buffers for input and output.
struct Row {
  std::uint64_t bytes = 0;
  std::string reduction;  // such as "sum"; empty if there is none
  bool has_root = false;
  double seconds = 0, rate = 0, bus_rate = 0;
  double wrong = 0;  // elements, with shared buffers too; old logs do not count them
};

/// What one program printed.
struct Test {
  std::string program;  // such as "all_reduce_perf"; only new logs name it
  std::vector<Gpu> gpus;
  std::vector<std::string> columns;
  std::vector<Row> rows;
  bool wrong = false;  // says its summary
  bool ended = false;
  std::string error;  // the first that it printed
};

/// Whether the text has the first line of a test.
bool is_log(std::string_view text);
/// Throws PlanError with the cause.
std::vector<Test> tests_in(std::string_view text);
/// The figures become unverified results. `unnamed_host` is for a log that names no host.
Report report_of(const std::vector<Test>& tests, const std::string& unnamed_host);

}  // namespace assay::nccl_log
