// The choice among the ways to do a pass.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernels.hpp"

namespace assay::cpu::stream {

/// The styles that differ from each other in work that reads, writes or does both.
std::vector<Style> styles_for(bool reads, bool writes);

/// What follows the path in a kernel's name, such as ", non-temporal".
std::string suffix_of(Style style);

/// Races `styles`, of which there is at least one. `trial` gives a style's rate in one short run.
Style fastest_style(const std::vector<Style>& styles, const std::function<double(Style)>& trial);

}  // namespace assay::cpu::stream
