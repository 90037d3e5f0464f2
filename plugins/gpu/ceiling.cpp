#include "ceiling.hpp"

#include <algorithm>
#include <assay/sdk/dtype.hpp>
#include <assay/sdk/pcie.hpp>

#include "model.hpp"

namespace assay::gpu {
namespace {

/// Work that takes less than this at the ceiling's rate mostly measures launch overhead.
constexpr double kShortestJudgedSeconds = 100e-6;
/// Pinned copies reach 62% to 87% of a PCIe link, with the host's chipset and its IOMMU.
constexpr double kPcieShare = 0.7;
/// A GH200 copies about 346 GB/s in and 295 out, of 450.
constexpr double kNvlinkShare = 0.55;

double rate_in(const Rates& rates, assay_dtype dtype) {
  switch (sdk::real_type_of(dtype)) {
    case ASSAY_FP64: return rates.fp64;
    case ASSAY_FP32: return rates.fp32;
    case ASSAY_TF32: return rates.tf32;
    case ASSAY_FP16: return rates.fp16;
    case ASSAY_BF16: return rates.bf16;
    case ASSAY_FP8: return rates.fp8;
    case ASSAY_INT8: return rates.int8;
    case ASSAY_INT16:
    case ASSAY_INT32: return rates.int32;
    case ASSAY_BOOL: return rates.boolean;
    default: return 0;
  }
}

double enabled_fraction(const RateScale& scale, assay_dtype dtype) {
  const double matrix = scale.tf32_and_16_bit;
  return rate_in({scale.fp64, 1, matrix, matrix, matrix, scale.fp8, scale.int8, 1, 1}, dtype);
}

/// A computed figure far from the data sheet means that the driver misreports a clock or a width.
/// Boost clocks put it up to a third above.
assay_ceiling cross_checked(double computed, double data_sheet) {
  if (data_sheet > 0 && (computed < 0.9 * data_sheet || computed > 1.4 * data_sheet)) {
    return {ASSAY_CEILING_TABLE, data_sheet, data_sheet, 0};
  }
  return {computed > 0 ? ASSAY_CEILING_COMPUTED : ASSAY_CEILING_NONE, computed, data_sheet, 0};
}

assay_ceiling with_healthy_rate(assay_ceiling ceiling, const Card& card, double rate) {
  if (ceiling.value > 0 && !card.time_shared) {
    ceiling.healthy_share = std::min(1.0, rate / ceiling.value);
  }
  return ceiling;
}

double healthy_gemm_rate(const Card& card, const Identity& identity, assay_dtype dtype) {
  const Architecture architecture = architecture_of(card);
  const Model& model = identity.model;
  double rate = rate_in(architecture.share, dtype) *
                rate_in(architecture.per_unit_and_clock, dtype) *
                enabled_fraction(model.scale, dtype) * card.units * model.megahertz * 1e6;
  const double per_joule = rate_in(architecture.tera_per_joule, dtype) * 1e12;
  const double watts = card.power_limit_watts > 0 ? card.power_limit_watts : model.watts;
  if (per_joule > 0 && watts > 0 && (identity.known || !card.partition)) {
    // A partition shares the card's power with the others.
    rate = std::min(rate, per_joule * watts * identity.part);
  } else if (per_joule > 0) {
    rate *= 0.45;  // what the L4 keeps, whose power limit is the lowest for its size
  }
  // Complex products have no published rates, and fewer kernels to choose from.
  return sdk::is_complex(dtype) ? 0.8 * rate : rate;
}

bool is_long_enough(std::uint64_t bytes, const assay_ceiling& ceiling) {
  return static_cast<double>(bytes) >= kShortestJudgedSeconds * ceiling.value;
}

}  // namespace

assay_ceiling gemm_ceiling(const Card& card, assay_dtype dtype, double measured_rate) {
  const Identity identity = identify(card);
  const double full =
      rate_in(architecture_of(card).per_unit_and_clock, dtype) * card.units * card.clock_hertz;
  double computed = full * enabled_fraction(identity.model.scale, dtype);
  if (!identity.known && measured_rate > computed) computed = full;
  const double sheet =
      identity.part == 1 ? rate_in(identity.model.tera_per_second, dtype) * 1e12 : 0;
  return with_healthy_rate(cross_checked(computed, sheet), card,
                           healthy_gemm_rate(card, identity, dtype));
}

assay_ceiling memory_ceiling(const Card& card, assay_op op, std::uint64_t footprint_bytes) {
  // A cache that holds a share s of the work can raise the rate by 1 / (1 - s): here by a seventh.
  constexpr std::uint64_t kCaches = 8;
  if (footprint_bytes < kCaches * card.cache_bytes) return {};
  const Identity identity = identify(card);
  // A MIG instance has a bus of its own. AMD's partitions all share the whole card's.
  const assay_ceiling ceiling =
      cross_checked(card.memory_bytes_per_second,
                    card.partition ? 0 : identity.model.memory_giga_bytes_per_second * 1e9);
  if (!is_long_enough(footprint_bytes, ceiling)) return ceiling;
  // Only copies have published rates.
  const double share = architecture_of(card).memory_share * (op == ASSAY_OP_COPY ? 1 : 0.9);
  return with_healthy_rate(ceiling, card,
                           share * ceiling.value * (card.partition ? 1 : identity.part));
}

assay_ceiling transfer_ceiling(const Card& card, const Readings& link, assay_place host,
                               std::uint64_t bytes) {
  const bool grace = !card.on_pcie && !card.shares_host_memory && card.architecture == "sm_90";
  const assay_ceiling ceiling = cross_checked(grace ? 450e9 : sdk::pcie_bytes_per_second(link), 0);
  // A copy from pageable memory runs at the speed of one of the host's cores. Partitions share the
  // card's link, and may have other tenants.
  const bool whole = !card.partition && identify(card).part == 1;
  if (host != ASSAY_PLACE_PINNED || !whole || !is_long_enough(bytes / 4, ceiling)) return ceiling;
  return with_healthy_rate(ceiling, card, (grace ? kNvlinkShare : kPcieShare) * ceiling.value);
}

Readings with_design_link(const Card& card, Readings readings) {
  if (!card.on_pcie) {
    for (const assay_sensor sensor :
         {ASSAY_SENSOR_PCIE_WIDTH, ASSAY_SENSOR_PCIE_MAX_WIDTH, ASSAY_SENSOR_PCIE_GENERATION,
          ASSAY_SENSOR_PCIE_MAX_GENERATION}) {
      readings.erase(sensor);
    }
  }
  const auto width = readings.find(ASSAY_SENSOR_PCIE_WIDTH);
  const auto widest = readings.find(ASSAY_SENSOR_PCIE_MAX_WIDTH);
  if (width != readings.end() && widest != readings.end() && width->second == 8 &&
      identify(card).model.eight_lanes) {
    widest->second = 8;
  }
  return readings;
}

}  // namespace assay::gpu
