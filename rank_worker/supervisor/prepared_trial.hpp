#pragma once

#include "common/plan/planner.hpp"
#include "common/protocol/rank_messages.hpp"
#include "rank_worker/supervisor/preparer.hpp"

namespace ksweep::worker {

/// A trial on its way through a worker: it is planned, and its builds are ordered.
class PreparedTrial {
 public:
  PreparedTrial(Task task, const Family& family, Planner& planner, Preparer& preparer);

  [[nodiscard]] const Task& task() const { return task_; }
  /// Equal for all trials of one problem of one operation, whatever their family.
  [[nodiscard]] std::uint64_t problem_key() const { return problem_key_; }
  [[nodiscard]] const Builds& builds() const { return builds_; }

  /// Orders the builds that are due, and returns true once all have ended. The functions below
  /// may be called only after that.
  bool advance_builds();
  /// The trial's outcome, if it cannot run on the device.
  [[nodiscard]] std::optional<Outcome> refusal(const DeviceFacts& device) const;
  [[nodiscard]] RunTrial request(std::uint64_t seed, const TimingPolicy& timing) const;

  /// The record of an outcome, without its family, rank and time stamp.
  [[nodiscard]] Record record(Outcome outcome, const DeviceFacts& device) const;
  /// The samples' median, or NaN if no device could be that fast.
  [[nodiscard]] double credible_time_us(const std::vector<float>& samples_us,
                                        const DeviceFacts& device) const;

 private:
  const Family* family_;
  Preparer* preparer_;
  Task task_;
  std::uint64_t problem_key_;
  Plan plan_;
  std::optional<Outcome> refusal_;  ///< From planning.
  Builds builds_;
  bool built_ = false;
};

}  // namespace ksweep::worker
