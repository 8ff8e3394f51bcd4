#include "rank_worker/supervisor/executor_link.hpp"

#include <algorithm>
#include <csignal>

#include "common/support/clock.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

using Phase = Progress::Phase;

constexpr double kSetupLimitS = 300;
/// A reference is written to be plain, not fast.
constexpr double kReferenceFactor = 10;
constexpr int kMaxFailedStarts = 2;
constexpr int kMaxInterruptions = 2;

}  // namespace

ExecutorLink::ExecutorLink(Probe probe, std::string arch, std::size_t device,
                           std::shared_ptr<Build> support, double timeout_s)
    : backend_(std::move(probe.backend)),
      arch_(std::move(arch)),
      device_(device),
      support_(std::move(support)),
      timeout_s_(timeout_s),
      child_(std::move(probe.executor)) {
  open();
}

void ExecutorLink::open() {
  opened_ = false;
  wanted_.reset();
  child_->channel().send(ToExecutor(Open{device_, support_->key}));
  expect({Phase::setup});
}

void ExecutorLink::run(Execute job, std::vector<std::shared_ptr<Build>> builds) {
  builds_ = std::move(builds);
  interruptions_ = 0;
  if (const auto known = hung_references_.find(job.data_key); known != hung_references_.end()) {
    known_outcome_ = known->second;
  } else {
    child_->forget_output();
    child_->channel().send(ToExecutor(job));
  }
  job_ = std::move(job);
  expect({Phase::setup});
}

void ExecutorLink::expect(const Progress& progress) {
  phase_ = progress.phase;
  limit_s_ = timeout_s_;
  if (phase_ == Phase::reference) limit_s_ = kReferenceFactor * std::max(timeout_s_, 1.0);
  if (phase_ == Phase::setup) limit_s_ = std::max(timeout_s_, kSetupLimitS);
  deadline_s_ = now_s() + limit_s_ + progress.extra_s;
}

void ExecutorLink::send_wanted_binary() {
  if (!wanted_) return;
  const auto found = std::ranges::find(builds_, *wanted_, &Build::key);
  const Build& build = found == builds_.end() ? *support_ : **found;
  // Waiting for the support kernels' build is not the executor's fault.
  if (phase_ == Phase::setup) expect({Phase::setup});
  if (!build.result) return;
  child_->channel().send(ToExecutor(*build.result));
  wanted_.reset();
}

std::optional<Outcome> ExecutorLink::step() {
  if (known_outcome_) {
    job_.reset();
    return std::exchange(known_outcome_, std::nullopt);
  }
  child_->output();
  while (auto message = child_->channel().receive<FromExecutor>(false)) {
    if (auto* outcome = std::get_if<Outcome>(&*message)) {
      job_.reset();
      return std::move(*outcome);
    }
    if (const auto* fault = std::get_if<Fault>(&*message)) return replace(fault->message, false);
    if (const auto* progress = std::get_if<Progress>(&*message)) expect(*progress);
    if (const auto* need = std::get_if<NeedBinary>(&*message)) wanted_ = need->key;
    if (std::holds_alternative<Opened>(*message)) {
      opened_ = true;
      failed_starts_ = 0;
      if (job_) child_->channel().send(ToExecutor(*job_));
      expect({Phase::setup});
    }
  }
  send_wanted_binary();
  const bool late = !idle() && now_s() > deadline_s_;
  if (late || child_->channel().closed()) return replace("", late);
  return std::nullopt;
}

std::optional<Outcome> ExecutorLink::replace(const std::string& fault, bool late) {
  const Ending ending = child_->end();
  std::string message = fault.empty() ? "the executor " + ending.describe() : fault;
  if (late) message = "an execution took longer than " + format_duration(limit_s_);
  if (const std::string printed = printable(child_->output(), 4096); !printed.empty())
    message += "\n" + printed;
  if (!opened_ && ++failed_starts_ > kMaxFailedStarts)
    fail("cannot use the {} device: {}", backend_, message);

  // A kill from outside says nothing about the trial, which runs again in the new executor.
  const bool interrupted =
      !late && fault.empty() && ending.signal == SIGKILL && interruptions_++ < kMaxInterruptions;
  std::optional<Outcome> outcome;
  if (opened_ && job_ && !interrupted) {
    if (phase_ == Phase::reference) message = "in the reference: " + message;
    if (phase_ == Phase::setup) message = "while loading or checking: " + message;
    outcome = Outcome{late ? Status::timeout : Status::crash, message};
    if (late && phase_ == Phase::reference) hung_references_[job_->data_key] = *outcome;
    job_.reset();
  }
  child_ = start_executor(backend_, arch_);
  open();
  return outcome;
}

}  // namespace ksweep
