// Which results are of the same test.
#pragma once

#include <assay/report.hpp>
#include <string>

namespace assay {

inline constexpr char kKeySeparator = '\x1f';

/// The check and its parameters. Without `settings`, it leaves out those that only say how the test
/// was run, such as the thread count.
std::string peer_key(const Result& result, bool settings);

/// The kernel that a CPU library chose for this machine. Empty where the choice is assay's own,
/// which follows the noise of a short trial and is no cause in the machine.
std::string library_kernel(const Result& result);

Verdict raise_verdict(Verdict verdict, Severity severity);

/// Sorts the findings worst first, and returns the verdict that includes them.
Verdict update_verdict(Verdict verdict, std::vector<Finding>& findings);

}  // namespace assay
