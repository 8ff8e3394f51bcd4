#pragma once

#include <unordered_map>

#include "common/sweep/run_options.hpp"
#include "rank_worker/supervisor/backend.hpp"
#include "rank_worker/supervisor/compiler_pool.hpp"

namespace ksweep::worker {

/// No executor can use the device any more.
class DeviceUnusable : public Error {
 public:
  using Error::Error;
};

/// Supervises the executor: gives it one trial at a time, times it out, and replaces it after a
/// fault or a hang, since a GPU fault is permanent for the process that caused it. The trial is
/// blamed only once the new executor has found the device sound. A wrong or crashed trial runs
/// once more in a fresh executor, and is flaky if it passes there.
class ExecutorSupervisor {
 public:
  /// Takes over the probe's executor.
  ExecutorSupervisor(DetectedBackend probe, std::string arch, OpenDevice request,
                     std::shared_ptr<Build> support, const RunOptions& options);

  /// The device is open, and no trial is running.
  [[nodiscard]] bool idle() const { return opened_ && !job_; }
  void run(RunTrial job, std::vector<std::shared_ptr<Build>> builds);
  /// For how long the last trial has held the device.
  [[nodiscard]] double held_s() const;

  /// The outcome, once the trial has ended. Throws DeviceUnusable.
  std::optional<Outcome> step();
  void watch(std::vector<pollfd>& descriptors) const { child_->watch(descriptors); }
  void kill() const { child_->kill(); }

 private:
  void open();
  void send_job(const RunTrial& job);
  bool repeat_failure();
  void expect(const PhaseStarted& progress);
  void take(FromExecutor message);
  void send_wanted_binary();
  void on_death(const std::string& fault, bool late);
  void on_failed_start(const std::string& message);
  void replace();

  std::string backend_;
  std::string arch_;
  OpenDevice request_;
  std::shared_ptr<Build> support_;
  double timeout_s_;
  double turn_limit_s_;  ///< For a wait while the other executors on a shared device have theirs.

  bool confirm_;

  std::unique_ptr<Child> child_;
  bool fresh_ = true;  ///< It has had no trial.
  bool opened_ = false;
  int failed_starts_ = 0;
  double patient_until_s_ = 0;
  std::optional<BinaryKey> wanted_;
  PhaseStarted::Phase phase_ = PhaseStarted::Phase::setup;
  ExtraCheck extra_check_ = ExtraCheck::none;
  double limit_s_ = 0;
  double deadline_s_ = 0;
  std::optional<double> waiting_since_s_;

  std::optional<RunTrial> job_;
  std::vector<std::shared_ptr<Build>> builds_;
  double started_s_ = 0;  ///< Less any wait for a turn.
  int interruptions_ = 0;
  std::optional<Outcome> outcome_;        ///< Given out once the device is open.
  std::optional<Outcome> first_failure_;  ///< While the trial runs again.
  /// By data key. A reference that hangs would otherwise do so for every config.
  std::unordered_map<std::uint64_t, Outcome> hung_references_;
  /// By data key: the extra checks in which the reference crashed or hung.
  std::unordered_map<std::uint64_t, std::vector<ExtraCheck>> skipped_checks_;
};

}  // namespace ksweep::worker
