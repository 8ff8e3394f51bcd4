#include "engine/shrink.hpp"

#include "analysis/message_groups.hpp"
#include "analysis/summary.hpp"
#include "cli/commands.hpp"
#include "cli/replay.hpp"
#include "common/process/stop_signals.hpp"
#include "common/support/format.hpp"
#include "common/support/hash.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"
#include "results/hdf5/result_file.hpp"
#include "results/result_store.hpp"

namespace ksweep::cli {
namespace {

constexpr double kShrinkLimitS = 300;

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
  if (results.failures() > 0) fmt::print("\nSmallest cases\n");
  for (const MessageGroup& group : group_messages(results)) {
    if (!is_failure(group.example.outcome.status) || stop_signal() != 0) continue;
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

Command shrink_command() {
  return {"shrink", "OUT.h5 ID", "Find the smallest case that fails as this trial does.",
          with_replay_options(
              {{"time", "TIME", "stop with the smallest case so far (default: 5m)"}, kJsonOption}),
          shrink};
}

}  // namespace ksweep::cli
