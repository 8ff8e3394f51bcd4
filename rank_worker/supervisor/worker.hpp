#pragma once

#include "common/protocol/rank_messages.hpp"
#include "rank_worker/supervisor/platform.hpp"

namespace ksweep::worker {

/// A rank's worker. It never blocks on a child for long and never touches the device: its owner
/// passes it messages, calls `step`, and sleeps on its descriptors in between.
class Worker {
 public:
  using Send = std::function<void(const FromWorker&)>;

  explicit Worker(Send send, Platform& platform = Platform::real());
  ~Worker();

  // If one of these two cannot go on, it ends the children and sends `DeviceLost` or `FatalError`.
  void handle(ToWorker message);
  void step();

  void watch(std::vector<pollfd>& descriptors) const;
  /// Whether it has sent `Goodbye`.
  [[nodiscard]] bool finished() const { return finished_; }

 private:
  class Session;

  void guarded(const std::function<void()>& action);

  Send send_;
  Platform* platform_;
  std::unique_ptr<Session> session_;
  bool finished_ = false;
};

}  // namespace ksweep::worker
