#include "report/model_listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/format.hpp"
#include "core/text.hpp"
#include "model/names.hpp"
#include "model/result.hpp"

namespace assay {
namespace {

std::string with_commas(std::uint64_t number) {
  std::string text = std::to_string(number);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

Cell memory_cell(std::uint64_t bytes) {
  return figure_cell(format_bytes(static_cast<double>(bytes)), static_cast<double>(bytes));
}

Cell tokens_cell(std::optional<double> rate) {
  if (!rate) return {"not measured", Color::kYellow};
  return figure_cell(format_tokens(*rate), *rate);
}

Listing description_listing(const Model& model) {
  const std::string active =
      model.active_parameters == model.parameters
          ? ""
          : ", of which a token uses " + with_commas(model.active_parameters);
  Listing listing{
      "Model",
      "ll",
      {{"what", "description"},
       {"model", fmt::format("{} ({})", model.config, model.type)},
       {"parameters", with_commas(model.parameters) + active},
       {"options",
        fmt::format("{}, batch {}, context {}, tensor parallelism {}", name_of(model.dtype),
                    model.batch, model.context, model.tensor_parallel)},
       {"left out", "From the rates: " + join(model.left_out) +
                        ". From the memory: activations, and what the framework takes."}}};
  for (const std::string& note : model.notes) listing.rows.push_back({"note", note});
  const auto converted = std::ranges::find_if(model.devices, [&](const ModelDevice& each) {
    return name_of(each.dtype) != name_of(model.dtype);
  });
  if (converted != model.devices.end()) {
    listing.rows.push_back(
        {"note", fmt::format("{} cannot multiply {}, so it has the model in {}.", converted->device,
                             name_of(model.dtype), name_of(converted->dtype))});
  }
  return listing;
}

Listing phase_listing(const Report& report, const Model& model, Phase phase) {
  // By host, rank and device, and then by product and engine.
  using Key =
      std::tuple<std::string_view, int, std::string_view, std::string_view, std::string_view>;
  std::map<Key, double> shares;
  for (const ModelDevice& device : model.devices) {
    for (const ProductTime& time : device.products) {
      if (time.phase == phase)
        shares[{device.host, device.rank, device.device, time.name, time.engine}] = time.share;
    }
  }
  Listing listing{"Products of " + name_of(phase),
                  "llrlrlrl",
                  {{"product", "device", "shape", "engine", "rate", "bound", "time", "answer"}}};
  for (const Result& result : report.results) {
    if (text_in(result.params, "phase") != name_of(phase)) continue;
    const std::string name = text_in(result.params, "product");
    const auto share = shares.find({result.host, result.rank, result.device, name, result.engine});
    const std::string place =
        place_of(report, {.host = result.host, .rank = result.rank, .device = result.device});
    listing.rows.push_back(
        {name, model.devices.size() > 1 ? place : "", whole_shape_text(result), result.engine,
         result.rate ? rate_cell(result.rate->value, result.rate->unit) : "", bound_text(result),
         share == shares.end() ? "" : share_cell(share->second, 1), outcome_of(result)});
  }
  return listing;
}

Listing fit_listing(const Report& report, const Model& model) {
  Listing listing{"Fit",
                  "lllrrrr",
                  {{"device", "model", "type", "weights", "cache", "free", "largest context"}}};
  for (const ModelDevice& device : model.devices) {
    const std::uint64_t context = device.largest_context;
    const std::string largest =
        context == 0 ? "none"
                     : std::to_string(context) + (context == model.max_context ? " (all)" : "");
    listing.rows.push_back(
        {place_of(report, device),
         device.fits ? Cell("fits", Color::kGreen) : Cell("does not fit", Color::kYellow),
         name_of(device.dtype), memory_cell(device.weight_bytes), memory_cell(device.cache_bytes),
         memory_cell(device.free_bytes), figure_cell(largest, static_cast<double>(context))});
  }
  return listing;
}

Listing tokens_listing(const Report& report, const Model& model) {
  Listing listing{"Upper estimate, in tokens a second",
                  "lrlrl",
                  {{"device", "prefill", "limited by", "decode", "limited by"}}};
  const auto limit = [](const std::optional<Open<Bound>>& bound) {
    return bound ? name_of(*bound) : "";
  };
  for (const ModelDevice& device : model.devices) {
    listing.rows.push_back({place_of(report, device), tokens_cell(device.prefill_tokens_per_second),
                            limit(device.prefill_bound),
                            tokens_cell(device.decode_tokens_per_second),
                            limit(device.decode_bound)});
  }
  return listing;
}

}  // namespace

std::vector<Listing> model_listings(const Report& report) {
  if (!report.model) return {};
  const Model& model = *report.model;
  return {description_listing(model), fit_listing(report, model), tokens_listing(report, model)};
}

std::vector<Listing> phase_listings(const Report& report) {
  if (!report.model) return {};
  return {phase_listing(report, *report.model, Phase::kPrefill),
          phase_listing(report, *report.model, Phase::kDecode)};
}

std::string format_tokens(double rate) {
  return rate < 100 ? fmt::format("{:.3g}", rate) : fmt::format("{:.0f}", rate);
}

std::string place_of(const Report& report, const ModelDevice& device) {
  return (report.hosts.size() > 1 ? device.host + " " : "") +
         (report.ranks.size() > 1 ? fmt::format("rank {} ", device.rank) : "") + device.device;
}

}  // namespace assay
