#include "rank_worker/implementations/command/run_script.hpp"

#include <csignal>

#include "common/support/error.hpp"
#include "common/support/text.hpp"
#include "rank_worker/implementations/command/verdict.hpp"

namespace ksweep::worker::command {
namespace {

namespace fs = std::filesystem;
using Purpose = Script::Purpose;

constexpr int kMaxInterruptions = 2;
constexpr std::size_t kMostSamples = 1000;
constexpr std::size_t kMostInstances = 1'000'000;
constexpr std::size_t kShortestNamedValue = 8;
constexpr std::uintmax_t kMostOutputBytes = std::uintmax_t{256} << 20U;

/// These come from a batch system or a user, and say nothing about the trial.
bool interrupted(const ExitStatus& ending) {
  return ending.signal == SIGKILL || ending.signal == SIGTERM || ending.signal == SIGINT ||
         ending.signal == SIGUSR1;
}

Redactor redactor_for(const Script& script, const Path& folder) {
  Redactor redactor;
  // Messages that differ only in the folder's name belong in one group.
  redactor.add(folder.string() + "/", "");
  for (const auto& [name, value] : script.environment) redactor.add_variable(name, value);
  for (const auto& [name, value] : script.environment) redactor.add_parts(name, value);
  redactor.add_environment();
  return redactor;
}

/// A listed value becomes a parameter's, and is stored. So it gets `{$NAME}` in place of a
/// variable's value, which a step that uses it puts back. Constraints may look for short values, so
/// those stay.
std::vector<std::string> with_variables_named(std::vector<std::string> values,
                                              const Script& script) {
  Redactor redactor;
  for (const auto& [name, value] : script.environment) {
    if (value.size() >= kShortestNamedValue) redactor.add(value, "{$" + name + "}");
  }
  for (std::string& value : values) value = redactor.redact(value);
  return values;
}

class ScriptRun {
 public:
  ScriptRun(Runner& runner, const Script& script, const std::vector<std::string>& variables)
      : runner_(&runner), script_(&script), variables_(&variables) {}

  /// `last` is how the last program that ran has ended.
  ScriptResult run(ExitStatus& last) const {
    ScriptResult result;
    for (const Step& step : script_->steps) {
      result = run_step(step, last);
      Outcome& outcome = result.outcome;
      if (is_failure(outcome.status)) {
        outcome.message += "\n$ " + sanitize_output(step.shown.line, 4000) + "\n" +
                           sanitize_output(runner_->tail(), 4000);
      }
      outcome.message = std::string(trim(outcome.message));
      if (outcome.status != Status::pass) return result;
    }
    for (const std::string& name : script_->outputs) {
      const Path file = runner_->folder() / name;
      if (!fs::is_regular_file(file)) return {{Status::build_error, "the build made no " + name}};
      if (fs::file_size(file) > kMostOutputBytes)
        return {{Status::build_error, "the output " + name + " is over 256 MiB"}};
      result.outputs.push_back({name, read_file(file)});
    }
    return result;
  }

 private:
  ScriptResult run_step(const Step& step, ExitStatus& ending) const {
    const bool lists = script_->purpose == Purpose::list;
    OutputScanner transcript(step, lists ? kMostInstances : kMostSamples, runner_->redactor());
    const Runner::Reader output = [&](std::string_view bytes) { transcript.add(bytes); };
    // A warning is not an instance.
    const Runner::Reader errors = lists ? [](std::string_view) {} : Runner::Reader();
    std::vector<std::string> command = step.arguments;
    auto program = find_program(command.front(), runner_->folder());
    if (!program) program = find_program(command.front(), script_->home);
    if (program) command.front() = *program;
    std::vector<std::string> variables = *variables_;
    variables.insert(variables.end(), step.variables.begin(), step.variables.end());
    try {
      ending = runner_->run(command, variables, output, errors);
    } catch (const Error& error) {
      return {{script_->purpose == Purpose::run ? Status::crash : Status::build_error,
               sanitize_output(runner_->redactor().redact(error.what()), 600)}};
    }
    transcript.finish();
    ScriptResult result{judge(step, script_->purpose, ending, transcript)};
    if (lists) result.instances = with_variables_named(transcript.values(), *script_);
    return result;
  }

  Runner* runner_;
  const Script* script_;
  const std::vector<std::string>* variables_;
};

}  // namespace

ScriptResult perform(Runner& runner, const ScriptRequest& request,
                     const std::vector<std::string>& variables) {
  runner.set_redactor(redactor_for(request.script, runner.folder()));
  for (int interruptions = 0;; ++interruptions) {
    runner.empty_folder();
    for (const auto& [name, bytes] : request.files) {
      const Path file = runner.folder() / Path(name).filename();
      write_file(file, bytes);
      fs::permissions(file, fs::perms::owner_all);
    }
    ExitStatus last;
    ScriptResult result = ScriptRun(runner, request.script, variables).run(last);
    if (interrupted(last) && interruptions < kMaxInterruptions) continue;
    runner.empty_folder();
    return result;
  }
}

}  // namespace ksweep::worker::command
