// Rank 0's view of a job. It knows no MPI and no clock: messages and elapsed time are passed in.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "cluster/link_rounds.hpp"
#include "cluster/messages.hpp"

namespace assay::cluster {

struct Outgoing {
  int to;
  Message message;
};

class Coordinator {
 public:
  /// For all ranks to stop their workers and answer.
  static constexpr double kHaltSeconds = 5;

  Coordinator(int size, double timeout_seconds, std::optional<LinkTask> links = std::nullopt);
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;

  void receive(int rank, Message message);
  /// Advances the timeouts, releases a barrier that all ranks have reached, and returns what
  /// there is to send.
  std::vector<Outgoing> poll(double seconds);

  /// No rank is running any more.
  [[nodiscard]] bool all_ended() const { return running_ == 0; }
  /// No rank and no link timed out.
  [[nodiscard]] bool clean() const { return clean_; }
  /// Whether the report has changed since this was last asked.
  bool take_change() { return std::exchange(changed_, false); }
  /// Of all ranks, and not yet judged.
  [[nodiscard]] Report report() const&;
  [[nodiscard]] Report report() &&;

 private:
  struct Member {
    std::string host;
    Report report;
    RankState state = RankState::kRunning;
    std::optional<Stage> waiting;
    double silent_seconds = 0;
  };

  template <class Members>
  static Report merge_reports(Members& members);
  void handle(Member& member, ReportUpdate update);
  void end(Member& member, RankState state);
  void release();
  /// Also chooses the ranks whose links are measured.
  void give_shares(const std::vector<int>& ranks, std::vector<BarrierReleased>& replies);

  std::vector<Member> members_;
  std::size_t running_;
  double timeout_seconds_;
  std::optional<LinkTask> links_;
  std::optional<LinkRounds> rounds_;
  std::optional<double> halted_seconds_;
  bool clean_ = true, changed_ = false;
  std::vector<Outgoing> outbox_;
};

}  // namespace assay::cluster
