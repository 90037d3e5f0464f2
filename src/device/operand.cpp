#include "device/operand.hpp"

#include <array>
#include <assay/sdk/scalar.hpp>

#include "core/clock.hpp"
#include "core/sizes.hpp"

namespace assay {
namespace {

constexpr std::uint64_t kGuardBytes = 4096;
constexpr std::uint64_t kAlignment = 256;

using Guard = std::array<unsigned char, kGuardBytes>;

constexpr Guard kGuard = [] {
  Guard guard{};
  for (std::size_t i = 0; i < guard.size(); ++i)
    guard[i] = static_cast<unsigned char>(0xA5 + 7 * i);
  return guard;
}();

std::uint64_t stored_bytes(const OperandSpec& spec) {
  return spec.stored_rows * spec.stored_cols * sdk::size_of(spec.format);
}

/// The second band starts at the very next byte, to detect an overrun of one scalar.
std::array<std::uint64_t, 2> guard_offsets(const OperandSpec& spec) {
  return {0, kGuardBytes + spec.data_bytes()};
}

}  // namespace

std::uint64_t OperandSpec::copy_bytes() const { return round_up(stored_bytes(*this), kAlignment); }

std::uint64_t OperandSpec::data_bytes() const {
  return (copies - 1) * copy_bytes() + stored_bytes(*this);
}

std::uint64_t OperandSpec::bytes() const { return copies * copy_bytes() + 2 * kGuardBytes; }

OperandSpec vector_of(std::uint64_t n, assay_place place) { return {.cols = n, .place = place}; }

Operand::Operand(OpenDevice& device, const OperandSpec& spec) : device_(device), spec_(spec) {
  // A virtual machine may fetch each page from its host on first touch.
  const double allowance = 4 * ample_seconds(static_cast<double>(spec.bytes()));
  device.expect(allowance);  // now, so that the call below sends nothing inside the timing
  const double start = now_seconds();
  device.call(allowance, &assay_plugin::allocate, device.handle_, spec.place, spec.bytes(),
              &buffer_);
  allocation_seconds_ = now_seconds() - start;
  try {
    const assay_matrix whole = matrix();
    for (const std::uint64_t offset : guard_offsets(spec)) {
      device.call(0, &assay_plugin::write, device.handle_, device_.abi().in(whole), offset,
                  kGuardBytes, kGuard.data());
    }
  } catch (...) {
    release();
    throw;
  }
}

Operand::~Operand() { release(); }

void Operand::release() noexcept {
  device_.drain();
  device_.expect(ample_seconds(static_cast<double>(spec_.bytes())));
  device_.plugin_.calls().deallocate(device_.handle_, spec_.place, buffer_);
}

assay_matrix Operand::matrix(std::uint64_t copy) const {
  return {buffer_,
          kGuardBytes + copy * spec_.copy_bytes(),
          spec_.rows,
          spec_.cols,
          spec_.transposed ? 1 : spec_.stored_cols,
          spec_.transposed ? spec_.stored_rows : 1,
          spec_.format,
          spec_.place};
}

assay_matrix Operand::all_copies() const {
  return {buffer_,
          kGuardBytes,
          spec_.copies,
          spec_.stored_rows * spec_.stored_cols,
          spec_.copy_bytes() / sdk::size_of(spec_.format),
          1,
          spec_.format,
          spec_.place};
}

assay_matrix Operand::words(std::uint64_t rows, std::uint64_t cols) const {
  return {buffer_, kGuardBytes, rows, cols, cols, 1, ASSAY_FORMAT_F32, spec_.place};
}

bool Operand::guards_intact() const {
  const assay_matrix whole = matrix();
  for (const std::uint64_t offset : guard_offsets(spec_)) {
    Guard found{};
    device_.call(0, &assay_plugin::read, device_.handle_, device_.abi().in(whole), offset,
                 kGuardBytes, found.data());
    if (found != kGuard) return false;
  }
  return true;
}

}  // namespace assay
