#include "checks/model/products.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "model/dtype.hpp"

namespace assay::checks::model {
namespace {

double real(std::uint64_t count) { return static_cast<double>(count); }

/// Of all pairs of a query and a key, those in which the key is among the last `window` tokens.
double unmasked_pairs(std::uint64_t context, std::uint64_t window) {
  const double seen = real(std::min(context, window));
  return (seen * (seen + 1) / 2 + (real(context) - seen) * seen) / real(context) / real(context);
}

/// Lists one phase's products in the order in which a layer runs them.
class PhaseLister {
 public:
  PhaseLister(const Setup& setup, Phase phase, std::vector<Work>& works)
      : model_(setup.shard()),
        phase_(phase),
        batch_(setup.batch),
        context_(setup.context),
        tokens_(batch_ * (phase == Phase::kPrefill ? context_ : 1)),
        works_(works) {}

  void list() {
    const double layers = real(model_.layers);
    const std::uint64_t queries = model_.heads * model_.head_width;
    const std::uint64_t keys = model_.key_value_heads * model_.head_width;
    if (model_.design.fused) {
      add_weights("qkv", {tokens_, queries + 2 * keys, model_.width}, layers);
    } else {
      add_weights("query", {tokens_, queries, model_.width}, layers);
      add_weights("key+value", {tokens_, keys, model_.width}, 2 * layers);
    }
    phase_ == Phase::kPrefill ? add_prefill_attention() : add_decode_attention();
    add_weights("output", {tokens_, model_.width, queries}, layers);
    add_mlp("", tokens_, model_.mlp_width, real(model_.layers - model_.experts.layers));
    if (model_.experts.layers > 0) add_experts();
    // Only the last token of each sequence needs them.
    add("logits", {batch_, model_.vocabulary, model_.width}, 1, true);
  }

 private:
  void add(const std::string& name, const Shape& shape, double count, bool transposed_b) {
    if (count == 0) return;
    works_.push_back(
        {{phase_, name, shape.m, shape.n, shape.k, count, count * operations(Dtype::kFp32, shape)},
         transposed_b});
  }

  void add_weights(const std::string& name, const Shape& shape, double count) {
    add(name, shape, count, model_.design.transposed);
  }

  void add_mlp(const std::string& prefix, std::uint64_t rows, std::uint64_t inner, double count) {
    const std::uint64_t matrices = model_.design.gated ? 2 : 1;
    const std::uint64_t together = model_.design.fused ? matrices : 1;
    add_weights(prefix + (model_.design.gated ? "gate+up" : "up"),
                {rows, together * inner, model_.width}, count * real(matrices / together));
    add_weights(prefix + "down", {rows, model_.width, inner}, count);
  }

  /// Each token is taken to choose its experts at random, as a router is trained to.
  void add_experts() {
    const Experts& experts = model_.experts;
    const double layers = real(experts.layers);
    const double choices = real(tokens_ * experts.active);
    const double missed = std::pow(1 - real(experts.active) / real(experts.count), real(tokens_));
    const double rows = std::max(1.0, std::round(choices / (real(experts.count) * (1 - missed))));
    const std::uint64_t routes = experts.count + (experts.shared_width > 0 ? 1 : 0);
    add_weights("router", {tokens_, routes, model_.width}, layers);
    add_mlp("expert ", static_cast<std::uint64_t>(rows), experts.width, layers * choices / rows);
    if (experts.shared_width > 0) add_mlp("shared ", tokens_, experts.shared_width, layers);
  }

  /// The heads that share keys and values are rows of one product, so each is read only once.
  void add_attention(const std::string& prefix, std::uint64_t queries, std::uint64_t keys,
                     std::uint64_t layers) {
    const std::uint64_t rows = queries * (model_.heads / model_.key_value_heads);
    const double count = real(layers * model_.key_value_heads * batch_);
    add(prefix + "scores", {rows, keys, model_.head_width}, count, true);
    add(prefix + "values", {rows, model_.head_width, keys}, count, false);
  }

  void add_prefill_attention() {
    const std::size_t first = works_.size();
    add_attention("", context_, context_, model_.layers);
    const double windowed = real(model_.window_layers) / real(model_.layers);
    for (std::size_t i = first; i < works_.size(); ++i) {
      works_[i].tiled = true;
      works_[i].product.unmasked_share = (1 - windowed) * unmasked_pairs(context_, context_) +
                                         windowed * unmasked_pairs(context_, model_.window);
    }
  }

  void add_decode_attention() {
    const std::uint64_t cut_off = context_ > model_.window ? model_.window_layers : 0;
    add_attention("", 1, context_, model_.layers - cut_off);
    add_attention(cut_off == model_.layers ? "" : "window ", 1, model_.window, cut_off);
  }

  Decoder model_;
  Phase phase_;
  std::uint64_t batch_, context_, tokens_;
  std::vector<Work>& works_;
};

}  // namespace

std::vector<Work> works_of(const Setup& setup) {
  std::vector<Work> works;
  for (const Phase phase : {Phase::kPrefill, Phase::kDecode})
    PhaseLister(setup, phase, works).list();
  return works;
}

}  // namespace assay::checks::model
