#include "reading/json_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "reading/text_file.hpp"

namespace assay {
namespace {

using namespace std::string_view_literals;

/// Python writes NaN and Infinity, which JSON lacks. Each becomes null.
std::size_t append_figure(std::string_view text, std::string& clean) {
  for (const std::string_view word : {"NaN"sv, "Infinity"sv, "-Infinity"sv}) {
    if (!text.starts_with(word)) continue;
    clean += "null";
    return word.size();
  }
  clean += text[0];
  return 1;
}

/// The index after the string that starts at `at`, or the text's end.
std::size_t after_string(std::string_view text, std::size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return std::min(at + 1, text.size());
}

/// Holds the text to the limits before the parser spends stack or time on it.
std::string screened(std::string_view text) {
  std::string clean;
  std::size_t copied = 0;
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (c == '"') {
      at = after_string(text, at);
      continue;
    }
    if (c == 'N' || c == 'I' || c == '-') {
      clean += text.substr(copied, at - copied);
      copied = at += append_figure(text.substr(at), clean);
      continue;
    }
    if (c == '{' || c == '[') {
      if (++depth > kMaxNesting)
        throw PlanError(fmt::format("it is nested deeper than the limit of {}", kMaxNesting));
    } else if ((c == '}' || c == ']') && depth > 0) {
      --depth;
    } else if (c == '\0') {  // the parser would take it for the end
      throw PlanError("it is damaged: it holds zero bytes, as a file does after a crash");
    }
    ++at;
  }
  return clean += text.substr(copied);
}

[[noreturn]] void refuse_syntax(std::string_view text, const Json::parse_error& error) {
  const std::string_view before = text.substr(0, std::min(error.byte, text.size()));
  const auto line = std::count(before.begin(), before.end(), '\n') + 1;
  if (error.byte > text.size()) throw PlanError(fmt::format("it is cut off at line {}", line));
  // The parser quotes all of its last token, which can be long.
  std::string_view why = error.what();
  why = why.substr(0, why.find("; last read"));
  if (const std::size_t dash = why.find(" - "); dash != std::string_view::npos)
    why.remove_prefix(dash + 3);
  if (std::string_view(error.what()).ends_with("expected end of input"))
    why = "more follows the report, and a file holds only one";
  throw PlanError(fmt::format("it is not valid JSON at line {}: {}", line, why));
}

/// simdjson does not say where text is broken, and takes no integer past 64 bits.
std::string mended(std::string_view broken) {
  const std::string text = screened(broken);
  try {
    return nlohmann::json::parse(text).dump();
  } catch (const Json::parse_error& error) {
    refuse_syntax(text, error);
  } catch (const Json::out_of_range&) {
    throw PlanError("it holds a number that is too large");
  }
}

}  // namespace

Element json_in(std::string bytes, JsonParser& parser) {
  if (bytes.starts_with("\x1F\x8B")) throw PlanError("it is compressed; unpack it with gunzip");
  const std::string whole = as_utf8(std::move(bytes));
  if (trim(whole).empty()) throw PlanError("it is empty");
  if (const char first = trim(whole)[0]; first != '{' && first != '[')
    throw PlanError("it is not a JSON report; `assay --json FILE` writes one");
  const std::size_t capacity = std::max(whole.size(), parser.capacity());
  if (parser.allocate(capacity, kMaxNesting + 1) != simdjson::SUCCESS) throw std::bad_alloc();
  Element json;
  return parser.parse(whole).get(json) == simdjson::SUCCESS ? json
                                                            : parser.parse(mended(whole)).value();
}

}  // namespace assay
