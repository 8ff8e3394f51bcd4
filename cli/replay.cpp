#include "cli/replay.hpp"

#include "analysis/summary.hpp"
#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "common/manifest/manifest.hpp"
#include "results/result_store.hpp"

namespace ksweep::cli {
namespace {

int replay(const Arguments& arguments) {
  const Path file = arguments.operands[0];
  const Results results = read_results(file);
  const Record before = engine::find_trial(results, arguments.operands[1], file);
  const Family family = parse_family(results.family(before).files);
  require_kernel(family);
  const Trial trial = engine::with_assignments(family, before.trial, arguments.values("set"));
  if (const auto folder = arguments.value("write-source")) {
    if (arguments.has("source")) fail("give --write-source or --source, not both");
    OutputGuard::check_folder(*folder);
    for (const Path& source :
         engine::write_trial_sources(family, results.worker(before).device, trial, *folder))
      fmt::print("{}\n", source.string());
    return kExitDone;
  }
  engine::TrialReplayer replayer(results, before, replay_overrides(arguments), {}, print_warning);
  const Record now = replayer.run({&trial, 1}).front();
  const Status status = now.outcome.status;
  const bool same_trial = trial.id == before.trial.id;
  fmt::print("{} {}\n{} on the {} back end{}{}\n", now.family, describe_trial(results, now),
             name_of(status), replayer.device().backend,
             now.time_us > 0 ? fmt::format(" in {:.2f} us", now.time_us) : "",
             same_trial ? fmt::format(" (recorded: {}{})", name_of(before.outcome.status),
                                      before.outcome.flaky ? ", flaky" : "")
                        : "");
  if (!now.outcome.message.empty()) fmt::print("{}\n", now.outcome.message);
  if (same_trial && replayer.is_as_recorded() && is_failure(before.outcome.status) &&
      status == Status::pass)
    fmt::print("it passed with the same source, so the failure is flaky and not fixed\n");
  if (status == Status::unchecked) return kExitBadInput;
  return status == Status::pass || status == Status::built ? kExitDone : kExitFailed;
}

}  // namespace

std::vector<Option> with_replay_options(std::initializer_list<Option> more) {
  std::vector<Option> options{
      {"backend", "NAME", "instead of the recorded one"},
      {"timeout", "TIME", "instead of the recorded one"},
      {"source", "PATH",
       "an edited source, or a folder of them, instead of the stored one; may be repeated", true}};
  options.insert(options.end(), more);
  return options;
}

engine::ReplayOverrides replay_overrides(const Arguments& arguments) {
  return {arguments.only({"backend", "timeout"}), arguments.values("source")};
}

Command replay_command() {
  return {"replay", "OUT.h5 ID", "Run one trial again, from the sources in the result file.",
          with_replay_options(
              {{"set", "NAME=VALUE", "change a parameter of the trial; may be repeated", true},
               {"write-source", "DIR",
                "write out the sources as they were compiled, and run nothing"}}),
          replay};
}

}  // namespace ksweep::cli
