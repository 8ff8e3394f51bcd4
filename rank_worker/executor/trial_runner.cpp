#include "rank_worker/executor/trial_runner.hpp"

#include <algorithm>

#include "common/support/error.hpp"
#include "rank_worker/executor/guarded_buffer.hpp"
#include "rank_worker/executor/trial_run.hpp"

namespace ksweep::worker {
namespace {

constexpr std::size_t kMaxProblems = 256;
constexpr std::size_t kHostBytesKept = std::size_t{256} << 20U;
/// With the extra checks, a problem's buffers are held up to this many times.
constexpr std::size_t kCopiesWithExtras = 8;

RunTrial without_extra_checks(RunTrial job) {
  job.skipped = {ExtraCheck::all};
  return job;
}

}  // namespace

TrialRunner::TrialRunner(Device& device, const DeviceFacts& facts, BinaryKey support,
                         const Modules::Fetch& fetch, Announce announce)
    : support_(device, facts, support, fetch),
      modules_(device, fetch),
      launchers_({&device, &support_.facts(), &modules_}),
      stage_(support_, launchers_),
      reference_stage_(support_, launchers_),
      timer_(support_),
      announce_(std::move(announce)) {}

Outcome TrialRunner::run(const RunTrial& job) try {
  modules_.trim();
  for (const Program* program : {&job.kernel, &job.reference}) {
    for (const Launch& launch : program->launches) launchers_.of(launch).prepare(launch, job);
  }
  const bool roomy = kCopiesWithExtras * guarded_bytes(job.reference) <=
                     static_cast<std::size_t>(support_.facts().memory_bytes);
  for (int round = 0; round < 3; ++round) {
    try {
      Outcome outcome = roomy && round < 2 ? attempt(job) : attempt(without_extra_checks(job));
      // A wild write, by this trial or an earlier one, may have hit what it was compared with.
      const bool suspect = outcome.status == Status::wrong && !problems_.empty() &&
                           problems_.front().key == job.data_key;
      if (round > 0 || !suspect || is_intact(problems_.front())) return outcome;
    } catch (const OutOfDeviceMemory&) {
      stage_.release_memory();
      reference_stage_.release_memory();
    }
    problems_.clear();
    announce_({Phase::setup});
  }
  return {Status::too_large, "its buffers do not fit in the device's free memory"};
} catch (const UnsupportedLaunch& refusal) {
  return {Status::invalid, refusal.what()};
}

Outcome TrialRunner::attempt(const RunTrial& job) {
  Outcome prepared = prepare(job);
  if (prepared.status != Status::pass) return prepared;
  ProblemData& data = problems_.front();
  Reference reference(support_, reference_stage_, job, announce_, data.reference_s);
  return run_trial(reference, stage_, timer_, data);
}

bool TrialRunner::is_intact(ProblemData& data) {
  return std::ranges::all_of(data.sets(), [&](const InputSet* inputs) {
    return checksum(support_, *inputs) == inputs->checksum;
  });
}

Outcome TrialRunner::prepare(const RunTrial& job) {
  const auto known = std::ranges::find(problems_, job.data_key, &ProblemData::key);
  if (known != problems_.end()) {
    problems_.splice(problems_.begin(), problems_, known);
    // The data may come from a family with another number of scratch buffers.
    for (InputSet* inputs : known->sets()) inputs->buffers.resize(job.reference.buffers.size());
    return {};
  }
  make_room(job.reference);
  ProblemData data{job.data_key};
  Outcome outcome = Reference(support_, stage_, job, announce_, 0).make_first(data, modules_);
  if (outcome.status == Status::pass) problems_.push_front(std::move(data));
  return outcome;
}

void TrialRunner::make_room(const Program& program) {
  const DeviceFacts& facts = support_.facts();
  const std::size_t allowed =
      facts.backend == "host" ? kHostBytesKept : static_cast<std::size_t>(facts.memory_bytes / 2);
  std::size_t used = kCopiesWithExtras / 2 * guarded_bytes(program);
  for (ProblemData& data : problems_) used += data.bytes();
  while (!problems_.empty() && (used > allowed || problems_.size() >= kMaxProblems)) {
    used -= problems_.back().bytes();
    problems_.pop_back();
  }
}

}  // namespace ksweep::worker
