#include "reading/config_keys.hpp"

#include <fmt/format.h>

#include <cmath>

namespace assay {
namespace {

template <class T>
T decoded_from(Element json) {
  T value{};
  ListBudget unlimited;
  decode(json, value, unlimited);
  return value;
}

}  // namespace

/// Of a repeated key, Python keeps the last.
std::optional<Element> ConfigKeys::find(std::string_view key) const {
  std::optional<Element> found;
  for (const auto [name, value] : members_) {
    if (name == key) found = value;
  }
  return found;
}

std::optional<Element> ConfigKeys::value_of(std::string_view key) const {
  const std::optional<Element> found = find(key);
  return found && !found->is_null() ? found : std::nullopt;
}

template <class T, class Convert>
std::optional<T> ConfigKeys::converted(std::string_view key, const Convert& convert) const {
  const std::optional<Element> found = value_of(key);
  if (!found) return std::nullopt;
  try {
    return convert(*found);
  } catch (const FieldError& error) {
    refuse(std::string(key) + error.path, error.what());
  }
}

std::optional<ConfigKeys> ConfigKeys::object(std::string_view key) const {
  return converted<ConfigKeys>(key, [&](Element json) {
    return ConfigKeys(value_as<simdjson::dom::object>(json, "an object"), path_of(key) + ".");
  });
}

std::optional<std::string> ConfigKeys::text(std::string_view key) const {
  return converted<std::string>(key, decoded_from<std::string>);
}

std::optional<bool> ConfigKeys::flag(std::string_view key) const {
  return converted<bool>(key, decoded_from<bool>);
}

std::optional<std::uint64_t> ConfigKeys::number(std::string_view key, std::uint64_t least,
                                                std::uint64_t most) const {
  return converted<std::uint64_t>(key, [&](Element json) {
    const std::string wanted = fmt::format("a whole number from {} to {}", least, most);
    const auto value = value_as<double>(json, wanted.c_str());
    if (value < static_cast<double>(least) || value > static_cast<double>(most) ||
        value != std::floor(value)) {
      throw_wrong_value(json, wanted.c_str());
    }
    return static_cast<std::uint64_t>(value);
  });
}

std::optional<std::vector<std::string>> ConfigKeys::texts(std::string_view key) const {
  using List = std::vector<std::string>;
  return converted<List>(key, decoded_from<List>);
}

std::vector<std::uint64_t> ConfigKeys::numbers(std::string_view key) const {
  using List = std::vector<std::uint64_t>;
  return converted<List>(key, decoded_from<List>).value_or(List{});
}

std::uint64_t ConfigKeys::size(std::string_view key, std::uint64_t most) const {
  if (const auto given = number(key, 1, most)) return *given;
  refuse(key, "is missing, and assay does not guess a model's sizes");
}

std::optional<std::uint64_t> ConfigKeys::size_or(std::string_view key, std::uint64_t most,
                                                 std::uint64_t usual) {
  if (find(key) || usual == 0) return number(key, 1, most);
  defaults_.push_back(fmt::format("{} = {}", path_of(key), usual));
  return usual;
}

std::string ConfigKeys::path_of(std::string_view key) const { return prefix_ + std::string(key); }

void ConfigKeys::refuse(std::string_view key, const std::string& why) const {
  throw PlanError(path_of(key) + " " + why);
}

}  // namespace assay
