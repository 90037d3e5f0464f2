#include "reading/decode.hpp"

namespace assay {

void throw_wrong_value(Element json, const char* wanted) {
  constexpr std::size_t kShown = 40;
  const std::string shown = json.is_array()    ? "an array"
                            : json.is_object() ? "an object"
                                               : simdjson::minify(json).substr(0, kShown);
  throw FieldError("is " + shown + ", but must be " + wanted);
}

std::size_t length_of(simdjson::dom::array items) {
  // simdjson's own count stops at this.
  constexpr std::size_t kMostCounted = 0xFFFFFF;
  if (items.size() < kMostCounted) return items.size();
  return static_cast<std::size_t>(std::distance(items.begin(), items.end()));
}

std::optional<Element> member_of(Element json, std::string_view key) {
  Element found;
  if (json.at_key(key).get(found) != simdjson::SUCCESS || found.is_null()) return std::nullopt;
  return found;
}

std::optional<Element> FieldReader::take(std::string_view key) {
  for (auto member = next_; member != end_; ++member) {
    if (!member.key_equals(key)) continue;
    const Element found = member.value();
    if (member == next_) ++next_;
    return found.is_null() ? std::nullopt : std::optional(found);
  }
  return std::nullopt;
}

}  // namespace assay
