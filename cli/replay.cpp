#include <deque>

#include "analysis/summary.hpp"
#include "cli/commands.hpp"
#include "common/formats/manifest.hpp"
#include "common/process/child.hpp"
#include "common/store/output.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "orchestrator/space/reference_configs.hpp"
#include "rank_worker/supervisor/worker.hpp"

namespace ksweep::cli {
namespace {

constexpr double kTickS = 0.02;

/// The options of the run that made the record, unless the command line gives others.
RunOptions options_of(const Results& results, const Record& record, const Arguments& arguments) {
  const RunInfo& run = results.runs().at(static_cast<std::size_t>(record.run));
  const DeviceFacts& device = results.worker(record).device;
  RunOptions options;
  options.backend = device.backend;
  options.seed = run.seed;
  options.timeout_s = run.timeout_s;
  options.build_timeout_s = run.build_timeout_s;
  options.warm = run.mode == "warm";
  options.build_only = run.mode == "build-only";
  for (const auto& [name, value] : arguments.options)
    find_named(run_options(), name)->apply(options, value);
  if (options.backend == device.backend && (options.build_only || device.backend == "host"))
    options.arch = device.arch;
  return options;
}

/// Plays the orchestrator to a worker, for one trial.
Record run_alone(const FamilyFiles& files, const RunOptions& options, const Trial& trial) {
  std::deque<FromWorker> inbox;
  Worker worker([&](const FromWorker& message) { inbox.push_back(message); });
  worker.handle(Setup{files, options});
  while (true) {
    for (worker.step(); !inbox.empty(); inbox.pop_front()) {
      if (const auto* trouble = std::get_if<Trouble>(&inbox.front())) throw Error(trouble->message);
      if (const auto* retired = std::get_if<Retired>(&inbox.front()))
        fail("the device cannot be used: {}", retired->message);
      if (const auto* record = std::get_if<Record>(&inbox.front())) return *record;
      if (const auto* hello = std::get_if<Hello>(&inbox.front())) {
        const Point reference =
            ReferenceConfigs(parse_family(files), hello->devices.front()).of(trial);
        worker.handle(Start{{.compilers = std::ssize(hello->cores)}});
        worker.handle(Batch{{{trial, reference}}});
      }
    }
    std::vector<pollfd> descriptors;
    worker.watch(descriptors);
    wait_for(descriptors, kTickS);
  }
}

int replay(const Arguments& arguments) {
  const Results results = read_results(arguments.operands[0]);
  const auto id = from_hex(arguments.operands[1]);
  if (!id || !results.status(*id))
    fail("{}: has no trial '{}'", arguments.operands[0], arguments.operands[1]);
  const Record before = results.get(*id);
  const RunOptions options = options_of(results, before, arguments);
  const Record now = run_alone(results.family(before).files, options, before.trial);
  fmt::print("{} {}\n{} on the {} back end{} (recorded: {})\n", before.family,
             describe_trial(results, before), name_of(now.outcome.status), options.backend,
             now.time_us > 0 ? fmt::format(" in {:.2f} us", now.time_us) : "",
             name_of(before.outcome.status));
  if (!now.outcome.message.empty()) fmt::print("{}\n", now.outcome.message);
  return now.outcome.status == Status::pass || now.outcome.status == Status::built ? kExitDone
                                                                                   : kExitFailed;
}

}  // namespace

Command replay_command() {
  return {"replay",
          "OUT.h5 ID",
          2,
          2,
          "Run one trial again, from the sources in the result file.",
          {{"backend", "NAME", "instead of the recorded one"},
           {"timeout", "TIME", "instead of the recorded one"}},
          replay};
}

}  // namespace ksweep::cli
