// `replay` and `shrink`, the commands that run a recorded trial again.

#include "engine/replay.hpp"
#include "analysis/failures.hpp"
#include "analysis/summary.hpp"
#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "common/manifest/manifest.hpp"
#include "common/process/stop_signals.hpp"
#include "common/support/format.hpp"
#include "common/support/hash.hpp"
#include "common/support/parse.hpp"
#include "engine/trial_sources.hpp"
#include "results/hdf5/result_file.hpp"
#include "results/result_store.hpp"

namespace ksweep::cli {
namespace {

constexpr double kShrinkLimitS = 300;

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

/// The command that replays the smallest case.
std::string command_for(const engine::ShrunkFailure& found, const Path& file, TrialId original,
                        const std::vector<NamedText>& options) {
  std::string command = ksweep::replay_command(file, original);
  for (const std::string& assignment : found.assignments)
    command += " --set " + shell_quote(assignment);
  for (const auto& [name, text] : options) command += " --" + name + " " + shell_quote(text);
  return command;
}

void print_case(const Results& results, const engine::ShrunkFailure& found,
                const std::string& command) {
  const Outcome& outcome = found.record.outcome;
  fmt::print("  {} after {}{}: {}\n    | {}\n    {}\n", name_of(outcome.status),
             pluralize(found.tries, "trial"), found.smallest ? "" : ", when time ran out",
             describe_trial(results, found.record), split(outcome.message, '\n').front(), command);
  for (const std::string_view line : split(outcome.message, '\n')) {
    if (line.starts_with("$ ")) fmt::print("    {}\n", line);
  }
}

int shrink(const Arguments& arguments) {
  const Path file = arguments.operands[0];
  const Results results = read_results(file);
  const Record original = engine::find_trial(results, arguments.operands[1], file);
  if (!is_failure(original.outcome.status))
    fail("{}: trial {} ended as {}, so there is no failure to shrink", file.string(),
         to_hex(original.trial.id), name_of(original.outcome.status));
  const auto time = arguments.value("time");
  const auto found =
      engine::shrink_failure(results, original, replay_overrides(arguments), {},
                             time ? parse_duration_s(*time) : kShrinkLimitS, print_warning);
  if (!found) {
    print_note(fmt::format("the trial did not fail in {} tries, so it cannot be shrunk",
                           engine::kTriesToReproduce));
    return kExitFailed;
  }
  const std::string command =
      command_for(*found, file, original.trial.id, arguments.except({"time", "json"}));
  if (!arguments.has("json")) {
    fmt::print("Smallest case\n");
    print_case(results, *found, command);
    return kExitDone;
  }
  const FamilyInfo& family = results.family(original);
  const Record& record = found->record;
  print_json({{"problem", to_json(family.problem_names, record.trial.problem)},
              {"config", to_json(family.config_names, record.trial.config)},
              {"status", name_of(record.outcome.status)},
              {"message", record.outcome.message},
              {"command", command},
              {"trials", found->tries},
              {"smallest", found->smallest}});
  return kExitDone;
}

}  // namespace

void print_smallest_cases(const Results& results, const Path& file, const RunOptions& options) {
  const std::vector<MessageGroup> groups = new_failure_groups(results);
  if (!groups.empty()) fmt::print("\nSmallest cases\n");
  for (const MessageGroup& group : groups) {
    if (stop_signal() != 0) break;
    static_cast<void>(std::fflush(stdout));
    const TrialId id = group.example.trial.id;
    try {
      const auto found =
          engine::shrink_failure(results, group.example, {}, options, kShrinkLimitS, print_warning);
      if (found) print_case(results, *found, command_for(*found, file, id, {}));
      if (!found) fmt::print("  {} did not fail again\n", to_hex(id));
    } catch (const Error& error) {
      fmt::print("  {} could not be shrunk: {}\n", to_hex(id), error.what());
    }
  }
}

Command replay_command() {
  return {"replay", "OUT.h5 ID", "Run one trial again, from the sources in the result file.",
          with_replay_options(
              {{"set", "NAME=VALUE", "change a parameter of the trial; may be repeated", true},
               {"write-source", "DIR",
                "write out the sources as they were compiled, and run nothing"}}),
          replay};
}

Command shrink_command() {
  return {"shrink", "OUT.h5 ID", "Find the smallest case that fails as this trial does.",
          with_replay_options(
              {{"time", "TIME", "stop with the smallest case so far (default: 5m)"}, kJsonOption}),
          shrink};
}

}  // namespace ksweep::cli
