// Converts structures between the core's sizes and a plug-in's. plugin.h states the rules.
#pragma once

#include <assay/plugin.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace assay {

/// A plug-in's answer other than ASSAY_OK.
class DeviceError : public std::runtime_error {
 public:
  DeviceError(assay_status status, const std::string& reason)
      : std::runtime_error(reason), status_(status) {}
  [[nodiscard]] assay_status status() const { return status_; }

 private:
  assay_status status_;
};

/// Reads a plug-in's structure of `size` bytes. Fields that the plug-in does not have are zero.
template <class T>
T read_sized(const void* theirs, std::size_t size) {
  T ours{};
  if (size != 0) std::memcpy(&ours, theirs, std::min(size, sizeof ours));
  return ours;
}

/// `in` and `out` return temporaries, which are passed to a call in place of pointers.
class PluginAbi {
 public:
  using Bytes = std::vector<char>;

  template <class T>
  struct Input {
    Bytes bytes;
    operator const T*() const { return reinterpret_cast<const T*>(bytes.data()); }
  };

  /// Zeroed memory for the plug-in to fill in. The destructor copies it to `result`.
  template <class T>
  class Output {
   public:
    Output(T& result, std::size_t size) : result_(result), bytes_(size) {}
    Output(const Output&) = delete;
    Output& operator=(const Output&) = delete;
    ~Output() { result_ = read_sized<T>(bytes_.data(), bytes_.size()); }
    operator T*() { return reinterpret_cast<T*>(bytes_.data()); }

   private:
    T& result_;
    Bytes bytes_;
  };

  PluginAbi() = default;
  explicit PluginAbi(const assay_sizes& sizes)
      : sizes_(read_sized<assay_sizes>(&sizes, sizes.sizes)) {}

  // These throw ASSAY_UNSUPPORTED if a field is set that the plug-in does not have.
  [[nodiscard]] Input<assay_matrix> in(std::span<const assay_matrix> matrices) const {
    return {pack(bytes_of(matrices.data(), matrices.size()), sizeof(assay_matrix), sizes_.matrix)};
  }
  [[nodiscard]] Input<assay_matrix> in(const assay_matrix& matrix) const {
    return in(std::span(&matrix, 1));
  }
  [[nodiscard]] Input<assay_pattern> in(const assay_pattern& pattern) const {
    return {pack(bytes_of(&pattern), sizeof pattern, sizes_.pattern)};
  }
  [[nodiscard]] Input<assay_work> in(const assay_work& work) const {
    const Bytes bytes = pack_nested<assay_axis>(bytes_of(&work), offsetof(assay_work, axes),
                                                ASSAY_MAX_AXES, sizes_.axis);
    return {pack(bytes, bytes.size(), sizes_.work)};
  }
  [[nodiscard]] Input<assay_audit> in(const assay_audit& audit) const {
    // The later field first, so that the earlier one keeps its offset.
    Bytes bytes = pack_nested<assay_pattern>(bytes_of(&audit), offsetof(assay_audit, pattern), 1,
                                             sizes_.pattern);
    bytes = pack_nested<assay_matrix>(bytes, offsetof(assay_audit, subject),
                                      1 + std::size(audit.inputs), sizes_.matrix);
    return {pack(bytes, bytes.size(), sizes_.audit)};
  }

  // These leave such fields out.
  [[nodiscard]] Input<assay_options> in(const assay_options& options) const {
    return resize(options, sizes_.options);
  }
  [[nodiscard]] Input<assay_inventory> in(const assay_inventory& inventory) const {
    return resize(inventory, sizes_.inventory);
  }
  [[nodiscard]] Input<assay_readings> in(const assay_readings& readings) const {
    return resize(readings, sizes_.readings);
  }

  Output<assay_layout> out(assay_layout& result) const { return {result, sizes_.layout}; }
  Output<assay_ceiling> out(assay_ceiling& result) const { return {result, sizes_.ceiling}; }
  Output<assay_outcome> out(assay_outcome& result) const { return {result, sizes_.outcome}; }

  [[nodiscard]] assay_device_info read(const assay_device_info* info) const {
    return read_sized<assay_device_info>(info, sizes_.device_info);
  }

 private:
  using View = std::span<const char>;

  template <class T>
  static View bytes_of(const T* first, std::size_t count = 1) {
    return {reinterpret_cast<const char*>(first), count * sizeof(T)};
  }

  template <class T>
  static Input<T> resize(const T& value, std::size_t size) {
    Bytes bytes(size);
    std::copy_n(bytes_of(&value).begin(), std::min(size, sizeof value), bytes.begin());
    return {std::move(bytes)};
  }

  /// Changes the size of each element of an array from `ours` to `theirs`.
  static Bytes pack(View array, std::size_t ours, std::size_t theirs) {
    const std::size_t shared = std::min(ours, theirs);
    Bytes bytes(array.size() / ours * theirs);
    for (std::size_t index = 0; index < array.size() / ours; ++index) {
      const View element = array.subspan(index * ours, ours);
      if (std::ranges::any_of(element.subspan(shared), [](char byte) { return byte != 0; })) {
        throw DeviceError(ASSAY_UNSUPPORTED, "the plug-in is too old for this work; rebuild it");
      }
      std::copy_n(element.begin(), shared, bytes.data() + index * theirs);
    }
    return bytes;
  }

  /// Resizes the `count` of `Inner` that a structure holds from `offset` on.
  template <class Inner>
  static Bytes pack_nested(View outer, std::size_t offset, std::size_t count,
                           std::size_t inner_size) {
    const View rest = outer.subspan(offset + count * sizeof(Inner));
    Bytes bytes = pack(outer.subspan(offset, count * sizeof(Inner)), sizeof(Inner), inner_size);
    bytes.insert(bytes.begin(), outer.data(), outer.data() + offset);
    bytes.insert(bytes.end(), rest.begin(), rest.end());
    return bytes;
  }

  assay_sizes sizes_{};
};

}  // namespace assay
