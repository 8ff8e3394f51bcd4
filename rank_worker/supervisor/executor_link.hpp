#pragma once

#include <unordered_map>

#include "rank_worker/supervisor/backend.hpp"
#include "rank_worker/supervisor/compiler_pool.hpp"

namespace ksweep {

/// Supervises the executor: gives it one trial at a time, times it out, and replaces it after a
/// fault or a hang, since a GPU fault is permanent for the process that caused it.
class ExecutorLink {
 public:
  /// Takes over the probe's executor.
  ExecutorLink(Probe probe, std::string arch, std::size_t device, std::shared_ptr<Build> support,
               double timeout_s);

  /// The device is open, and no trial is running.
  [[nodiscard]] bool idle() const { return opened_ && !job_; }
  void run(Execute job, std::vector<std::shared_ptr<Build>> builds);

  /// The outcome, once the trial has ended. Throws if no executor can open the device.
  std::optional<Outcome> step();
  void watch(std::vector<pollfd>& descriptors) const { child_->watch(descriptors); }
  void kill() const { child_->kill(); }

 private:
  void open();
  void expect(const Progress& progress);
  void send_wanted_binary();
  std::optional<Outcome> replace(const std::string& fault, bool late);

  std::string backend_;
  std::string arch_;
  std::size_t device_;
  std::shared_ptr<Build> support_;
  double timeout_s_;

  std::unique_ptr<Child> child_;
  bool opened_ = false;
  int failed_starts_ = 0;
  std::optional<BinaryKey> wanted_;
  Progress::Phase phase_ = Progress::Phase::setup;
  double limit_s_ = 0;
  double deadline_s_ = 0;

  std::optional<Execute> job_;
  std::vector<std::shared_ptr<Build>> builds_;
  int interruptions_ = 0;
  /// By data key. A reference that hangs would otherwise do so for every config.
  std::unordered_map<std::uint64_t, Outcome> hung_references_;
  std::optional<Outcome> known_outcome_;
};

}  // namespace ksweep
