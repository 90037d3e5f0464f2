// Whether one run repeats another, and is at least as thorough.
#pragma once

#include <assay/report.hpp>
#include <string>

namespace assay {

struct Node;

/// What a result's parameters ask for. A number that does not apply is 0.
struct TestScope {
  std::string test;     // the same for all sizes and lengths of one test
  std::string library;  // --isa and --blas
  std::string memory;   // --memory, unless that is the size
  bool sustained = false;
  double size = 0, threads = 0, seconds = 0, passes = 0;
};

/// What a result's metrics say was done.
struct Effort {
  float seconds = 0, iterations = 0, bytes = 0;
};

TestScope scope_of(const Result& result);
Effort effort_of(const Result& result);

/// Whether `later` ran every test of `earlier`, on the same devices.
bool is_same_kind(const Node& later, const Node& earlier);

/// Whether a clean run repeats a failed one, and would have met the same fault.
bool clears(const Node& later, const Node& failed);

}  // namespace assay
