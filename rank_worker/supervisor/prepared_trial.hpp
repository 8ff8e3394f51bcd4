#pragma once

#include "common/plan/planner.hpp"
#include "common/protocol/rank_messages.hpp"
#include "rank_worker/supervisor/builder.hpp"

namespace ksweep::worker {

/// A trial on its way through a worker: planned, with its binaries ordered.
class PreparedTrial {
 public:
  PreparedTrial(Task task, Planner& planner, Builder& builder, bool build_only);

  [[nodiscard]] const Task& task() const { return task_; }
  [[nodiscard]] std::uint64_t problem_key() const { return problem_key_; }
  [[nodiscard]] const std::vector<std::shared_ptr<Build>>& builds() const { return builds_; }

  /// Nothing is left to build. A command family's build is ordered here, once the config applies.
  [[nodiscard]] bool built();
  /// Once built: its outcome, if it cannot go to the device.
  [[nodiscard]] std::optional<Outcome> refusal(const DeviceFacts& device) const;
  [[nodiscard]] RunTrial execution(std::uint64_t seed, const TimingPolicy& timing) const;

  /// The record of its outcome, but for who made it and when.
  [[nodiscard]] Record record(Outcome outcome, const DeviceFacts& device) const;
  /// The samples' median, or NaN if no device could be that fast.
  [[nodiscard]] double credible_time_us(const std::vector<float>& samples_us,
                                        const DeviceFacts& device) const;

 private:
  [[nodiscard]] std::optional<Outcome> mismatch(const Program& program, const Launch& launch,
                                                const DeviceFacts& device) const;

  Builder* builder_;
  bool build_deferred_ = false;
  Task task_;
  std::uint64_t problem_key_;
  Plan plan_;
  std::optional<Outcome> refusal_;
  std::vector<std::shared_ptr<Build>> builds_;
};

}  // namespace ksweep::worker
