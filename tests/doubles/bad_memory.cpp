// The real CPU plug-in on memory with one fault, which ASSAY_MEMORY_FAULT describes:
//
//   alias BUFFER OFFSET BUFFER OFFSET BYTES   two ranges are mapped to the same pages
//   stuck BUFFER OFFSET BIT VALUE             a bit of a 32-bit word always has that value
//   glitch BUFFER OFFSET BIT                  the first audit alone reads the bit wrongly
//   leak BUFFER OFFSET BIT                    the bit falls to 0 once it is left alone for 0.1 s
//   idle                                      nothing is written, and no audit finds anything
//
// BUFFER counts the allocations of at least 1 MiB from 0. An OFFSET is in bytes from the end of the
// first guard band, and an alias starts at the next page. ASSAY_BUFFER_LIMIT is a buffer's most
// bytes, so that a small test has several.
#include <assay/plugin.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::int64_t kGuardBytes = 4096;

const assay_plugin* real = nullptr;
std::string fault;
std::vector<std::int64_t> numbers;
std::int64_t buffers = 0;
void* bad_buffer = nullptr;
std::uint32_t* bad_word = nullptr;
Clock::time_point refreshed_at;

std::uint32_t bad_bit() { return 1U << numbers.at(2); }

void map_shared_pages(char* start, const char* buffer_end) {
  static const int pages = memfd_create("alias", 0);
  const auto page_bytes = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  start += -reinterpret_cast<std::uintptr_t>(start) & (page_bytes - 1);
  if (start + numbers.at(4) > buffer_end || ftruncate(pages, numbers[4]) != 0 ||
      mmap(start, numbers[4], PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, pages, 0) != start) {
    std::abort();
  }
}

assay_status allocate(assay_device* device, assay_place place, std::uint64_t bytes, void** buffer) {
  const assay_status status = real->allocate(device, place, bytes, buffer);
  if (status != ASSAY_OK || bytes < 1 << 20 || numbers.empty()) return status;
  const std::int64_t index = buffers++;
  char* data = static_cast<char*>(*buffer) + kGuardBytes;
  if (fault == "alias") {
    const char* end = static_cast<char*>(*buffer) + bytes;
    if (index == numbers.at(0)) map_shared_pages(data + numbers.at(1), end);
    if (index == numbers.at(2)) map_shared_pages(data + numbers.at(3), end);
  } else if (index == numbers.at(0)) {
    bad_buffer = *buffer;
    bad_word = reinterpret_cast<std::uint32_t*>(data + numbers.at(1));
  }
  return status;
}

void deallocate(assay_device* device, assay_place place, void* buffer) {
  if (buffer == bad_buffer) bad_buffer = nullptr;
  real->deallocate(device, place, buffer);
}

/// Makes the call, with the bad cell as it would be read.
template <class Call>
assay_status with_bad_cell(const assay_matrix& matrix, const Call& call) {
  if (matrix.buffer != bad_buffer) return call();
  if (fault == "stuck")
    *bad_word = numbers.at(3) != 0 ? *bad_word | bad_bit() : *bad_word & ~bad_bit();
  if (fault == "leak" && Clock::now() - refreshed_at > std::chrono::milliseconds(100))
    *bad_word &= ~bad_bit();
  const assay_status status = call();
  refreshed_at = Clock::now();
  return status;
}

assay_status read_bytes(assay_device* device, const assay_matrix* matrix, std::uint64_t offset,
                        std::uint64_t bytes, void* to) {
  return with_bad_cell(*matrix, [&] { return real->read(device, matrix, offset, bytes, to); });
}

assay_status generate(assay_device* device, const assay_matrix* matrix,
                      const assay_pattern* pattern) {
  if (fault == "idle") return ASSAY_OK;
  return with_bad_cell(*matrix, [&] { return real->generate(device, matrix, pattern); });
}

assay_status audit(assay_device* device, const assay_audit* asked) {
  assay_audit rule = *asked;
  if (fault == "idle") rule.rule = ASSAY_RULE_CHECKSUM;
  const bool glitch = fault == "glitch" && rule.subject.buffer == bad_buffer;
  if (glitch) *bad_word ^= bad_bit();
  const assay_status status =
      with_bad_cell(rule.subject, [&] { return real->audit(device, &rule); });
  if (glitch) {
    *bad_word ^= bad_bit();
    fault.clear();
  }
  return status;
}

assay_status capacity(assay_device* device, std::uint64_t* free_bytes,
                      std::uint64_t* buffer_bytes) {
  const assay_status status = real->capacity(device, free_bytes, buffer_bytes);
  if (const char* limit = std::getenv("ASSAY_BUFFER_LIMIT")) *buffer_bytes = std::stoull(limit);
  return status;
}

}  // namespace

const assay_plugin* assay_plugin_entry() {
  const char* description = std::getenv("ASSAY_MEMORY_FAULT");
  std::istringstream words(description != nullptr ? description : "");
  words >> fault;
  for (std::int64_t number = 0; words >> number;) numbers.push_back(number);
  void* library = dlopen(REAL_PLUGIN, RTLD_NOW | RTLD_LOCAL);
  real = reinterpret_cast<decltype(&assay_plugin_entry)>(dlsym(library, "assay_plugin_entry"))();
  static assay_plugin table = *real;
  table.capacity = capacity;
  table.allocate = allocate;
  table.deallocate = deallocate;
  table.read = read_bytes;
  table.generate = generate;
  table.audit = audit;
  return &table;
}
