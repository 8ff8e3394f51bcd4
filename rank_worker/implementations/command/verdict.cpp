#include <algorithm>

#include "common/support/parse.hpp"
#include "common/support/text.hpp"
#include "rank_worker/implementations/command/run_script.hpp"

namespace ksweep::worker::command {
namespace {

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

}  // namespace

Outcome classify_step(const Step& step, Script::Purpose purpose, const ExitStatus& exit,
                      const OutputScanner& scanner) {
  const bool run = purpose == Script::Purpose::run;
  Outcome outcome = classify_exit(step, exit, scanner, run ? Status::crash : Status::build_error);
  if (outcome.status != Status::pass) return outcome;
  const std::string missing =
      missing_output(step, scanner, run || purpose == Script::Purpose::list);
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

}  // namespace ksweep::worker::command
