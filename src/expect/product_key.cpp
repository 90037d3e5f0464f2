#include "expect/product_key.hpp"

#include <array>
#include <vector>

#include "core/text.hpp"
#include "diagnose/floors.hpp"
#include "model/names.hpp"
#include "model/parse.hpp"

namespace assay {

Floor product_floor(const std::string& check, std::string_view key) {
  constexpr const char* kForm = "a type and one shape, such as \"fp32 1x4096x4096 NT batch 8\"";
  std::vector<std::string> words = split(lower(key), ' ');
  std::erase(words, "");
  const std::string dtype = name_of(parse_dtype(words.size() > 1 ? words[0] : key));
  if (words.size() <= 1) return {check, "", dtype, {}};

  const std::vector<Shape> shapes = parse_shapes(words[1]);
  if (shapes.size() != 1) throw_bad_value(key, kForm);
  const auto [m, n, k] = shapes[0];
  Result product{.check = check, .params = {{"dtype", dtype}, {"m", m}, {"n", n}, {"k", k}}};
  std::size_t at = 2;
  if (at < words.size() && contains(std::array{"nn", "nt", "tn", "tt"}, words[at])) {
    product.params["transpose"] =
        std::string(words[at][0] == 't' ? "a" : "") + (words[at][1] == 't' ? "b" : "");
    ++at;
  }
  if (at + 2 == words.size() && words[at] == "batch") {
    const std::uint64_t batch = parse_count(words[at + 1]);
    if (batch == 0) throw_bad_value(key, kForm);
    if (batch > 1) product.params["batch"] = batch;
  } else if (at != words.size()) {
    throw_bad_value(key, kForm);
  }
  return floor_from(product);
}

}  // namespace assay
