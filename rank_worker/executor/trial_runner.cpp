#include "rank_worker/executor/trial_runner.hpp"

#include "rank_worker/executor/guarded_buffer.hpp"
#include "rank_worker/executor/trial_steps.hpp"

namespace ksweep::worker {
namespace {

constexpr std::size_t kMaxProblems = 256;
constexpr std::size_t kHostBytesKept = std::size_t{256} << 20U;
/// With the extra checks, a problem's buffers are held up to this many times.
constexpr std::size_t kCopiesWithExtras = 8;

RunTrial without_extra_checks(RunTrial trial) {
  if (!trial.reference.has_one_answer()) trial.skipped = {ExtraCheck::all};
  return trial;
}

}  // namespace

TrialRunner::TrialRunner(Device& device, const DeviceFacts& facts,
                         std::span<const BinaryKey> kernels, const Modules::Fetch& fetch,
                         ReportPhase report_phase)
    : sensors_(facts.address),
      kernels_(device, facts, kernels, fetch),
      modules_(device, fetch),
      launchers_({&device, &kernels_.facts(), &modules_}),
      working_(kernels_, launchers_),
      reference_working_(kernels_, launchers_),
      timer_(kernels_),
      report_phase_(std::move(report_phase)) {}

Outcome TrialRunner::run(const RunTrial& trial) try {
  if (trial.timing.energy) sensors_.require_meter();
  modules_.trim();
  for (const Program* program : {&trial.kernel, &trial.reference}) {
    for (const Launch& launch : program->launches) launchers_.of(launch).prepare(launch, trial);
  }
  const bool has_room_for_extras = kCopiesWithExtras * guarded_bytes(trial.reference) <=
                                   static_cast<std::size_t>(kernels_.facts().memory_bytes);
  for (int round = 0; round < 3; ++round) {
    try {
      Outcome outcome =
          has_room_for_extras && round < 2 ? attempt(trial) : attempt(without_extra_checks(trial));
      // A wild write, by this trial or an earlier one, may have hit what it was compared with.
      const bool suspect = outcome.status == Status::wrong && !problems_.empty() &&
                           problems_.front().key == trial.data_key;
      if (round > 0 || !suspect || is_intact(problems_.front())) return outcome;
    } catch (const OutOfDeviceMemory&) {
      working_.release_memory();
      reference_working_.release_memory();
    }
    problems_.clear();
    report_phase_({Phase::setup});
  }
  return {Status::too_large, "its buffers do not fit in the device's free memory"};
} catch (const UnsupportedLaunch& refusal) {
  return {Status::invalid, refusal.what()};
} catch (const FailedLaunch& failure) {
  kernels_.device().synchronize();
  return {Status::crash, failure.what()};
}

void TrialRunner::forget_run() {
  problems_.clear();
  working_.release_memory();
  reference_working_.release_memory();
  modules_.unload_all();
}

Outcome TrialRunner::attempt(const RunTrial& trial) {
  Outcome prepared = prepare(trial);
  if (prepared.status != Status::pass) return prepared;
  ProblemData& data = problems_.front();
  Reference reference(kernels_, reference_working_, trial, report_phase_, data.reference_s);
  return check_and_time(reference, working_, timer_, sensors_, data);
}

bool TrialRunner::is_intact(ProblemData& data) {
  return std::ranges::all_of(data.sets(), [&](const InputSet* inputs) {
    return checksum(kernels_, *inputs) == inputs->checksum;
  });
}

Outcome TrialRunner::prepare(const RunTrial& trial) {
  const auto known = std::ranges::find(problems_, trial.data_key, &ProblemData::key);
  if (known != problems_.end()) {
    problems_.splice(problems_.begin(), problems_, known);
    // The data may come from a family with another number of scratch buffers.
    for (InputSet* inputs : known->sets()) inputs->buffers.resize(trial.reference.buffers.size());
    return {};
  }
  make_room(trial.reference);
  ProblemData data{trial.data_key};
  Outcome outcome = Reference(kernels_, working_, trial, report_phase_, 0).make_first(data);
  if (outcome.status == Status::pass) problems_.push_front(std::move(data));
  return outcome;
}

void TrialRunner::make_room(const Program& program) {
  const std::size_t allowed = kernels_.device().is_cpu()
                                  ? kHostBytesKept
                                  : static_cast<std::size_t>(kernels_.facts().memory_bytes / 2);
  std::size_t used = kCopiesWithExtras / 2 * guarded_bytes(program);
  for (ProblemData& data : problems_) used += data.bytes();
  while (!problems_.empty() && (used > allowed || problems_.size() >= kMaxProblems)) {
    used -= problems_.back().bytes();
    problems_.pop_back();
  }
}

}  // namespace ksweep::worker
