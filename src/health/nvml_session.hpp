// The NVIDIA GPUs that this process may open. Between two readings, it collects their Xids.
#pragma once

#include <assay/report.hpp>
#include <functional>

#include "health/nvml_library.hpp"

namespace assay::health::nvml {

class Session {
 public:
  Session();

  /// Why NVML did not start.
  [[nodiscard]] const std::optional<Unread>& problem() const { return problem_; }
  [[nodiscard]] bool has_cards() const { return !cards_.empty(); }
  /// Adds a part for each GPU, and the Xids since the last call. `announce` is told of each GPU
  /// before it is asked.
  void read(Health& health, const std::function<void(const std::string&)>& announce);

 private:
  struct Card {
    Handle device = nullptr;
    PartHealth identity;
    Status opened = kSuccess, watched = kNotSupported;
  };

  void open(unsigned index, Card& card);
  void add_xids(Health& health) const;

  Library library_;
  std::optional<Unread> problem_;
  Handle events_ = nullptr;
  std::vector<Card> cards_;
  bool first_ = true;
};

}  // namespace assay::health::nvml
