#include "reading/json_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/text.hpp"
#include "reading/text_file.hpp"

namespace assay {
namespace {

constexpr int kMaxNesting = 64;

template <class Integer>
bool overflows(std::string_view word) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc::result_out_of_range && end == word.data() + word.size();
}

/// Python writes numbers that simdjson rejects. NaN and Infinity become null, and an integer of
/// more than 64 bits becomes a floating-point number.
std::string replace_python_numbers(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    std::size_t length = std::max<std::size_t>(text.find_first_of("\",:[]{} \t\r\n"), 1);
    if (text[0] == '"') {
      while (length < text.size() && text[length] != '"') length += text[length] == '\\' ? 2 : 1;
      ++length;
    }
    const std::string_view word = text.substr(0, length);
    result += word == "NaN" || word == "Infinity" || word == "-Infinity" ? "null" : word;
    if (word[0] == '-' ? overflows<std::int64_t>(word) : overflows<std::uint64_t>(word))
      result += ".0";
    text.remove_prefix(word.size());
  }
  return result;
}

/// simdjson does not say where an error is, so nlohmann's parser finds it. That parser is too slow
/// to read the values too: on a stored report it runs 13 times as many instructions.
std::string describe_error(std::string_view text, simdjson::error_code code) {
  if (text.find('\0') != std::string_view::npos)
    return "it is damaged: it contains zero bytes, which a crash can leave in a file";
  using Event = Json::parse_event_t;
  const auto keep_nothing = [](int depth, Event event, Json& /*value*/) {
    if (depth >= kMaxNesting && (event == Event::object_start || event == Event::array_start))
      throw PlanError(fmt::format("it is nested deeper than the limit of {}", kMaxNesting));
    return false;
  };
  try {
    std::ignore = Json::parse(text, keep_nothing);
  } catch (const Json::out_of_range&) {
    return "it contains a number that is too large";
  } catch (const Json::parse_error& error) {
    const auto line = std::ranges::count(text.substr(0, error.byte), '\n') + 1;
    if (error.byte > text.size()) return fmt::format("it is cut off at line {}", line);
    std::string_view why = error.what();
    if (why.ends_with("expected end of input"))
      why = "there is more text after the report, and a file holds only one report";
    // The message starts with the position and ends with the last token, which can be long.
    why = why.substr(0, why.find("; last read"));
    if (const std::size_t dash = why.find(" - "); dash != std::string_view::npos)
      why.remove_prefix(dash + 3);
    return fmt::format("it is not valid JSON at line {}: {}", line, why);
  }
  return fmt::format("it is not valid JSON: {}", simdjson::error_message(code));
}

}  // namespace

Element json_in(std::string text, JsonParser& parser) {
  if (text.starts_with("\x1F\x8B")) throw PlanError("it is compressed; unpack it with gunzip");
  if (trim(text).empty()) throw PlanError("it is empty");
  if (const char first = trim(text)[0]; first != '{' && first != '[')
    throw PlanError(
        "it is not a JSON report or a log of nccl-tests; `assay --json FILE` writes one");
  const std::size_t capacity = std::max(text.size(), parser.capacity());
  if (parser.allocate(capacity, kMaxNesting + 1) != simdjson::SUCCESS) throw std::bad_alloc();
  Element json;
  if (parser.parse(text).get(json) == simdjson::SUCCESS) return json;
  text = replace_python_numbers(text);
  const simdjson::error_code code = parser.parse(text).get(json);
  if (code == simdjson::MEMALLOC) throw std::bad_alloc();
  if (code != simdjson::SUCCESS) throw PlanError(describe_error(text, code));
  return json;
}

}  // namespace assay
