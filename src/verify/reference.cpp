#include "verify/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <assay/sdk/audit.hpp>
#include <numeric>

#include "model/dtype.hpp"
#include "verify/evidence.hpp"
#include "verify/spread.hpp"

namespace assay {
namespace {

/// For each row, each scalar column.
std::vector<Dot> dots_of(OpenDevice& device, const Product& product, const Indices& rows,
                         const Indices& cols) {
  const bool complex = parts_of(product.precision.dtype) == 2;
  std::vector<Dot> dots(rows.size() * cols.size());
  std::vector<SeededReader> a(rows.size(), SeededReader(product.a));
  SeededReader b(product.b);
  std::vector<double> of_a(rows.size()), of_b(cols.size());
  for (std::uint64_t p = 0; p < product.a.matrix.cols; ++p) {
    if (p % 16384 == 0) device.expect(1);
    for (std::size_t i = 0; i < rows.size(); ++i) of_a[i] = a[i].value(rows[i], p);
    if (std::ranges::all_of(of_a, [](double value) { return value == 0; })) continue;
    for (std::size_t j = 0; j < cols.size(); ++j) {
      // An imaginary part of A meets the other part of B, and i times i is -1.
      of_b[j] = !complex     ? b.value(p, cols[j])
                : p % 2 == 0 ? b.value(p / 2, cols[j])
                             : b.value(p / 2, cols[j] ^ 1) * (cols[j] % 2 == 0 ? -1 : 1);
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::size_t j = 0; j < cols.size(); ++j) dots[i * cols.size() + j].add(of_a[i], of_b[j]);
    }
  }
  return dots;
}

struct Element {
  std::uint64_t row, col, actual_bits;
  std::optional<std::uint64_t> expected_bits;  // absent where rounding leaves a choice
  double actual, expected, bound;

  [[nodiscard]] bool is_right() const { return std::abs(actual - expected) <= bound; }
};

Element element_of(OpenDevice& device, const Product& product, std::uint64_t row, std::uint64_t col,
                   const Dot& dot) {
  const Precision& precision = product.precision;
  const assay_format format = product.c.format;
  const std::uint64_t bits = device.read(product.c, row, col);
  const double actual = sdk::decode(format, bits);
  if (is_floating(precision.dtype) && !product.exact) {
    return {
        row, col, bits, {}, actual, dot.sum, error_bound(precision, product.b.matrix.rows, dot)};
  }
  const std::uint64_t expected =
      bits_of_whole(format, precision.dtype == Dtype::kBool ? (dot.whole != 0 ? 1 : 0) : dot.whole);
  return {row, col, bits, expected, actual, sdk::decode(format, expected), 0};
}

std::vector<Element> elements_of(OpenDevice& device, const Product& product, const Indices& rows,
                                 const Indices& cols) {
  const std::vector<Dot> dots = dots_of(device, product, rows, cols);
  std::vector<Element> elements;
  for (const std::uint64_t row : rows) {
    for (const std::uint64_t col : cols) {
      elements.push_back(element_of(device, product, row, col, dots[elements.size()]));
    }
  }
  return elements;
}

std::string reason_of(const Element& wrong) {
  if (wrong.expected_bits) {
    return fmt::format("an element is {}, but should be {}", wrong.actual, wrong.expected);
  }
  return fmt::format(
      "an element is {:.9g}, but the fp64 reference is {:.9g} and rounding explains at most {:.3g}",
      wrong.actual, wrong.expected, wrong.bound);
}

}  // namespace

Indices indices_from(std::uint64_t first, std::uint64_t count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

std::uint64_t bits_of_whole(assay_format format, std::uint64_t whole) {
  if (!sdk::is_float(format)) return whole & sdk::all_ones(format);
  return sdk::encode(format, static_cast<double>(static_cast<std::int64_t>(whole)));
}

std::vector<double> require_elements(OpenDevice& device, const Product& product,
                                     const Indices& rows, const Indices& cols) {
  std::vector<double> errors;
  for (const Element& each : elements_of(device, product, rows, cols)) {
    if (!each.is_right()) {
      throw WrongResult(reason_of(each), mismatch_at(product.c.format, each.row, each.col,
                                                     each.actual_bits, each.expected_bits));
    }
    errors.push_back(each.actual - each.expected);
  }
  return errors;
}

void require_sampled_elements(OpenDevice& device, const Product& product) {
  constexpr std::size_t kLines = 12;
  const std::uint64_t seed = product.a.pattern.seed;
  require_elements(device, product, pick_indices(product.c.rows, kLines, seed),
                   pick_indices(product.c.cols, kLines, ~seed));
}

std::optional<Spread> spread_around(OpenDevice& device, const Product& product, std::uint64_t row,
                                    std::uint64_t col) {
  const std::uint64_t parts = parts_of(product.precision.dtype);
  // Far enough to see past the largest tile.
  const auto around = [](std::uint64_t middle, std::uint64_t extent, std::uint64_t reach) {
    const std::uint64_t first = middle - std::min(middle, reach);
    return indices_from(first, std::min(extent, middle + reach + 1) - first);
  };
  constexpr std::uint64_t kReach = 288;
  std::vector<Element> cross =
      elements_of(device, product, {row}, around(col, product.c.cols, kReach * parts));
  for (const Element& each :
       elements_of(device, product, around(row, product.c.rows, kReach), {col})) {
    if (each.row != row) cross.push_back(each);
  }
  assay_outcome wrong{};
  for (const Element& each : cross) {
    if (each.is_right()) continue;
    sdk::merge(wrong, sdk::wrong_scalar(each.row, each.col, product.c.cols, each.actual_bits,
                                        each.expected_bits.value_or(~each.actual_bits)));
  }
  return spread_of(wrong, product.c, parts);
}

}  // namespace assay
