#include <map>
#include <set>

#include "checks/memory/memory.hpp"
#include "model/result.hpp"
#include "report/listings.hpp"

namespace assay {
namespace {

/// For an operation measured over several caches: the best in each, or for memory the largest size.
std::string plateaus(const ResultList& results, bool color) {
  std::map<std::string, std::map<std::string, const Result*>> by_op;
  for (const Result* result : results) {
    if (check_of(*result).plot != Plot::kByWorkingSet || !result->rate || !result->level ||
        result->level->starts_with("partly"))
      continue;
    const Result*& shown = by_op[text_in(result->params, "op")][*result->level];
    if (shown == nullptr || *result->level == "memory" || result->rate->value > shown->rate->value)
      shown = result;
  }
  const std::vector<std::string> levels{"L1", "L2", "L3", "memory"};
  std::vector<Row> rows{{"plateau", "L1", "L2", "L3", "memory"}};
  for (const auto& [op, by_level] : by_op) {
    if (by_level.size() < 2) continue;
    Row& row = rows.emplace_back(Row{op});
    for (const std::string& level : levels)
      row.emplace_back(by_level.contains(level) ? rate_text(*by_level.at(level)) : "");
  }
  return rows.size() == 1 ? "" : "\n" + table(rows, "lrrrr", color);
}

std::string numa_matrix(const ResultList& results, const std::string& op, bool color) {
  std::map<std::uint64_t, std::map<std::uint64_t, const Result*>> by_cpu_node;
  std::set<std::uint64_t> memory_nodes;
  for (const Result* result : results) {
    if (text_in(result->params, "op") != op) continue;
    const std::uint64_t memory = count_in(result->params, "memory_node").value_or(0);
    by_cpu_node[count_in(result->params, "cpu_node").value_or(0)][memory] = result;
    memory_nodes.insert(memory);
  }
  std::vector<Row> rows{{op + " from memory on"}};
  for (const std::uint64_t node : memory_nodes)
    rows[0].emplace_back("node " + std::to_string(node));
  for (auto& [cpus, by_memory] : by_cpu_node) {
    Row& row = rows.emplace_back(Row{"CPUs of node " + std::to_string(cpus)});
    for (const std::uint64_t node : memory_nodes) {
      const Result* result = by_memory[node];
      row.push_back(result == nullptr ? Cell("")
                    : result->rate    ? Cell(rate_text(*result))
                                      : outcome_of(*result));
    }
  }
  return rows.size() == 1 ? ""
                          : "\n" + table(rows, "l" + std::string(rows[0].size() - 1, 'r'), color);
}

}  // namespace

std::string memory_details(const ResultList& results, bool color) {
  ResultList plain;
  ResultList by_node;
  for (const Result* result : results)
    (result->params.contains("cpu_node") ? by_node : plain).push_back(result);
  return plateaus(plain, color) + numa_matrix(by_node, "read", color) +
         numa_matrix(by_node, "latency", color);
}

}  // namespace assay
