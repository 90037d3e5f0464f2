// Breaks text into lines that fit a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace assay {

inline constexpr std::size_t kLineWidth = 80;

/// As `width_of`, but colour codes take no room.
std::size_t shown_width(std::string_view text);

/// Breaks printable text at spaces, and inside a word only if that is longer than a line. There is
/// at least one line.
std::vector<std::string> wrap_words(std::string_view text, std::size_t width);

/// Breaks each line that is too long. The rest of it goes under its last column, or is indented.
std::string fold_lines(std::string_view text, std::size_t width = kLineWidth);

/// An indented shell command. It is broken with backslashes, and only between words, so that it can
/// be pasted. A longer word stays whole.
std::string command_lines(std::string_view command, std::size_t indent);

}  // namespace assay
