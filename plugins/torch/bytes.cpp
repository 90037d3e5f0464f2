#include "bytes.hpp"

#include <new>

namespace assay::pytorch {

Bytes::Bytes(Python& python, assay_place place, std::uint64_t count) : python_(python) {
  if (count > INT64_MAX / 2) throw std::bad_alloc();
  const char* where = place == ASSAY_PLACE_DEVICE   ? "device"
                      : place == ASSAY_PLACE_PINNED ? "pinned"
                                                    : "pageable";
  python_.call({"allocate", handle(), where, count});
}

Bytes::~Bytes() {
  // A device that is lost fails the next call too, which can say so.
  sdk::detail::guarded([&] { python_.call({"release", handle()}); });
}

void Bytes::read(std::uint64_t offset, std::uint64_t count, void* to) const {
  python_.call({"read", handle(), offset, count});
  python_.receive({static_cast<char*>(to), count});
}

void Bytes::write(std::uint64_t offset, std::uint64_t count, const void* from) {
  python_.call({"write", handle(), offset, count}, {static_cast<const char*>(from), count});
}

void Bytes::fill(std::uint64_t offset, std::uint64_t count, std::uint8_t byte) {
  python_.call({"fill", handle(), offset, count, byte});
}

bool Bytes::equals(std::uint64_t offset, std::uint64_t count, const Bytes& other,
                   std::uint64_t other_offset) const {
  return python_.call({"equal", handle(), offset, count, other.handle(), other_offset}).at(0) ==
         "1";
}

}  // namespace assay::pytorch
