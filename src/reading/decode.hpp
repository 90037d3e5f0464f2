// Fills a structure from JSON, by its list of fields (see report/fields.hpp). Unknown keys are
// skipped, and a missing one keeps its default.
#pragma once

#include <simdjson.h>

#include <limits>
#include <stdexcept>

#include "report/fields.hpp"

namespace assay {

using JsonParser = simdjson::dom::parser;
/// Valid until its parser is destroyed or parses another text.
using Element = simdjson::dom::element;

/// Limits the keys of a map, because writing them back in order takes quadratic time.
inline constexpr std::size_t kMaxKeys = 10'000;

/// A value that its field cannot hold.
struct FieldError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
  std::string path;  // such as ".results[2].rate"
};

[[noreturn]] void throw_wrong_value(Element json, const char* wanted);

std::size_t length_of(simdjson::dom::array items);

/// Empty if `json` is not an object, or if the key is missing or null.
std::optional<Element> member_of(Element json, std::string_view key);

/// The memory that lists may still take. In the text, an item of any size can be just `{}`.
struct ListBudget {
  std::size_t bytes = SIZE_MAX;
};

/// Throws FieldError for a value of the wrong kind, and for a list that is over the budget.
template <class T>
void decode(Element json, T& value, ListBudget& budget);

template <class T>
T value_as(Element json, const char* wanted) {
  T value{};
  if (json.get(value) != simdjson::SUCCESS) throw_wrong_value(json, wanted);
  return value;
}

class FieldReader {
 public:
  FieldReader(Element json, ListBudget& budget)
      : FieldReader(value_as<simdjson::dom::object>(json, "an object"), budget) {}

  template <class T>
  void operator()(const char* key, T& value) {
    const auto found = take(key);
    if (!found) return;
    try {
      if constexpr (kIs<T, std::optional>) {
        decode(*found, value.emplace(), budget_);
      } else {
        decode(*found, value, budget_);
      }
    } catch (FieldError& error) {
      error.path.insert(0, key).insert(0, ".");
      throw;
    }
  }
  template <class T>
  void if_any(const char* key, T& value) {
    (*this)(key, value);
  }

 private:
  FieldReader(simdjson::dom::object members, ListBudget& budget)
      : next_(members.begin()), end_(members.end()), budget_(budget) {}

  /// Like `member_of`, but each key is read once. It is fastest when keys are read in file order.
  std::optional<Element> take(std::string_view key);

  simdjson::dom::object::iterator next_, end_;
  ListBudget& budget_;
};

template <std::size_t Index = 0, class Variant>
void decode_alternative(std::size_t index, Element json, Variant& value, ListBudget& budget) {
  if constexpr (Index == std::variant_size_v<Variant>) {
    throw std::invalid_argument("unknown message type");
  } else if (index == Index) {
    decode(json, value.template emplace<Index>(), budget);
  } else {
    decode_alternative<Index + 1>(index, json, value, budget);
  }
}

/// Other programs write 2048 as 2048.0.
template <class T>
T whole_number(Element json) {
  constexpr const char* kWanted = "a whole number in range";
  if (std::uint64_t whole = 0; json.get(whole) == simdjson::SUCCESS && std::in_range<T>(whole))
    return static_cast<T>(whole);
  const auto real = value_as<double>(json, kWanted);
  const bool fits = real >= static_cast<double>(std::numeric_limits<T>::min()) &&
                    real < static_cast<double>(std::numeric_limits<T>::max());
  if (!fits || real != std::floor(real)) throw_wrong_value(json, kWanted);
  return static_cast<T>(real);
}

template <class T>
void decode_list(Element json, std::vector<T>& list, ListBudget& budget) {
  const auto items = value_as<simdjson::dom::array>(json, "a list");
  const std::size_t count = length_of(items);
  if (count > budget.bytes / sizeof(T))
    throw FieldError("has " + std::to_string(count) + " entries that are empty, or nearly so");
  budget.bytes -= count * sizeof(T);
  list.clear();
  list.reserve(count);
  try {
    for (const Element each : items) decode(each, list.emplace_back(), budget);
  } catch (FieldError& error) {
    error.path.insert(0, "[" + std::to_string(list.size() - 1) + "]");
    throw;
  }
}

/// A later release may add other types of value to these maps, so such entries are skipped.
template <class T>
void decode_map(Element json, std::map<std::string, T>& map, ListBudget& budget) {
  const auto members = value_as<simdjson::dom::object>(json, "an object");
  if (members.size() > kMaxKeys)
    throw FieldError("has more keys than the limit of " + std::to_string(kMaxKeys));
  for (const auto [key, each] : members) {
    constexpr bool kText = std::is_same_v<T, std::string>;
    if ((kText || std::is_same_v<T, Value>)&&!each.is_number() && !each.is_string()) continue;
    // Keys are written in order.
    T& value = map.try_emplace(map.end(), std::string(key))->second;
    if constexpr (kText) {
      value = each.is_string() ? std::string(std::string_view(each)) : simdjson::minify(each);
    } else {
      decode(each, value, budget);
    }
  }
}

template <class T>
void decode(Element json, T& value, ListBudget& budget) {
  if constexpr (std::is_enum_v<T>) {
    const auto found = named<T>(value_as<std::string_view>(json, "a known name"));
    if (!found) throw_wrong_value(json, "a known name");
    value = *found;
  } else if constexpr (kIs<T, Open>) {
    const auto name = value_as<std::string_view>(json, "a name");
    const auto found = named<decltype(value.value)>(name);
    value = found ? T(*found) : T(std::string(name));
  } else if constexpr (std::is_same_v<T, bool>) {
    value = value_as<bool>(json, "true or false");
  } else if constexpr (std::is_integral_v<T>) {
    value = whole_number<T>(json);
  } else if constexpr (std::is_floating_point_v<T>) {
    value = value_as<double>(json, "a number");
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = value_as<std::string_view>(json, "text");
  } else if constexpr (std::is_same_v<T, Value>) {
    decode_alternative(json.is_uint64() ? 0 : json.is_number() ? 1 : 2, json, value, budget);
  } else if constexpr (kIs<T, std::variant>) {
    decode_alternative(whole_number<std::size_t>(json.at(0)), json.at(1), value, budget);
  } else if constexpr (kIs<T, std::vector>) {
    decode_list(json, value, budget);
  } else if constexpr (kIs<T, std::map>) {
    decode_map(json, value, budget);
  } else {
    FieldReader reader(json, budget);
    fields(reader, value);
  }
}

/// Parses JSON that assay itself wrote. Throws a std::exception if it is not valid.
template <class T>
T decoded(const std::string& text) {
  JsonParser parser;
  T value;
  ListBudget unlimited;
  decode(parser.parse(text), value, unlimited);
  return value;
}

}  // namespace assay
