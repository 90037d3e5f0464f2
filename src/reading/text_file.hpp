// Reads a text file. Errors are PlanError with the cause; the caller adds the file's name.
#pragma once

#include <string>

namespace assay {

inline constexpr std::size_t kMaxFileBytes = std::size_t{256} << 20;

/// "-" is standard input.
std::string file_bytes(const std::string& path, std::size_t most = kMaxFileBytes);
/// Accepts UTF-8, UTF-16 and UTF-32, with or without a byte-order mark.
std::string as_utf8(std::string bytes);

}  // namespace assay
