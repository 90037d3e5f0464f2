#include "health/smi_fields.hpp"

#include <fmt/format.h>

#include <assay/plan.hpp>
#include <pugixml.hpp>

#include "core/text.hpp"
#include "health/scan.hpp"
#include "host/files.hpp"

namespace assay::health {
namespace {

constexpr std::size_t kMostGpus = 1024;
// Fields beyond these limits are none that assay reads.
constexpr std::size_t kDeepestField = 5, kLongestName = 64, kLongestValue = 128;

SmiGpu& add_gpu(SmiOutput& output, std::string id) {
  if (output.gpus.size() == kMostGpus)
    throw PlanError(fmt::format("it has more than {} GPUs", kMostGpus));
  return output.gpus.emplace_back(SmiGpu{std::move(id)});
}

/// "Unable to determine the device handle for GPU0000:3B:00.0: Unknown Error". Newer drivers put
/// "GPU3: " before the address.
void add_unopened_gpu(std::string_view line, SmiOutput& output) {
  if (!take(line, "Unable to determine the device handle for GPU")) return;
  take_blanks(line);
  auto address = take_pci_address(line);
  const auto index = address ? std::nullopt : take_number(line);
  if (take(line, ": ") && !address) address = take_pci_address(line);
  take(line, ": ");
  add_gpu(output, address.value_or(fmt::format("GPU {}", index.value_or(0)))).error =
      line.substr(0, kLongestValue);
}

/// A line is "NAME : VALUE" or a heading, and its indent says which heading it is under.
void parse_text(std::string_view text, bool only_errors, SmiOutput& output) {
  std::vector<std::pair<std::size_t, std::string>> headings;  // each with its indent and its path
  while (!text.empty()) {
    const std::string_view whole = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(text.size(), whole.size() + 1));
    const std::string_view line = trim(whole);
    if (line.empty()) continue;
    add_unopened_gpu(line, output);
    if (only_errors) continue;
    const std::size_t indent = whole.find_first_not_of(" \t");
    while (!headings.empty() && headings.back().first >= indent) headings.pop_back();
    if (std::string_view rest = line; take(rest, "GPU ")) {
      if (const auto address = take_pci_address(rest); address && rest.empty()) {
        add_gpu(output, *address);
        headings = {{indent, ""}};
        continue;
      }
    }
    const std::size_t colon = line.find(':');
    const std::string name(trim(line.substr(0, std::min(colon, kLongestName))));
    const std::string_view value =
        colon == std::string_view::npos ? "" : trim(line.substr(colon + 1));
    if (name == "Attached GPUs") output.attached = leading_number(value).value_or(0);
    if (name == "Driver Version") output.driver = value.substr(0, kLongestValue);
    if (headings.empty() || headings.size() > kDeepestField) continue;
    const std::string path = headings.back().second + name;
    if (!value.empty()) output.gpus.back().fields.emplace(path, value.substr(0, kLongestValue));
    headings.emplace_back(indent, path + "/");
  }
}

void add_elements(pugi::xml_node parent, const std::string& prefix, std::size_t depth,
                  SmiGpu& gpu) {
  for (const pugi::xml_node child : parent.children()) {
    if (child.type() != pugi::node_element) continue;
    const std::string path =
        prefix + std::string(std::string_view(child.name()).substr(0, kLongestName));
    if (const std::string_view value = trim(child.child_value()); !value.empty())
      gpu.fields.emplace(path, value.substr(0, kLongestValue));
    if (depth < kDeepestField) add_elements(child, path + "/", depth + 1, gpu);
  }
}

void parse_xml(std::string_view text, SmiOutput& output) {
  // A shell's prompt may stand round the document, or between two.
  constexpr std::string_view kStart = "<nvidia_smi_log", kEnd = "</nvidia_smi_log>";
  while (has(text, kStart)) {
    text.remove_prefix(text.find(kStart));
    const std::size_t end = text.find(kEnd);
    if (end == std::string_view::npos)
      throw PlanError("its XML is cut off before </nvidia_smi_log>");
    pugi::xml_document document;
    if (const auto parsed = document.load_buffer(text.data(), end + kEnd.size(),
                                                 pugi::parse_default, pugi::encoding_utf8);
        !parsed)
      throw PlanError(fmt::format("its XML is not valid: {}", parsed.description()));
    const pugi::xml_node log = document.document_element();
    output.attached = log.child("attached_gpus").text().as_uint();
    output.driver = trim(log.child_value("driver_version")).substr(0, kLongestValue);
    for (const pugi::xml_node element : log.children("gpu")) {
      std::string_view id = element.attribute("id").value();
      const std::string numbered = fmt::format("GPU {}", output.gpus.size());
      add_elements(element, "", 1, add_gpu(output, take_pci_address(id).value_or(numbered)));
    }
    text.remove_prefix(end + kEnd.size());
  }
}

}  // namespace

SmiOutput parse_smi_output(std::string_view text) {
  SmiOutput output;
  output.is_xml = has(text, "<nvidia_smi_log");
  parse_text(text, output.is_xml, output);
  if (output.is_xml) parse_xml(text, output);
  return output;
}

}  // namespace assay::health
