// The keys of one object in a model's config.json. Each error is a PlanError that names its key.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reading/decode.hpp"

namespace assay {

class ConfigKeys {
 public:
  /// `prefix` is the object's path, such as "text_config.".
  ConfigKeys(simdjson::dom::object members, std::string prefix)
      : members_(members), prefix_(std::move(prefix)) {}

  /// These are empty where the key is missing or null.
  [[nodiscard]] std::optional<ConfigKeys> object(std::string_view key) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view key) const;
  [[nodiscard]] std::optional<bool> flag(std::string_view key) const;
  [[nodiscard]] std::optional<std::uint64_t> number(std::string_view key, std::uint64_t least,
                                                    std::uint64_t most) const;
  [[nodiscard]] std::optional<std::vector<std::string>> texts(std::string_view key) const;
  [[nodiscard]] std::vector<std::uint64_t> numbers(std::string_view key) const;

  /// A size that must be there.
  [[nodiscard]] std::uint64_t size(std::string_view key, std::uint64_t most) const;
  /// A size for which the family has a default, or 0 for none. Empty if the key is null, or is
  /// missing and has no default.
  std::optional<std::uint64_t> size_or(std::string_view key, std::uint64_t most,
                                       std::uint64_t usual);
  /// The defaults that `size_or` took, as "head_dim = 256".
  [[nodiscard]] const std::vector<std::string>& defaults_taken() const { return defaults_; }

  /// Whether the key is there, and not null.
  [[nodiscard]] bool has(std::string_view key) const { return value_of(key).has_value(); }
  [[nodiscard]] std::string path_of(std::string_view key) const;
  [[noreturn]] void refuse(std::string_view key, const std::string& why) const;

 private:
  [[nodiscard]] std::optional<Element> find(std::string_view key) const;
  [[nodiscard]] std::optional<Element> value_of(std::string_view key) const;
  template <class T, class Convert>
  std::optional<T> converted(std::string_view key, const Convert& convert) const;

  simdjson::dom::object members_;
  std::string prefix_;
  std::vector<std::string> defaults_;
};

}  // namespace assay
