#include "rank_worker/implementations/command/run_script.hpp"

#include <algorithm>

#include "common/support/error.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"

namespace ksweep::worker::command {
namespace {

namespace fs = std::filesystem;
using Purpose = Script::Purpose;

constexpr std::size_t kMostSamples = 1000;
constexpr std::size_t kMostInstances = 1'000'000;
constexpr std::size_t kLongestCommand = 16'000;
constexpr std::size_t kShortestNamedValue = 8;
constexpr std::uintmax_t kMostOutputBytes = std::uintmax_t{256} << 20U;

Outcome step_outcome(const Step& step, Status status, const std::string& what) {
  return {status, sanitize_output(Path(step.shown.program).filename().string() + " " + what, 600)};
}

/// Applies the step's rules to how it ended. `broken` is the status if it failed in another way.
Outcome classify_exit(const Step& step, const ExitStatus& exit, const OutputScanner& scanner,
                      Status broken) {
  const auto by_exit = [&](Status status) {
    const std::string& line = scanner.error_line();
    return step_outcome(step, status, exit.describe() + (line.empty() ? "" : ": " + line));
  };
  const auto exited_as = [&](const VerdictRule& rule) {
    return std::ranges::count(rule.exit_statuses, exit.exit_status) != 0;
  };
  if (exit.signal != 0 || tells_of_crash(exit.exit_status)) return by_exit(broken);
  const bool clean = exited_as(step.reading.pass);
  for (const Status status : {Status::wrong, Status::invalid}) {
    const bool wrong = status == Status::wrong;
    for (const VerdictRule& rule : wrong ? step.reading.wrong : step.reading.invalid) {
      // A program that says it does not apply and then fails in another way has still failed.
      if (!(rule.exit_statuses.empty() ? wrong || clean : exited_as(rule))) continue;
      if (rule.pattern.empty()) return by_exit(status);
      if (const auto& match = scanner.match(rule.pattern))
        return step_outcome(step, status, "printed: " + *match);
    }
  }
  return clean ? Outcome{} : by_exit(broken);
}

/// Says what the step should have printed but did not; empty if nothing is missing.
std::string missing_output(const Step& step, const OutputScanner& scanner, bool must_print) {
  const OutputRules& rules = step.reading;
  if (must_print && scanner.blank()) return "printed nothing";
  if (!scanner.found_section()) return "printed no line with " + step.shown.section;
  if (!rules.pass.pattern.empty() && !scanner.match(rules.pass.pattern))
    return "printed nothing that matches " + rules.pass.pattern;
  if (!scanner.values().empty()) return {};
  if (!rules.values.empty()) return "printed nothing that matches " + rules.values;
  return rules.column.empty() ? "" : "printed no value under " + rules.column;
}

/// Derives an outcome from a step's exit status and output. The message is one line, and the times
/// that a `run` step prints become the samples.
Outcome classify_step(const Step& step, Purpose purpose, const ExitStatus& exit,
                      const OutputScanner& scanner) {
  const bool run = purpose == Purpose::run || purpose == Purpose::probe;
  Outcome outcome = classify_exit(step, exit, scanner, run ? Status::crash : Status::build_error);
  // A wrong result is the kernel's fault, and shows that the tool's verdicts can be read.
  if (purpose == Purpose::probe && outcome.status == Status::wrong) return {};
  if (outcome.status != Status::pass) return outcome;
  const std::string missing =
      missing_output(step, scanner, purpose == Purpose::run || purpose == Purpose::list);
  if (!missing.empty())
    return step_outcome(step, run ? Status::wrong : Status::build_error, missing);
  if (!run && scanner.overflowed())
    return step_outcome(step, Status::build_error, "listed too many instances");
  if (!run) return outcome;
  for (const std::string& text : scanner.values()) {
    const auto time = parse_real(text);
    if (!time)
      return step_outcome(step, Status::wrong,
                          "printed a time that is no number: " + scanner.redactor().redact(text));
    outcome.samples_us.push_back(static_cast<float>(*time * step.reading.unit_us));
  }
  return outcome;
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

/// A listed value becomes a parameter's value and is stored, so it must not reveal a variable. It
/// gets `{$NAME}` in place of the variable's value, which a step that uses it expands again. Short
/// values stay, since constraints may look for them.
std::vector<std::string> with_variables_named(std::vector<std::string> values,
                                              const Script& script) {
  Redactor redactor;
  for (const auto& [name, value] : script.environment) {
    if (value.size() >= kShortestNamedValue) redactor.add(value, "{$" + name + "}");
  }
  for (std::string& value : values) value = redactor.redact(value);
  return values;
}

/// `status` receives how the program ended, if it could start.
ScriptResult run_step(Runner& runner, const Script& script, const Step& step,
                      std::vector<std::string> variables, ExitStatus& status) {
  const bool lists = script.purpose == Purpose::list;
  OutputScanner scanner(step, lists ? kMostInstances : kMostSamples, runner.redactor);
  const Runner::Reader output = [&](std::string_view bytes) { scanner.add(bytes); };
  // A listing's standard error gives no values, so that a warning does not become an instance.
  OutputScanner aside(lists ? step : Step{}, 0, runner.redactor);
  Runner::Reader errors;
  if (lists) errors = [&](std::string_view bytes) { aside.add(bytes); };
  std::vector<std::string> command = step.arguments;
  auto program = find_program(command.front(), runner.folder());
  if (!program) program = find_program(command.front(), script.home);
  if (program) command.front() = *program;
  variables.insert(variables.end(), step.variables.begin(), step.variables.end());
  try {
    status = runner.run(command, variables, output, errors);
  } catch (const Error& error) {
    return {{script.purpose == Purpose::run ? Status::crash : Status::build_error,
             sanitize_output(runner.redactor.redact(error.what()), 600)}};
  }
  scanner.finish();
  aside.finish();
  if (lists) scanner.add_matches(aside);
  ScriptResult result{classify_step(step, script.purpose, status, scanner)};
  if (lists) result.instances = with_variables_named(scanner.values(), script);
  return result;
}

/// A wrapper may end its output with a `$` line of its own, which then stands for it.
std::string command_and_output(Runner& runner) {
  const std::string output = sanitize_output(runner.tail(), 4000);
  const std::string tail = "\n" + std::string(trim(output));
  const std::size_t last = tail.rfind('\n');
  if (tail.compare(last, 3, "\n$ ") == 0) return tail.substr(last + 1) + tail.substr(0, last);
  return runner.heading + output;
}

ScriptResult run_steps(Runner& runner, const Script& script,
                       const std::vector<std::string>& variables, ExitStatus& last_status) {
  ScriptResult result;
  std::vector<std::string> lines = script.earlier_lines;
  for (const Step& step : script.steps) {
    lines.push_back(step.shown.line);
    runner.heading = "$ " + sanitize_output(join(lines, " && "), kLongestCommand) + "\n";
    const std::vector<float> earlier = std::move(result.outcome.samples_us);
    result = run_step(runner, script, step, variables, last_status);
    Outcome& outcome = result.outcome;
    if (is_failure(outcome.status) ||
        (script.purpose == Purpose::probe && outcome.status != Status::pass))
      outcome.message += "\n" + command_and_output(runner);
    outcome.message = std::string(trim(outcome.message));
    if (outcome.status != Status::pass) return result;
    outcome.samples_us.insert(outcome.samples_us.begin(), earlier.begin(), earlier.end());
  }
  for (const std::string& name : script.outputs) {
    const Path file = runner.folder() / name;
    if (!fs::is_regular_file(file)) return {{Status::build_error, "the build made no " + name}};
    if (fs::file_size(file) > kMostOutputBytes)
      return {{Status::build_error, "the output " + name + " is over 256 MiB"}};
    result.outputs.push_back({name, read_file(file)});
  }
  return result;
}

}  // namespace

ScriptResult run_script(Runner& runner, const ScriptRequest& request,
                        const std::vector<std::string>& variables) {
  runner.redactor = redactor_for(request.script, runner.folder());
  for (KillRetries retries;;) {
    runner.empty_folder();
    for (const auto& [name, bytes] : request.files) {
      const Path file = runner.folder() / Path(name).filename();
      write_file(file, bytes);
      fs::permissions(file, fs::perms::owner_all);
    }
    ExitStatus status;
    ScriptResult result = run_steps(runner, request.script, variables, status);
    if (retries.allow(status)) continue;
    runner.empty_folder();
    return result;
  }
}

}  // namespace ksweep::worker::command
