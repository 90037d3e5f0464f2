// What kind of machine this is, from its own files. No service is asked.
#pragma once

#include <assay/report.hpp>
#include <string>

#include "host/files.hpp"

namespace assay {

/// The name that a hypervisor gives in CPUID, such as "KVMKVMKVM". It means nothing without one.
std::string hypervisor_signature();

/// Fills in the CPU's generation, the hypervisor, the product and the instance type. It also
/// gives some CPUs a base clock, which `describe_clock` may correct.
void describe_platform(Host& host, const Path& root, const std::string& signature);

}  // namespace assay
