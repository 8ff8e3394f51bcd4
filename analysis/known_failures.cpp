#include "analysis/known_failures.hpp"

#include <algorithm>

#include "common/support/files.hpp"
#include "common/support/format.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// A run stores each list as an input, whose name is this and the file's.
constexpr std::string_view kKnownInput = "--known ";
constexpr std::size_t kLongestQuotation = 60;

/// Where the note starts: at the first `#` outside quotes.
std::size_t start_of_note(std::string_view line) {
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (quote == 0 && line[at] == '#') return at;
    if (line[at] == quote) {
      quote = 0;
    } else if (quote == 0 && (line[at] == '"' || line[at] == '\'')) {
      quote = line[at];
    }
  }
  return line.size();
}

/// Removes a match from the start of the text, and returns its group.
std::optional<std::string> take_match(std::string_view& rest, const Regex& pattern) {
  const auto match = pattern.find(rest);
  if (!match) return std::nullopt;
  rest = trim(rest.substr(match->whole.size()));
  return std::string(match->value);
}

/// Reads the parts before the condition, and returns the condition.
std::string read_known_parts(KnownFailure& known) {
  static const Regex status(R"((?i)^(build_error|crash|timeout|wrong)\b\s*[,:]?)");
  static const Regex family(R"(^([\w.+-]+)\s*:)");
  static const Regex quoted(R"(^("[^"]*"|'[^']*'))");
  static const Regex when(R"((?i)^(?:only\s+)?when\b)");
  static const Regex labelled_status(R"((?i)^(?:build_error|crash|timeout|wrong)\s*:)");
  std::string_view rest = known.line;
  if (!labelled_status.find(rest)) known.family = take_match(rest, family).value_or("");
  while (const auto name = take_match(rest, status))
    known.statuses.push_back(parse_status(lower(*name)));
  // Without a status, a condition may start with quotes too.
  static const Regex only_text(R"((?i)^("[^"]*"|'[^']*')\s*(?:$|(?:only\s+)?when\b))");
  const bool has_outcome = !known.statuses.empty() || only_text.find(rest);
  if (has_outcome) {
    if (const auto text = take_match(rest, quoted)) known.text = text->substr(1, text->size() - 2);
    if (rest.empty()) return "True";
  }
  if (!take_match(rest, when) && has_outcome)
    fail("{}: expected 'when' before \"{}\"", known.origin, sanitize_output(rest, 200));
  if (rest.empty()) fail("{}: the condition is missing", known.origin);
  return std::string(rest);
}

void read_known_line(KnownFailure& known, const std::map<std::string, Family>& families) {
  const std::string condition = read_known_parts(known);
  std::string refusal;
  for (const auto& entry : families) {
    if (!known.family.empty() && known.family != entry.first) continue;
    try {
      known.conditions.try_emplace(
          entry.first, condition, known.origin,
          [&](std::string_view name) { return entry.second.slot_of(name); });
    } catch (const Error& error) {
      refusal = error.what();
    }
  }
  if (known.conditions.empty() && !refusal.empty()) throw Error(refusal);
}

/// What to add to an error. The last part applies to every line.
std::string known_line_hint(std::string_view line) {
  static const Regex curly("\xe2\x80[\x98\x99\x9c\x9d]");
  std::string hint = curly.find(line) ? "\nThe line has curly quotes; type straight ones." : "";
  if (line.find("\u00a0") != std::string_view::npos)
    hint += "\nThe line has a non-breaking space; type a plain one.";
  return hint +
         "\nA known failure is written as: [FAMILY:] [STATUS] [\"TEXT\"] [when CONDITION] [# NOTE]"
         "\nSTATUS is build_error, crash, timeout or wrong.";
}

std::vector<KnownFailure> read_known_lists(const std::vector<NamedText>& inputs,
                                           const std::map<std::string, Family>& families) {
  std::vector<KnownFailure> all;
  for (const NamedText& input : inputs) {
    if (!input.name.starts_with(kKnownInput)) continue;
    std::size_t number = 0;
    for (const std::string_view line : split(input.text, '\n')) {
      const std::size_t note = start_of_note(line);
      KnownFailure known{fmt::format("{}:{}", input.name.substr(kKnownInput.size()), ++number),
                         std::string(trim(line.substr(0, note)))};
      if (known.line.empty()) continue;
      if (note < line.size()) known.note = sanitize_output(trim(line.substr(note + 1)), 500);
      try {
        read_known_line(known, families);
      } catch (const Error& error) {
        fail("{}{}", error.what(), known_line_hint(known.line));
      }
      all.push_back(std::move(known));
    }
  }
  return all;
}

/// Whether the line's status and text fit the outcome.
bool ends_like(const KnownFailure& known, const Outcome& outcome) {
  // The command that repeats a failure names every tool, whichever has failed.
  const auto has_text = [&](std::string_view line) {
    return !line.starts_with("$ ") && line.find(known.text) != std::string_view::npos;
  };
  return is_failure(outcome.status) &&
         (known.statuses.empty() || std::ranges::count(known.statuses, outcome.status) > 0) &&
         std::ranges::any_of(split(outcome.message, '\n'), has_text);
}

/// Whether the trial got past the step at which the line's failures happen.
bool got_past(const KnownFailure& known, Status status) {
  return status == Status::pass ||
         (status == Status::built && known.statuses == std::vector{Status::build_error});
}

/// The longest run of plain words in the line that the messages of all the rows have. Numbers and
/// paths differ from night to night, so they end a run.
std::string shared_words(const Results& results, std::span<const std::size_t> rows,
                         std::string_view line) {
  static const Regex run(R"((?:^| )((?:[A-Za-z_(][A-Za-z_():,.-]*(?: |$))+))");
  std::string best;
  for (auto match = run.find(line); match;) {
    const std::string_view found = match->value;
    std::string_view part = found;
    if (part.size() > kLongestQuotation) part = part.substr(0, part.rfind(' ', kLongestQuotation));
    part = part.substr(0, part.find_last_not_of(" ,.:") + 1);
    // One wrong element is worded in the singular.
    if (part.starts_with("element"))
      part = trim(part.substr(std::min(part.find(' '), part.size())));
    const auto has_part = [&](std::size_t row) {
      return results.at(row).outcome.message.find(part) != std::string::npos;
    };
    if (part.size() > best.size() && std::ranges::all_of(rows, has_part)) best = part;
    match = run.find(line, static_cast<std::size_t>(found.data() - line.data()) + found.size());
  }
  return best;
}

/// A part of the messages that tells these failures from others.
std::string telling_words(const Results& results, std::span<const std::size_t> rows) {
  const Outcome first = results.at(rows.front()).outcome;
  const std::string_view message = first.message;
  // The later clauses of a wrong result's message vary with the data.
  if (first.status == Status::wrong)
    return shared_words(results, rows, message.substr(0, message.find_first_of(",;\n")));
  // A command's message says how it ended, then the command, and then what it printed last.
  const auto lines = split(message, '\n');
  if (first.status == Status::crash && lines.size() > 2 && lines[1].starts_with("$ ")) {
    if (std::string last = shared_words(results, rows, lines.back()); words(last).size() > 1)
      return last;
  }
  return shared_words(results, rows, message.substr(0, message.find('\n')));
}

}  // namespace

void set_known_lists(std::vector<NamedText>& inputs, const std::vector<std::string>& paths,
                     const std::map<std::string, Family>& families) {
  std::erase_if(inputs, [](const NamedText& input) { return input.name.starts_with(kKnownInput); });
  for (const std::string& path : paths)
    inputs.push_back({std::string(kKnownInput) + path, read_text(path)});
  read_known_lists(inputs, families);
}

std::string_view KnownFailures::Finding::state() const {
  return is_gone ? "gone" : failures > 0 ? "still fails" : "not reached";
}

std::string KnownFailures::Finding::describe() const {
  std::string evidence = is_gone        ? pluralize(passes, "such trial") + " passed"
                         : failures > 0 ? pluralize(failures, "trial")
                                        : "no such trial passed or failed in this way";
  if (is_gone && failures > 0)
    evidence += fmt::format(", and other lines accept the {} that failed", failures);
  return fmt::format("{}: {}{}", state(), evidence,
                     trouble.empty() ? "" : "; it cannot be evaluated: " + trouble);
}

KnownFailures::KnownFailures(const Results& results) : results_(&results) {
  if (results.runs().empty()) return;
  const std::vector<NamedText>& inputs = results.runs().back().inputs;
  if (std::ranges::none_of(inputs,
                           [](const NamedText& i) { return i.name.starts_with(kKnownInput); }))
    return;
  metrics_.emplace(results);
  lines_ = read_known_lists(inputs, metrics_->families());
}

/// A condition that cannot be evaluated, as after a division by zero, accepts nothing.
bool KnownFailures::meets(const KnownFailure& known, const Record& record, std::string& trouble) {
  const auto condition = known.conditions.find(record.family);
  if (condition == known.conditions.end()) return false;
  try {
    const Value value = condition->second.evaluate(metrics_->scope_at(record));
    if (value.is_text()) fail("it gives text, and not true or false");
    return value.truthy();
  } catch (const Error& error) {
    trouble = error.what();
    return false;
  }
}

const KnownFailure* KnownFailures::accepting(const Record& record) {
  std::string trouble;
  for (const KnownFailure& known : lines_) {
    if (ends_like(known, record.outcome) && meets(known, record, trouble)) return &known;
  }
  return nullptr;
}

std::size_t KnownFailures::count() {
  std::size_t accepted = 0;
  for (std::size_t row = 0; !lines_.empty() && row < results_->size(); ++row) {
    if (is_failure(results_->status_at(row)) && accepting(results_->at(row)) != nullptr) ++accepted;
  }
  return accepted;
}

std::vector<KnownFailures::Finding> KnownFailures::findings() {
  std::vector<Finding> all;
  for (const KnownFailure& known : lines_) {
    if (!known.conditions.empty()) all.push_back({&known});
  }
  std::set<std::vector<const Finding*>> overlaps;  // The lines that accept one failure.
  Record record;
  for (std::size_t row = 0; !all.empty() && row < results_->size(); ++row) {
    results_->read(row, record);
    std::vector<const Finding*> acceptors;
    for (Finding& finding : all) {
      const bool failed = ends_like(*finding.known, record.outcome);
      if (!(failed || got_past(*finding.known, record.outcome.status)) ||
          !meets(*finding.known, record, finding.trouble))
        continue;
      ++(failed ? finding.failures : finding.passes);
      if (failed) acceptors.push_back(&finding);
    }
    overlaps.insert(std::move(acceptors));
  }
  // A fixed bug's condition still holds for some failures of another bug.
  for (Finding& finding : all) {
    const auto needs_it = [&](const std::vector<const Finding*>& acceptors) {
      return std::ranges::count(acceptors, &finding) > 0 &&
             std::ranges::count(acceptors, false, &Finding::is_gone) == 1;
    };
    finding.is_gone = finding.passes > finding.failures && std::ranges::none_of(overlaps, needs_it);
  }
  return all;
}

std::string known_line_for(const Results& results, std::span<const std::size_t> rows,
                           std::span<const std::string> terms) {
  const Record example = results.at(rows.front());
  std::string line = fmt::format("{}: {}", example.family, name_of(example.outcome.status));
  if (const std::string text = telling_words(results, rows); !text.empty())
    line += fmt::format(" \"{}\"", text);
  // Without a condition, the line would hide later bugs too.
  return terms.empty() ? "# " + line + " when ... (no condition was found)"
                       : line + " when " + join(terms, " and ");
}

}  // namespace ksweep
