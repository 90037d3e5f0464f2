// Finding out what is wrong with memory that does not hold what was written to it.
#pragma once

#include "verify/address_space.hpp"

namespace assay {

/// The wrong words that audits of an address space have found.
struct WrongWords {
  std::uint64_t count = 0;
  WordPlace first{};  // the one with the lowest position
  std::uint64_t actual_bits = 0, expected_bits = 0;

  void add(const Region& region, const assay_outcome& outcome);
};

WrongResult describe_wrong_words(const WrongWords& wrong, const std::string& pattern_name);
/// Also finds the first wrong word's NUMA node, and reads it again. Nothing is overwritten.
WrongResult examine_wrong_words(OpenDevice& device, const AddressSpace& space,
                                const WrongWords& wrong, const std::string& pattern_name);

/// Adds both offsets to a failure, if two ranges of the address space share their cells. This
/// overwrites all of it.
WrongResult with_alias(OpenDevice& device, const AddressSpace& space, const WrongResult& failure);

/// Writes every word's own address, and only then reads them all. Throws WrongResult.
void require_own_addresses(OpenDevice& device, const AddressSpace& space);

}  // namespace assay
