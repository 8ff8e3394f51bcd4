#include "rank_worker/supervisor/executor_supervisor.hpp"

#include <algorithm>
#include <csignal>

#include "common/support/clock.hpp"
#include "common/support/format.hpp"
#include "common/support/overloaded.hpp"
#include "common/support/text.hpp"

namespace ksweep::worker {
namespace {

using Phase = PhaseStarted::Phase;

constexpr double kSetupLimitS = 300;
/// A reference is written to be plain, not fast.
constexpr double kReferenceFactor = 10;
/// For the reference on other inputs, on top of a multiple of its first time.
constexpr double kRerunLimitS = 5;
constexpr int kMaxFailedStarts = 2;
/// A driver may be resetting the device after a fault.
constexpr double kResetS = 5;
constexpr int kMaxInterruptions = 2;

}  // namespace

ExecutorSupervisor::ExecutorSupervisor(DetectedBackend probe, std::string arch, OpenDevice request,
                                       std::shared_ptr<Build> support, const RunOptions& options)
    : backend_(std::move(probe.backend)),
      arch_(std::move(arch)),
      request_(std::move(request)),
      support_(std::move(support)),
      timeout_s_(options.timeout_s),
      turn_limit_s_(
          static_cast<double>(request_.sharers - 1) *
          (options.stall_timeout_s + ((kReferenceFactor + 2) * std::max(timeout_s_, 1.0)))),
      confirm_(options.confirm),
      child_(std::move(probe.executor)) {
  open();
}

void ExecutorSupervisor::open() {
  opened_ = false;
  fresh_ = true;
  wanted_.reset();
  waiting_since_s_.reset();
  child_->channel().send(ToExecutor(request_));
  expect({Phase::setup});
}

void ExecutorSupervisor::run(RunTrial job, std::vector<std::shared_ptr<Build>> builds) {
  builds_ = std::move(builds);
  interruptions_ = 0;
  started_s_ = unsuspended_s();
  if (const auto known = skipped_checks_.find(job.data_key); known != skipped_checks_.end())
    job.skipped = known->second;
  if (const auto known = hung_references_.find(job.data_key); known != hung_references_.end()) {
    outcome_ = known->second;
  } else {
    send_job(job);
  }
  job_ = std::move(job);
  expect({Phase::setup});
}

void ExecutorSupervisor::send_job(const RunTrial& job) {
  fresh_ = false;
  child_->forget_output();
  child_->channel().send(ToExecutor(job));
}

/// False if the outcome stands.
bool ExecutorSupervisor::repeat_failure() {
  if (!job_ || !outcome_) return false;
  if (first_failure_) {
    first_failure_->flaky = is_timed(outcome_->status);
    outcome_ = std::exchange(first_failure_, std::nullopt);
    return false;
  }
  if (!confirm_ || (outcome_->status != Status::wrong && outcome_->status != Status::crash))
    return false;
  first_failure_ = std::exchange(outcome_, std::nullopt);
  expect({Phase::setup});
  fresh_ ? send_job(*job_) : replace();
  return true;
}

double ExecutorSupervisor::held_s() const { return unsuspended_s() - started_s_; }

void ExecutorSupervisor::expect(const PhaseStarted& progress) {
  phase_ = progress.phase;
  extra_check_ = progress.check;
  limit_s_ = timeout_s_;
  if (phase_ == Phase::reference) limit_s_ = kReferenceFactor * std::max(timeout_s_, 1.0);
  if (phase_ == Phase::reference && extra_check_ != ExtraCheck::none) limit_s_ = kRerunLimitS;
  if (phase_ == Phase::setup) limit_s_ = std::max(timeout_s_, kSetupLimitS);
  deadline_s_ = unsuspended_s() + limit_s_ + progress.extra_s;
}

void ExecutorSupervisor::send_wanted_binary() {
  if (!wanted_) return;
  const auto found = std::ranges::find(builds_, *wanted_, &Build::key);
  const Build& build = found == builds_.end() ? *support_ : **found;
  // Waiting for the support kernels' build is not the executor's fault.
  if (phase_ == Phase::setup) expect({Phase::setup});
  if (!build.result) return;
  child_->channel().send(ToExecutor(*build.result));
  wanted_.reset();
}

void ExecutorSupervisor::take(FromExecutor message) {
  std::visit(Overloaded{[](const DeviceList&) {},
                        [&](const DeviceOpened&) {
                          opened_ = true;
                          failed_starts_ = 0;
                          if (job_ && !outcome_) send_job(*job_);
                          expect({Phase::setup});
                        },
                        [&](const PhaseStarted& progress) { expect(progress); },
                        [&](const WaitingForGpuLock& turn) {
                          const double waited_s =
                              unsuspended_s() - waiting_since_s_.value_or(unsuspended_s());
                          deadline_s_ += waited_s;
                          started_s_ += waited_s;
                          waiting_since_s_ =
                              turn.waiting ? std::optional(unsuspended_s()) : std::nullopt;
                        },
                        [&](const NeedBinary& need) { wanted_ = need.key; },
                        [&](Outcome& outcome) { outcome_ = std::move(outcome); },
                        [&](SelfTestFailed& doubt) {
                          outcome_ = std::move(doubt.outcome);
                          replace();
                        },
                        [&](const DeviceFault& fault) {
                          if (fault.permanent) throw DeviceUnusable(fault.message);
                          on_death(fault.message, false);
                        }},
             message);
}

std::optional<Outcome> ExecutorSupervisor::step() {
  while (!opened_ || !outcome_ || repeat_failure()) {
    auto message = child_->channel().receive<FromExecutor>(false);
    if (message) {
      take(std::move(*message));
      continue;
    }
    child_->output();
    send_wanted_binary();
    if (unsuspended_s() - waiting_since_s_.value_or(INFINITY) > turn_limit_s_)
      throw DeviceUnusable("another process has kept its turn for over " +
                           format_duration(turn_limit_s_));
    const bool late = !idle() && unsuspended_s() > deadline_s_ && !waiting_since_s_;
    if (late || child_->channel().closed()) on_death("", late);
    return std::nullopt;
  }
  job_.reset();
  return std::exchange(outcome_, std::nullopt);
}

void ExecutorSupervisor::on_death(const std::string& fault, bool late) {
  const ExitStatus ending = child_->end();
  std::string message = fault.empty() ? "the executor " + ending.describe() : fault;
  if (late) message = "an execution took longer than " + format_duration(limit_s_);
  if (const std::string printed = sanitize_output(child_->output(), 4096); !printed.empty())
    message += "\n" + printed;
  // A kill from outside says nothing about the trial, which runs again in the new executor.
  const bool killed = !late && fault.empty() && ending.signal == SIGKILL;
  if (!opened_) {
    on_failed_start(message);
  } else if (job_ && !killed && extra_check_ != ExtraCheck::none) {
    job_->skipped.push_back(extra_check_);
    if (phase_ == Phase::reference) skipped_checks_[job_->data_key].push_back(extra_check_);
  } else if (job_ && (!killed || interruptions_++ >= kMaxInterruptions)) {
    if (phase_ == Phase::reference) message = "in the reference: " + message;
    if (phase_ == Phase::setup) message = "while loading or checking: " + message;
    outcome_ = Outcome{late ? Status::timeout : Status::crash, message};
    if (late && phase_ == Phase::reference) hung_references_[job_->data_key] = *outcome_;
  }
  replace();
}

void ExecutorSupervisor::on_failed_start(const std::string& message) {
  if (++failed_starts_ > kMaxFailedStarts && unsuspended_s() > patient_until_s_)
    throw DeviceUnusable(message);
}

void ExecutorSupervisor::replace() {
  child_->end();
  if (opened_) patient_until_s_ = unsuspended_s() + kResetS;
  child_ = start_executor(backend_, arch_);
  open();
}

}  // namespace ksweep::worker
