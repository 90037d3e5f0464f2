#include "health/scan.hpp"

#include <fmt/compile.h>

#include <cmath>

namespace assay::health {

std::optional<std::string> take_pci_address(std::string_view& text) {
  std::string_view rest = text;
  std::optional<std::uint64_t> domain = 0;
  auto bus = take_number(rest, 16);
  auto device = take(rest, ":") ? take_number(rest, 16) : std::nullopt;
  if (std::string_view more = rest; take(more, ":")) {
    if (const auto third = take_number(more, 16)) {
      domain = bus;
      bus = device;
      device = third;
      rest = more;
    }
  }
  const std::uint64_t function = take(rest, ".") ? take_number(rest).value_or(0) : 0;
  if (!domain || !bus || !device || *domain > UINT32_MAX || *bus > 0xFF || *device > 0x1F ||
      function > 7)
    return std::nullopt;
  text = rest;
  return fmt::format(FMT_COMPILE("{:04x}:{:02x}:{:02x}.{}"), *domain, *bus, *device, function);
}

std::optional<std::uint64_t> scaled_number(std::string_view text, double scale) {
  const auto whole = take_number(text);
  if (!whole || *whole > 1'000'000) return std::nullopt;
  auto value = static_cast<double>(*whole);
  if (take(text, ".")) {
    for (double place = 0.1; !text.empty() && is_digit(text[0]); place /= 10) {
      value += place * (text[0] - '0');
      text.remove_prefix(1);
    }
  }
  return static_cast<std::uint64_t>(std::llround(value * scale));
}

void remove_formatting(std::string& text) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\x1b' && text[i + 1] == '[') {
      i += 2;
      while (i < text.size() && text[i] >= ' ' && text[i] < '@') ++i;  // to its final letter
    } else if (text[i] == '\xC2' && text[i + 1] == '\xA0') {
      text[kept++] = ' ';
      ++i;
    } else if (text[i] != '\0') {
      text[kept++] = text[i];
    }
  }
  text.resize(kept);
}

}  // namespace assay::health
