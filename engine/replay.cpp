#include "engine/replay.hpp"

#include "analysis/failures.hpp"
#include "analysis/families.hpp"
#include "analysis/summary.hpp"
#include "common/device/header_files.hpp"
#include "common/manifest/manifest.hpp"
#include "common/process/stop_signals.hpp"
#include "common/support/hash.hpp"
#include "engine/load_sweep.hpp"
#include "engine/trial_sources.hpp"
#include "orchestrator/search/shrink.hpp"

namespace ksweep::engine {
namespace {

constexpr std::size_t kShortestIdPrefix = 4;

Sweep recorded_sweep(const Results& results, const Record& record,
                     const ReplayOverrides& overrides) {
  const Family family = parse_family(results.family(record).files);
  require_kernel(family);
  return restore_sweep(with_edited_sources(family, overrides.sources),
                       results.runs().at(static_cast<std::size_t>(record.run)).inputs);
}

RunOptions recorded_options(const Results& results, const Record& record,
                            const ReplayOverrides& overrides, RunOptions options) {
  const RunInfo& run = results.runs().at(static_cast<std::size_t>(record.run));
  const DeviceFacts& device = results.worker(record).device;
  options.backend = device.backend;
  options.seed = run.seed;
  options.timeout_s = run.timeout_s;
  options.build_timeout_s = run.build_timeout_s;
  options.build_only = run.mode == "build-only";
  if (!options.build_only) options.cache = run.mode;
  options.confirm = false;
  apply_run_options(options, overrides.options);
  const bool same_target =
      options.backend == device.backend && (options.build_only || is_host(device));
  options.arch = same_target ? device.arch : "";
  return options;
}

}  // namespace

Record find_trial(const Results& results, const std::string& id, const Path& file) {
  if (const auto whole = from_hex(id); whole && results.status(*whole)) return results.get(*whole);
  const std::string prefix = lower(id);
  std::vector<TrialId> ids = results.outdated();
  Record record;
  for (std::size_t row = 0; row < results.size(); ++row) {
    results.read(row, record);
    ids.push_back(record.trial.id);
  }
  std::erase_if(ids, [&](TrialId each) { return !to_hex(each).starts_with(prefix); });
  if (ids.empty() || prefix.size() < kShortestIdPrefix)
    fail("{}: has no trial '{}'", file.string(), id);
  if (ids.size() > 1) fail("{}: has several trials that start with '{}'", file.string(), id);
  return results.get(ids.front());
}

Trial with_assignments(const Family& family, Trial trial,
                       std::span<const std::string> assignments) {
  for (const std::string& text : assignments) {
    const auto assignment = split_assignment(text);
    if (!assignment) fail("--set {}: expected NAME=VALUE", text);
    const std::size_t i = family.parameter_index(trim(assignment->name));
    (i < family.problem_size ? trial.problem[i] : trial.config[i - family.problem_size]) =
        family.parameters[i].parse(trim(assignment->value));
  }
  return make_trial(family, std::move(trial.problem), std::move(trial.config));
}

TrialReplayer::TrialReplayer(const Results& results, const Record& record,
                             const ReplayOverrides& overrides, RunOptions base, const Warn& warn)
    : sweep_(recorded_sweep(results, record, overrides)),
      worker_({&sweep_.family, 1}, recorded_options(results, record, overrides, std::move(base)),
              results.worker(record).device),
      run_(record.run) {
  const WorkerInfo& recorded = results.worker(record);
  const auto header = changed_header(headers_of(record.family, recorded.toolchain));
  if (header)
    warn("the header " + *header +
         " has changed or is missing, so this is not the code that was recorded");
  as_recorded_ =
      !header && overrides.sources.empty() && device().model() == recorded.device.model();
}

std::vector<Record> TrialReplayer::run(std::span<const Trial> trials) {
  std::vector<Task> tasks;
  for (const Trial& trial : trials) tasks.push_back(worker_.task_for(trial));
  std::vector<Record> records = worker_.run(tasks);
  for (Record& record : records) record.run = run_;  // `Results` finds the family by the run.
  return records;
}

std::optional<ShrunkFailure> shrink_failure(const Results& results, const Record& original,
                                            const ReplayOverrides& overrides, RunOptions base,
                                            double limit_s, const Warn& warn) {
  // One timed execution is kept, since some faults do not show in the first execution.
  base.samples = base.min_samples = 1;
  TrialReplayer replayer(results, original, overrides, std::move(base), warn);
  Record failing;
  for (int i = 0; i < kTriesToReproduce && !is_failure(failing.outcome.status); ++i)
    failing = replayer.run({&original.trial, 1}).front();
  if (!is_failure(failing.outcome.status)) return std::nullopt;
  const std::string kind = message_kind(failing.outcome);
  const auto first_failing = [&](std::span<const Trial> trials) -> std::optional<std::size_t> {
    if (stop_signal() != 0) fail("stopped by a signal");
    const std::vector<Record> records = replayer.run(trials);
    for (std::size_t i = 0; i < records.size(); ++i) {
      if (message_kind(records[i].outcome) != kind) continue;
      failing = records[i];
      return i;
    }
    return std::nullopt;
  };
  const auto shrunk = orchestrator::shrink(replayer.sweep(), replayer.device(), original.trial,
                                           first_failing, limit_s);
  const Point before = all_values(original.trial);
  const Point after = all_values(shrunk.trial);
  std::vector<std::string> assignments;
  for (std::size_t i = 0; i < after.size(); ++i) {
    if (after[i] != before[i])
      assignments.push_back(replayer.sweep().family.parameters[i].name + "=" + after[i].str());
  }
  return ShrunkFailure{failing, assignments, shrunk.tries, shrunk.smallest};
}

}  // namespace ksweep::engine
