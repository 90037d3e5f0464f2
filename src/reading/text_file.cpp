#include "reading/text_file.hpp"

#include <iconv.h>
#include <sys/stat.h>

#include <array>
#include <assay/plan.hpp>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "core/format.hpp"

namespace assay {
namespace {

/// iconv cannot detect an encoding. The text starts with a byte-order mark or an ASCII character,
/// so the positions of the zero bytes give it (RFC 4627, section 3). Null means UTF-8.
const char* wide_encoding(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.size() < 4) return bytes == "\xFF\xFE" || bytes == "\xFE\xFF" ? "UTF-16" : nullptr;
  if (bytes.starts_with("\0\0"sv)) return bytes[3] != 0 ? "UTF-32BE" : nullptr;
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == 0) return "UTF-16BE";
  if (!bytes.starts_with("\xFF\xFE") && bytes[1] != 0) return nullptr;
  return bytes.substr(2, 2) == "\0\0"sv ? "UTF-32LE" : "UTF-16LE";
}

std::string convert_to_utf8(std::string bytes, const char* encoding) {
  std::string text(bytes.size() / 2 * 3, '\0');  // two bytes of UTF-16 become at most three
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (converter == reinterpret_cast<iconv_t>(-1))
    throw PlanError(std::string("this system cannot convert ") + encoding + "; save it as UTF-8");
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  // EINVAL is half a character at the end. The parser then reports the file as cut off.
  const bool invalid = iconv(converter, &in, &in_left, &out, &out_left) != 0 && errno != EINVAL;
  iconv_close(converter);
  if (invalid) {
    throw PlanError(std::string("it is not valid ") + encoding + " at byte " +
                    std::to_string(in - bytes.data()));
  }
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

std::string as_utf8(std::string bytes) {
  if (const char* encoding = wide_encoding(bytes))
    bytes = convert_to_utf8(std::move(bytes), encoding);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

std::string file_bytes(const std::string& path, std::size_t most) {
  const auto close = [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      path == "-" ? stdin : std::fopen(path.c_str(), "rbe"), close);
  if (!file) throw PlanError(std::generic_category().message(errno));
  const auto require_within_limit = [most](std::size_t size) {
    if (size > most)
      throw PlanError("it is larger than the limit of " + format_bytes(static_cast<double>(most)));
  };
  std::string bytes;
  if (struct stat status{}; fstat(fileno(file.get()), &status) == 0 && S_ISREG(status.st_mode)) {
    require_within_limit(static_cast<std::size_t>(status.st_size));
    bytes.reserve(static_cast<std::size_t>(status.st_size));
  }
  std::array<char, 1 << 16> block;
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    require_within_limit(bytes.size() + count);
    bytes.append(block.data(), count);
  }
  if (std::ferror(file.get()) != 0) throw PlanError(std::generic_category().message(errno));
  return bytes;
}

}  // namespace assay
