// toml++ recurses once for each part of a dotted key, with no limit. So depth is checked first.
#pragma once

#include <optional>
#include <string_view>

namespace assay {

inline constexpr int kMaxTomlNesting = 16;

/// The first line at which a key has more parts, or a value more open brackets, than the limit.
std::optional<std::size_t> line_nested_too_deeply(std::string_view toml);

}  // namespace assay
