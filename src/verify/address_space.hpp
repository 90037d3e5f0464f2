// Several buffers of a device, numbered as one run of 32-bit words. A pattern written over them
// then differs between the buffers too, which shows when two of them share their cells.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "verify/evidence.hpp"

namespace assay {

struct Region {
  assay_matrix words;
  std::uint64_t origin;  // the position of its first word in the address space
  std::string name;      // neighbours with the same name count their offsets as one
  std::uint64_t offset;  // of its first byte, under that name

  [[nodiscard]] std::uint64_t bytes() const { return 4 * words.cols; }
  /// This region's part of a pattern that covers the whole address space.
  [[nodiscard]] Seeded under(assay_pattern pattern) const;
  [[nodiscard]] assay_audit audit_of(const assay_pattern& pattern) const;
};

/// One word.
struct WordPlace {
  const Region* region;
  std::uint64_t col;

  [[nodiscard]] std::uint64_t offset() const { return region->offset + 4 * col; }
  /// Such as "offset 0x1000 of operand 2".
  [[nodiscard]] std::string text() const;
};

class AddressSpace {
 public:
  /// Adds the whole words among the `bytes` from the matrix's first scalar on.
  void add(const assay_matrix& start, std::uint64_t bytes, const std::string& name);

  [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }
  [[nodiscard]] std::uint64_t bytes() const;
  [[nodiscard]] std::optional<WordPlace> word_at(std::uint64_t position) const;

  void write(OpenDevice& device, const assay_pattern& pattern) const;

 private:
  std::vector<Region> regions_;
};

}  // namespace assay
