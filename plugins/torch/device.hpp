#pragma once

#include <cstdint>
#include <memory>

#include "python.hpp"
#include "support.hpp"

namespace assay::pytorch {

/// Data is made and checked in blocks of this size, in the worker's own memory.
constexpr std::uint64_t kBlockBytes = std::uint64_t{8} << 20;

std::unique_ptr<sdk::Device> open_device(std::shared_ptr<Python> python, const Target& target,
                                         std::uint32_t threads,
                                         std::uint64_t block_bytes = kBlockBytes);

}  // namespace assay::pytorch
