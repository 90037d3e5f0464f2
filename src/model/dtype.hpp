// The core's view of the table of number types in sdk/dtype.hpp.
#pragma once

#include <array>
#include <assay/plan.hpp>
#include <assay/sdk/dtype.hpp>
#include <assay/sdk/scalar.hpp>
#include <string_view>
#include <utility>

namespace assay {

using sdk::Arithmetic;

struct DtypeInfo {
  Dtype dtype;
  std::string_view name;
  std::string_view aliases;
  Arithmetic arithmetic;
  int input_bits;     // bits of an input's magnitude that reach the multiplier
  int element_bytes;  // of an operand
};

inline constexpr auto kDtypes = [] {
  std::array<DtypeInfo, ASSAY_DTYPE_COUNT> rows{};
  for (const sdk::DtypeTraits& type : sdk::kDtypes) {
    const auto bytes = static_cast<int>(sdk::size_of(type.input) * sdk::parts_of(type.dtype));
    rows[type.dtype] = {static_cast<Dtype>(type.dtype),
                        type.name,
                        type.aliases,
                        type.arithmetic,
                        type.input_bits,
                        bytes};
  }
  return rows;
}();

/// Whether the enumerator has that name: "bf16" for kBf16, or "" for a value with no enumerator.
/// GCC and Clang both put the enumerator into the function's signature.
template <Dtype Value>
constexpr bool dtype_is_named(std::string_view name) {
  const std::string_view signature = __PRETTY_FUNCTION__;
  constexpr std::string_view kPrefix = "Dtype::k";
  if (signature.find(kPrefix) == std::string_view::npos) return name.empty();
  std::string_view found = signature.substr(signature.find(kPrefix) + kPrefix.size());
  found = found.substr(0, found.find_first_of(";]"));
  return !name.empty() && found[0] - 'A' == name[0] - 'a' && found.substr(1) == name.substr(1);
}

static_assert(
    []<std::size_t... Row>(std::index_sequence<Row...>) {
      return (dtype_is_named<static_cast<Dtype>(Row)>(kDtypes[Row].name) && ...) &&
             dtype_is_named<static_cast<Dtype>(kDtypes.size())>("");
    }(std::make_index_sequence<kDtypes.size()>()),
    "Dtype needs one enumerator for each assay_dtype, in the same order");

constexpr const DtypeInfo& info_of(Dtype dtype) { return kDtypes[static_cast<std::size_t>(dtype)]; }

constexpr bool is_floating(Dtype dtype) {
  return info_of(dtype).arithmetic <= Arithmetic::kComplex;
}

/// Scalars in one element.
constexpr std::uint64_t parts_of(Dtype dtype) {
  return sdk::parts_of(static_cast<assay_dtype>(dtype));
}

constexpr std::string_view rate_unit(Dtype dtype) { return is_floating(dtype) ? "flop/s" : "op/s"; }

/// The operations in one GEMM: 2mnk, or 8mnk when complex.
constexpr double operations(Dtype dtype, const Shape& shape) {
  return static_cast<double>(2 * parts_of(dtype) * parts_of(dtype)) * static_cast<double>(shape.m) *
         static_cast<double>(shape.n) * static_cast<double>(shape.k);
}

/// The bytes of A, B and C.
constexpr double operand_bytes(Dtype dtype, const Shape& shape) {
  const auto m = static_cast<double>(shape.m), n = static_cast<double>(shape.n);
  const std::uint64_t output_bytes =
      sdk::size_of(sdk::traits_of(static_cast<assay_dtype>(dtype)).output) * parts_of(dtype);
  return (m + n) * static_cast<double>(shape.k) * info_of(dtype).element_bytes +
         m * n * static_cast<double>(output_bytes);
}

}  // namespace assay
