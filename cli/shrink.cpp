#include "cli/shrink.hpp"

#include <cstdio>

#include "analysis/message_groups.hpp"
#include "analysis/summary.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/rerun.hpp"
#include "common/process/stop_signals.hpp"
#include "common/support/format.hpp"
#include "common/support/hash.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"
#include "orchestrator/search/shrink.hpp"
#include "results/hdf5/result_file.hpp"
#include "results/result_store.hpp"

namespace ksweep::cli {
namespace {

constexpr double kDefaultLimitS = 300;
constexpr int kTriesOfTheOriginal = 3;

struct Case {
  Record record;
  orchestrator::Shrunk shrunk;
  std::string command;
};

std::string command_for(const Family& family, const Path& file, const Trial& original,
                        const Trial& small, const Arguments& arguments) {
  std::string command = ksweep::replay_command(file, original.id);
  const auto value = [&](const Trial& trial, std::size_t i) {
    return i < family.problem_size ? trial.problem[i] : trial.config[i - family.problem_size];
  };
  for (std::size_t i = 0; i < family.parameters.size(); ++i) {
    if (value(small, i) != value(original, i))
      command += " --set " + shell_quote(family.parameters[i].name + "=" + value(small, i).str());
  }
  for (const auto& [name, text] : arguments.options) {
    if (name != "time" && name != "json")
      command += fmt::format(" --{} {}", name, shell_quote(text));
  }
  return command;
}

/// Nothing if the trial no longer fails.
std::optional<Case> smallest_case(const Results& results, const Path& file, const Record& original,
                                  const Arguments& arguments, RunOptions options) {
  const double limit_s = arguments.has("time")
                             ? parse_duration_s(arguments.value("time").value_or(""))
                             : kDefaultLimitS;
  // One timed execution is kept, since some faults show only in a later one.
  options.samples = options.min_samples = 1;
  TrialReplayer rerun(results, original, arguments, std::move(options));
  Record failing;
  for (int i = 0; i < kTriesOfTheOriginal && !is_failure(failing.outcome.status); ++i)
    failing = rerun.run({&original.trial, 1}).front();
  if (!is_failure(failing.outcome.status)) return std::nullopt;
  const std::string kind = kind_of(failing.outcome);
  const auto first_failing = [&](std::span<const Trial> trials) -> std::optional<std::size_t> {
    if (stop_signal() != 0) fail("stopped by a signal");
    const std::vector<Record> records = rerun.run(trials);
    for (std::size_t i = 0; i < records.size(); ++i) {
      if (kind_of(records[i].outcome) != kind) continue;
      failing = records[i];
      return i;
    }
    return std::nullopt;
  };
  const orchestrator::Shrunk shrunk =
      orchestrator::shrink(rerun.sweep(), rerun.device(), original.trial, first_failing, limit_s);
  failing.run = original.run;
  return Case{failing, shrunk,
              command_for(rerun.sweep().family, file, original.trial, shrunk.trial, arguments)};
}

std::string describe_case(const Results& results, const Case& found) {
  const Outcome& outcome = found.record.outcome;
  return fmt::format(
      "  {} after {}{}: {}\n    | {}\n    {}\n", name_of(outcome.status),
      pluralize(found.shrunk.tries, "trial"), found.shrunk.smallest ? "" : ", when time ran out",
      describe_trial(results, found.record), split(outcome.message, '\n').front(), found.command);
}

int shrink_one(const Arguments& arguments) {
  const Path file = arguments.operands[0];
  const Results results = read_results(file);
  const Record original = TrialReplayer::find(results, arguments);
  if (!is_failure(original.outcome.status))
    fail("{}: trial {} ended as {}, so there is no failure to shrink", file.string(),
         to_hex(original.trial.id), name_of(original.outcome.status));
  const std::optional<Case> found = smallest_case(results, file, original, arguments, {});
  if (!found) {
    fmt::print(stderr, "ksweep: the trial did not fail in {} tries, so it cannot be shrunk\n",
               kTriesOfTheOriginal);
    return kExitFailed;
  }
  if (!arguments.has("json")) {
    fmt::print("Smallest case\n{}", describe_case(results, *found));
    return kExitDone;
  }
  const FamilyInfo& family = results.family(original);
  const Record& record = found->record;
  print_json({{"problem", to_json(family.problem_names, record.trial.problem)},
              {"config", to_json(family.config_names, record.trial.config)},
              {"status", name_of(record.outcome.status)},
              {"message", record.outcome.message},
              {"command", found->command},
              {"trials", found->shrunk.tries},
              {"smallest", found->shrunk.smallest}});
  return kExitDone;
}

}  // namespace

void shrink_groups(const Results& results, const Path& file, const RunOptions& options) {
  if (results.failures() > 0) fmt::print("\nSmallest cases\n");
  for (const MessageGroup& group : group_messages(results)) {
    if (!is_failure(group.example.outcome.status) || stop_signal() != 0) continue;
    static_cast<void>(std::fflush(stdout));
    const std::string id = to_hex(group.example.trial.id);
    try {
      const auto found = smallest_case(results, file, group.example, {}, options);
      fmt::print("{}",
                 found ? describe_case(results, *found) : "  " + id + " did not fail again\n");
    } catch (const Error& error) {
      fmt::print("  {} could not be shrunk: {}\n", id, error.what());
    }
  }
}

Command shrink_command() {
  std::vector<Option> options = TrialReplayer::options();
  options.push_back({"time", "TIME", "stop with the smallest case so far (default: 5m)"});
  options.push_back({"json", "", "print JSON"});
  return {"shrink", "OUT.h5 ID", 2, 2, "Find the smallest case that fails as this trial does.",
          options,  shrink_one};
}

}  // namespace ksweep::cli
