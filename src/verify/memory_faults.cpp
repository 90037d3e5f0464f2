#include "verify/memory_faults.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/format.hpp"
#include "core/sizes.hpp"

namespace assay {
namespace {

constexpr assay_pattern kOwnAddress{.kind = ASSAY_PATTERN_ADDRESS};

std::uint64_t read_word(OpenDevice& device, const WordPlace& word) {
  return device.read(word.region->words, 0, word.col);
}

/// Reads other memory first, where there is some, so that no cache still holds the word.
std::uint64_t read_again(OpenDevice& device, const AddressSpace& space, const WordPlace& word) {
  std::uint64_t read_bytes = 0;
  for (const Region& region : space.regions()) {
    if (&region == word.region || read_bytes >= 4 * kGiB) continue;
    device.audit({.rule = ASSAY_RULE_CHECKSUM, .subject = region.words});
    read_bytes += region.bytes();
  }
  return read_word(device, word);
}

WrongWords test_own_addresses(OpenDevice& device, const AddressSpace& space) {
  space.write(device, kOwnAddress);
  WrongWords wrong;
  for (const Region& region : space.regions())
    wrong.add(region, device.audit(region.audit_of(kOwnAddress)));
  return wrong;
}

/// A stuck bit can also turn one address into another. But only with shared cells does a random
/// word that was written to one place appear in both.
bool share_cells(OpenDevice& device, const AddressSpace& space, const WordPlace& one,
                 const WordPlace& other) {
  constexpr assay_pattern kRandom{.kind = ASSAY_PATTERN_HASH, .seed = 1};
  space.write(device, kRandom);
  const auto written = [&](const WordPlace& word) {
    return word.region->under(kRandom).bits(0, word.col);
  };
  const std::uint64_t found = read_word(device, one);
  return found == read_word(device, other) && (found == written(one) || found == written(other));
}

std::optional<std::pair<WordPlace, WordPlace>> find_alias(OpenDevice& device,
                                                          const AddressSpace& space) {
  const WrongWords wrong = test_own_addresses(device, space);
  if (wrong.count == 0) return std::nullopt;
  // An address takes two words.
  const WordPlace low{wrong.first.region, wrong.first.col / 2 * 2};
  if (low.col + 1 == low.region->words.cols) return std::nullopt;
  const std::uint64_t address =
      read_word(device, low) | read_word(device, {low.region, low.col + 1}) << 32;
  const std::uint64_t position = low.region->origin + low.col;
  const std::optional<WordPlace> other = space.word_at(address / 4);
  if (!other || address / 4 == position || !share_cells(device, space, low, *other))
    return std::nullopt;
  return position < address / 4 ? std::pair(low, *other) : std::pair(*other, low);
}

}  // namespace

void WrongWords::add(const Region& region, const assay_outcome& outcome) {
  if (outcome.wrong == 0) return;
  if (count == 0 || region.origin < first.region->origin) {
    first = {&region, outcome.first_wrong};
    actual_bits = outcome.actual_bits;
    expected_bits = outcome.expected_bits;
  }
  count += outcome.wrong;
}

WrongResult describe_wrong_words(const WrongWords& wrong, const std::string& pattern_name) {
  const WordPlace& word = wrong.first;
  Mismatch mismatch =
      mismatch_at(ASSAY_FORMAT_I32, 0, word.offset() / 4, wrong.actual_bits, wrong.expected_bits);
  mismatch.offset_bytes = word.offset();
  mismatch.pattern = pattern_name;
  return WrongResult(
      fmt::format("the {} pattern found {}. The first is at {}, with the bits {} instead of {} "
                  "(XOR {})",
                  pattern_name, counted(wrong.count, "wrong word"), word.text(),
                  mismatch.actual_bits, *mismatch.expected_bits, *mismatch.xor_bits),
      mismatch);
}

WrongResult examine_wrong_words(OpenDevice& device, const AddressSpace& space,
                                const WrongWords& wrong, const std::string& pattern_name) {
  const WrongResult described = describe_wrong_words(wrong, pattern_name);
  Mismatch mismatch = *described.mismatch;
  mismatch.numa_node = device.numa_node(wrong.first.region->words, 0, wrong.first.col);
  const std::uint64_t again = read_again(device, space, wrong.first);
  mismatch.second_read_bits = fmt::format("{:#010x}", again);
  return WrongResult(
      fmt::format("{}{}. A second read gave {}", described.what(),
                  mismatch.numa_node ? fmt::format(", on NUMA node {}", *mismatch.numa_node) : "",
                  again == wrong.actual_bits ? "the same wrong bits"
                  : again == wrong.expected_bits
                      ? "the right bits"
                      : "other wrong bits, " + *mismatch.second_read_bits),
      mismatch);
}

WrongResult with_alias(OpenDevice& device, const AddressSpace& space, const WrongResult& failure) {
  std::optional<std::pair<WordPlace, WordPlace>> alias;
  try {
    alias = find_alias(device, space);
  } catch (const DeviceError&) {
    return failure;  // an error in the search must not replace the wrong result
  }
  if (!alias) return failure;
  const auto& [first, second] = *alias;
  std::optional<Mismatch> mismatch = failure.mismatch;
  if (mismatch) mismatch->aliased_offsets_bytes = {first.offset(), second.offset()};
  return WrongResult(fmt::format("{}. Two addresses share their memory cells: {} and {}",
                                 failure.what(), first.text(), second.text()),
                     mismatch);
}

void require_own_addresses(OpenDevice& device, const AddressSpace& space) {
  const WrongWords wrong = test_own_addresses(device, space);
  if (wrong.count == 0) return;
  throw with_alias(device, space, examine_wrong_words(device, space, wrong, "own-address"));
}

}  // namespace assay
