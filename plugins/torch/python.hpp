// The user's Python, running server.py in a process of its own. Nothing is built against PyTorch,
// so any version of it can be measured.
#pragma once

#include <sys/types.h>

#include <assay/sdk/backend.hpp>
#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace assay::pytorch {

/// One argument of a request, as JSON.
class Argument {
 public:
  /// The text needs no escapes.
  Argument(const char* word) : json_('"' + std::string(word) + '"') {}
  Argument(std::integral auto number) : json_(std::to_string(number)) {}
  Argument(double number);
  static Argument list(const std::vector<Argument>& items);

  [[nodiscard]] const std::string& json() const { return json_; }

 private:
  Argument() = default;

  std::string json_;
};

/// The name of a method of server.py's Server, and its arguments.
using Request = std::vector<Argument>;
using Fields = std::vector<std::string>;

/// PyTorch is installed, but it crashed, or raised an error that says nothing about the device.
class Broken : public sdk::Failure {
 public:
  explicit Broken(const std::string& reason) : sdk::Failure(ASSAY_UNAVAILABLE, reason) {}
};

class Python : public sdk::Interface {
 public:
  /// Starts ASSAY_PYTHON, or else the python3 in PATH, and waits until it has imported torch.
  /// Throws ASSAY_UNAVAILABLE if there is no PyTorch.
  Python();
  /// Waits for its end, so that the next worker does not find it on the GPU.
  ~Python() override;

  /// `payload` is sent after the request. Throws sdk::Failure unless the status is "ok".
  Fields call(const Request& request, std::string_view payload = {});
  /// The raw bytes that follow a reply.
  void receive(std::span<char> bytes);

  /// From here on, a Broken PyTorch ends this process, as a library that was loaded into it would.
  /// The supervisor then treats both alike.
  void share_fate() { shares_fate_ = true; }

 private:
  void start();
  void send(std::string_view bytes);
  Fields reply();
  [[noreturn]] void report_end();
  void stop() noexcept;

  std::string program_;
  pid_t pid_ = 0;
  int socket_ = -1;
  std::string unread_;
  bool shares_fate_ = false;
};

}  // namespace assay::pytorch
