// Writing one file so that its earlier contents are not lost. Each function that returns an int
// returns 0 or an errno value.
#pragma once

#include <filesystem>
#include <string_view>

namespace assay::cli {

/// Writes it all, or returns false with errno set.
bool write_all(int fd, std::string_view text);
/// For a pipe or a device.
int append_to(const std::filesystem::path& path, std::string_view text);

/// The file that a chain of symbolic links leads to, whether or not it exists.
std::filesystem::path link_target(std::filesystem::path path);

/// Whether a file of this size could replace it. Nothing is changed.
int test_replacing(const std::filesystem::path& path, std::size_t bytes);
/// Replaces it in one step, and keeps its owner and its mode. A file that cannot be renamed over,
/// such as a bind-mounted one, is overwritten once the room for the text is reserved.
int replace_file(const std::filesystem::path& path, std::string_view text);
/// EEXIST if it exists. After any other error, there is no such file.
int create_file(const std::filesystem::path& path, std::string_view text);

}  // namespace assay::cli
