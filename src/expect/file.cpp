// The --expect file. An unknown key is an error, so that none is silently ignored.
#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <assay/expectations.hpp>

#include "core/sizes.hpp"
#include "expect/nesting.hpp"
#include "expect/product_key.hpp"
#include "model/check.hpp"
#include "model/parse.hpp"
#include "reading/limits.hpp"
#include "reading/text_file.hpp"

namespace assay {
namespace {

std::vector<std::string> known_keys() {
  std::vector<std::string> keys{"name", "count"};
  for (const Check& check : all_checks()) {
    if (check.expect_key.value_for != nullptr)
      keys.push_back(fmt::format("{}.{}", check.name, check.expect_key.placeholder));
  }
  return keys;
}

std::vector<std::string> tests_via(Transport via) {
  if (via == Transport::kMpi) return {"ping-pong", "all-reduce"};
  if (via == Transport::kFabric) return {"ping-pong", "loopback"};
  return {"all-reduce", "all-gather", "all-to-all", "peer-copy", "host-all-reduce"};
}

class ExpectFile {
 public:
  explicit ExpectFile(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] std::vector<Expectation> read() const {
    toml::table root;
    try {
      const std::string text = with_plain_spaces(as_utf8(file_bytes(path_, kMiB)));
      if (const auto line = line_nested_too_deeply(text)) {
        throw PlanError(
            fmt::format("line {} is nested deeper than the limit of {}", *line, kMaxTomlNesting));
      }
      root = toml::parse(text);
    } catch (const PlanError& error) {
      throw PlanError(path_ + ": " + error.what());
    } catch (const toml::parse_error& error) {
      fail(error.source(), std::string(error.description()));
    }
    std::vector<Expectation> expectations;
    for (const auto& [key, node] : root) {
      if ((key != "device" && key != "port" && key != "link") || !node.is_array_of_tables()) {
        fail(key.source(),
             fmt::format(
                 "unexpected key '{:.80}'; each entry starts with [[device]], [[port]] or [[link]]",
                 key.str()));
      }
      for (const toml::node& entry : *node.as_array())
        expectations.push_back(key == "port"   ? ports(*entry.as_table())
                               : key == "link" ? links(*entry.as_table())
                                               : device(*entry.as_table()));
    }
    if (expectations.empty())
      throw PlanError(path_ +
                      " has no entries; each entry starts with [[device]], [[port]] or [[link]]");
    return expectations;
  }

 private:
  [[nodiscard]] std::string place(const toml::source_region& where) const {
    return fmt::format("{}:{}", path_, where.begin.line);
  }

  [[noreturn]] void fail(const toml::source_region& where, const std::string& what) const {
    throw PlanError(place(where) + ": " + what);
  }

  [[nodiscard]] std::uint32_t count(const toml::key& key, const toml::node& node) const {
    const auto number = node.value_exact<std::int64_t>().value_or(-1);
    if (number < 0 || number > 65535)
      fail(key.source(), "count takes a whole number from 0 to 65535");
    return static_cast<std::uint32_t>(number);
  }

  [[nodiscard]] std::string name(const toml::key& key, const toml::node& node) const {
    std::string text(trim(node.value_exact<std::string>().value_or("")));
    if (text.size() > kMaxNameBytes)
      fail(key.source(), fmt::format("name is longer than the limit of {} bytes", kMaxNameBytes));
    return text;
  }

  /// In bits, as ibstat and sysfs give it. A rate in bytes is refused, since it is 8 times as much.
  [[nodiscard]] double port_rate(const toml::key& key, const std::string& text) const {
    const std::size_t unit = text.find("Gb");
    try {
      const bool known =
          unit != std::string::npos &&
          contains(std::array{"Gb/s", "Gb/sec", "Gbit/s", "Gbps"}, text.substr(unit));
      if (const double rate = known ? parse_number(trim(text.substr(0, unit))) : 0; rate > 0)
        return 1e9 * rate;
    } catch (const PlanError&) {
      // The message below shows the whole form.
    }
    fail(key.source(), "rate takes a rate in Gb/s, in quotes, such as \"400 Gb/s\"");
  }

