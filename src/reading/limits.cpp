#include "reading/limits.hpp"

#include <fmt/format.h>

namespace assay {
namespace {

/// A parameter can be the path of a library.
constexpr std::size_t kMaxParameterBytes = 4096;

/// Checks the names of one item of a list.
struct NameCheck {
  const char* list;
  std::size_t index;

  void operator()(const char* field, const std::string& name,
                  std::size_t most = kMaxNameBytes) const {
    if (name.size() <= most) return;
    throw PlanError(fmt::format("{}[{}].{} has {} bytes, more than the limit of {}", list, index,
                                field, name.size(), most));
  }
  void operator()(const char* field, const std::optional<std::string>& name) const {
    if (name) (*this)(field, *name);
  }
};

void check_item(const NameCheck& check, const Host& host) {
  check("name", host.name);
  check("id", host.id);
  check("cpu_model", host.cpu_model);
  check("cpu_generation", host.cpu_generation);
  check("instance_type", host.instance_type);
}

void check_item(const NameCheck& check, const Device& device) {
  check("host", device.host);
  check("id", device.id);
  check("backend", device.backend);
  check("name", device.name);
  check("uuid", device.uuid);
  check("pci_address", device.pci_address);
  check("serial", device.serial);
}

void check_item(const NameCheck& check, const Rank& rank) { check("host", rank.host); }

void check_item(const NameCheck& check, const Result& result) {
  check("check", result.check);
  check("host", result.host);
  check("device", result.device);
  check("engine", result.engine);
  check("level", result.level);
  if (result.rate) check("rate.unit", result.rate->unit);
  for (const auto& [key, value] : result.params) {
    check("params", key);
    if (const auto* text = std::get_if<std::string>(&value))
      check("params", *text, kMaxParameterBytes);
  }
}

void check_item(const NameCheck& check, const Finding& finding) {
  check("code", finding.code);
  check("host", finding.host);
  check("device", finding.device);
}

void check_item(const NameCheck& check, const ModelDevice& device) {
  check("host", device.host);
  check("device", device.device);
  for (const ProductTime& time : device.products) check("products.name", time.name);
}

template <class Item>
void check_each(const char* list, const std::vector<Item>& items) {
  for (std::size_t i = 0; i < items.size(); ++i) check_item({list, i}, items[i]);
}

}  // namespace

void require_few_results(std::size_t count) {
  if (count > kMaxResults)
    throw PlanError(
        fmt::format("it has {} results, more than the limit of {}", count, kMaxResults));
}

void require_short_names(const Report& report) {
  check_each("hosts", report.hosts);
  check_each("devices", report.devices);
  check_each("ranks", report.ranks);
  check_each("results", report.results);
  check_each("findings", report.findings);
  if (!report.model) return;
  check_each("model.devices", report.model->devices);
  NameCheck{"model", 0}("config", report.model->config, kMaxParameterBytes);
}

}  // namespace assay
