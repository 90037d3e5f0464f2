#include "verify/address_space.hpp"

#include <fmt/format.h>

#include "core/sizes.hpp"

namespace assay {
namespace {

/// Regions start on a multiple of 4 KiB, which suits every back end's fast loop.
constexpr std::uint64_t kOriginWords = 1024;

}  // namespace

Seeded Region::under(assay_pattern pattern) const {
  pattern.origin = origin;
  return {words, pattern};
}

assay_audit Region::audit_of(const assay_pattern& pattern) const { return under(pattern).audit(); }

std::string WordPlace::text() const {
  return fmt::format("offset {:#x} of {}", offset(), region->name);
}

void AddressSpace::add(const assay_matrix& start, std::uint64_t bytes, const std::string& name) {
  const std::uint64_t count = bytes / 4;
  if (count == 0) return;
  Region region{
      {start.buffer, start.offset, 1, count, count, 1, ASSAY_FORMAT_I32, start.place}, 0, name, 0};
  if (!regions_.empty()) {
    const Region& last = regions_.back();
    region.origin = round_up(last.origin + last.words.cols, kOriginWords);
    if (last.name == name) region.offset = last.offset + last.bytes();
  }
  regions_.push_back(region);
}

std::uint64_t AddressSpace::bytes() const {
  std::uint64_t bytes = 0;
  for (const Region& region : regions_) bytes += region.bytes();
  return bytes;
}

std::optional<WordPlace> AddressSpace::word_at(std::uint64_t position) const {
  for (const Region& region : regions_) {
    if (position >= region.origin && position - region.origin < region.words.cols)
      return WordPlace{&region, position - region.origin};
  }
  return std::nullopt;
}

void AddressSpace::write(OpenDevice& device, const assay_pattern& pattern) const {
  for (const Region& region : regions_)
    device.generate(region.words, region.under(pattern).pattern);
}

}  // namespace assay