  [[nodiscard]] Expectation ports(const toml::table& table) const {
    ExpectedPorts expected;
    for (const auto& [key, node] : table) {
      const std::string text(trim(node.value_exact<std::string>().value_or("")));
      if (key == "name") {
        if (text.empty()) fail(key.source(), "name takes an adapter's name, such as \"mlx5_*\"");
        expected.name = name(key, node);
      } else if (key == "link_layer") {
        if (lower(text) != "infiniband" && lower(text) != "ethernet")
          fail(key.source(), R"(link_layer takes "InfiniBand" or "Ethernet")");
        expected.link_layer = text;
      } else if (key == "count") {
        expected.count = count(key, node);
      } else if (key == "rate") {
        expected.bits_per_second = port_rate(key, text);
      } else {
        fail(key.source(),
             fmt::format("unknown key '{:.80}'; the keys are name, link_layer, count, rate",
                         key.str()));
      }
    }
    if (!expected.count && !expected.bits_per_second)
      fail(table.source(), "this entry needs a count or a rate");
    return {.source = place(table.source()), .ports = expected};
  }

  [[nodiscard]] Expectation links(const toml::table& table) const {
    const auto via = named<Transport>(lower(table["via"].value_or("")));
    if (!via) fail(table.source(), R"(this entry needs via = "mpi", "fabric" or "nccl")");
    std::vector<std::string> keys = tests_via(*via);
    if (via == Transport::kFabric) keys.emplace_back("adapter");
    Expectation expectation{.source = place(table.source()), .links = ExpectedLinks{*via}};
    for (const auto& [key, node] : table) {
      if (key == "via") continue;
      if (!contains(keys, key.str())) {
        fail(key.source(), fmt::format("unknown key '{}'; the keys for {} are {}", key.str(),
                                       name_of(*via), join(keys)));
      }
      const std::string text(trim(node.value_exact<std::string>().value_or("")));
      if (key == "adapter") {
        if (text.empty()) fail(key.source(), "adapter takes a name, such as \"mlx5_*\"");
        expectation.links->adapter = text;
      } else {
        expectation.floors.push_back(
            {"link", std::string(key.str()), "", {}, link_rate(key, text)});
      }
    }
    if (expectation.floors.empty()) fail(table.source(), "this entry needs a minimum rate");
    return expectation;
  }

  [[nodiscard]] double link_rate(const toml::key& key, const std::string& text) const {
    try {
      // A port's rate is in bits, and would be taken for 8 times as much.
      const bool bits = text.find("b/s") != std::string::npos;
      if (const Rate rate = parse_rate(text); rate.unit == "B/s" && !bits) return rate.value;
    } catch (const PlanError&) {
      // The message below shows the whole form.
    }
    fail(key.source(),
         fmt::format("{} takes a rate in bytes, in quotes, such as \"45 GB/s\"", key.str()));
  }

  [[nodiscard]] Expectation device(const toml::table& table) const {
    Expectation expectation{place(table.source()), "", {}, {}};
    for (const auto& [key, node] : table) {
      const Check* check = check_named(key.str());
      if (key == "name") {
        expectation.device = name(key, node);
      } else if (key == "count") {
        expectation.count = count(key, node);
      } else if (check != nullptr && check->expect_key.value_for != nullptr && node.is_table() &&
                 !node.as_table()->empty()) {
        for (const auto& [work, rate] : *node.as_table())
          expectation.floors.push_back(floor(*check, work, rate));
      } else {
        fail(key.source(),
             fmt::format("unknown key '{:.80}'; the keys are {}", key.str(), join(known_keys())));
      }
    }
    if (expectation.device.empty())
      fail(table.source(), "this entry needs a name, such as name = \"NVIDIA H100*\"");
    if (!expectation.count && expectation.floors.empty())
      fail(table.source(), "this entry needs a count or a minimum rate");
    return expectation;
  }

  [[nodiscard]] Floor floor(const Check& check, const toml::key& work,
                            const toml::node& value) const {
    Floor floor{std::string(check.name), "", "", {}};
    try {
      if (check.expect_key.parameter == "dtype") {
        floor = product_floor(floor.check, work.str());
      } else {
        floor.op = check.expect_key.value_for(work.str());
      }
      // A bare number is refused: 600 could be meant as TFLOP/s, and would pass on anything.
      if (!value.is_string())
        throw PlanError("takes a rate with its unit, in quotes, such as \"600 TFLOP/s\"");
      const Rate rate = parse_rate(value.as_string()->get());
      const bool wants_bytes =
          check.kind == CheckKind::kBandwidth && floor.op != name_of(MemoryOp::kLatency);
      if ((rate.unit == "B/s") != wants_bytes)
        throw_bad_value(value.as_string()->get(),
                        wants_bytes ? "a rate in B/s" : "a rate in FLOP/s or OP/s");
      floor.rate = rate.value;
    } catch (const PlanError& error) {
      fail(work.source(), fmt::format("{}.{:.80} {}", floor.check, work.str(), error.what()));
    }
    return floor;
  }

  std::string path_;
};

}  // namespace

std::vector<Expectation> read_expectations(const std::string& path) {
  return ExpectFile(path).read();
}

}  // namespace assay
