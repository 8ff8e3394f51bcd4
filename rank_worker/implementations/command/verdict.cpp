#include "rank_worker/implementations/command/verdict.hpp"

#include <algorithm>

#include "common/support/parse.hpp"
#include "common/support/text.hpp"

namespace ksweep::worker::command {
namespace {

class Judge {
 public:
  Judge(const Step& step, const ExitStatus& ending, const OutputScanner& transcript)
      : step_(&step), ending_(ending), transcript_(&transcript) {}

  [[nodiscard]] Outcome of_ending(Status broken) const {
    const OutputRules& reading = step_->reading;
    if (ending_.signal != 0 || tells_of_crash(ending_.exit_status)) return ended(broken);
    const bool clean = exited_as(reading.pass);
    for (const VerdictRule& sign : reading.wrong) {
      if (auto outcome = told(sign, Status::wrong, true)) return *outcome;
    }
    // A program that says it does not apply and then fails in another way has still failed.
    for (const VerdictRule& sign : reading.invalid) {
      if (auto outcome = told(sign, Status::invalid, clean)) return *outcome;
    }
    return clean ? Outcome{} : ended(broken);
  }

  /// Empty if nothing is missing.
  [[nodiscard]] std::string missing(bool must_print) const {
    const OutputRules& reading = step_->reading;
    if (must_print && transcript_->blank()) return "printed nothing";
    if (!transcript_->found_section()) return "printed no line with " + step_->shown.section;
    if (!reading.pass.pattern.empty() && !transcript_->match(reading.pass.pattern))
      return "printed nothing that matches " + reading.pass.pattern;
    if (!reading.values.empty() && transcript_->values().empty())
      return "printed nothing that matches " + reading.values;
    if (!reading.column.empty() && transcript_->values().empty())
      return "printed no value under " + reading.column;
    return {};
  }

  [[nodiscard]] Outcome timed() const {
    Outcome outcome;
    for (const std::string& text : transcript_->values()) {
      const auto time = parse_real(text);
      if (!time)
        return says(Status::wrong,
                    "printed a time that is no number: " + transcript_->redactor().redact(text));
      outcome.samples_us.push_back(static_cast<float>(*time * step_->reading.unit_us));
    }
    return outcome;
  }

  [[nodiscard]] Outcome says(Status status, const std::string& what) const {
    return {status,
            sanitize_output(Path(step_->shown.program).filename().string() + " " + what, 600)};
  }

 private:
  [[nodiscard]] bool exited_as(const VerdictRule& sign) const {
    return std::ranges::count(sign.exit_statuses, ending_.exit_status) != 0;
  }

  [[nodiscard]] Outcome ended(Status status) const {
    const std::string& complaint = transcript_->complaint();
    return says(status, ending_.describe() + (complaint.empty() ? "" : ": " + complaint));
  }

  /// `any_exit` stands for the exit statuses of a sign that names none.
  [[nodiscard]] std::optional<Outcome> told(const VerdictRule& sign, Status status,
                                            bool any_exit) const {
    if (!(sign.exit_statuses.empty() ? any_exit : exited_as(sign))) return std::nullopt;
    if (sign.pattern.empty()) return ended(status);
    const std::optional<std::string>& match = transcript_->match(sign.pattern);
    if (!match) return std::nullopt;
    return says(status, "printed: " + *match);
  }

  const Step* step_;
  ExitStatus ending_;
  const OutputScanner* transcript_;
};

}  // namespace

Outcome judge(const Step& step, Script::Purpose purpose, const ExitStatus& ending,
              const OutputScanner& transcript) {
  const bool run = purpose == Script::Purpose::run;
  const Judge judge(step, ending, transcript);
  Outcome outcome = judge.of_ending(run ? Status::crash : Status::build_error);
  if (outcome.status != Status::pass) return outcome;
  if (const std::string missing = judge.missing(run || purpose == Script::Purpose::list);
      !missing.empty())
    return judge.says(run ? Status::wrong : Status::build_error, missing);
  if (run) return judge.timed();
  return transcript.overflowed() ? judge.says(Status::build_error, "listed too many instances")
                                 : outcome;
}

}  // namespace ksweep::worker::command
