#include "analysis/summary.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/failures.hpp"
#include "analysis/families.hpp"
#include "analysis/known_failures.hpp"
#include "analysis/winners.hpp"
#include "common/support/format.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "common/sweep/strategies.hpp"
#include "results/hdf5/result_file.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kMessageLines = 6;
constexpr std::size_t kGapsShown = 10;

std::string truncation_note(std::size_t total, std::size_t most, const Path& file) {
  if (total <= most) return {};
  return fmt::format("  ... and {} more: ksweep show --all {}\n", total - most,
                     shell_quote(file.string()));
}

std::string short_number(double value) {
  return std::isfinite(value) ? fmt::format("{:.4g}", value) : "-";
}

/// A column of the winners' table that is shown only if some winner has a value for it.
struct OptionalColumn {
  const char* name;
  double (*of)(const ProblemSummary&);
};
constexpr auto kOptionalColumns = std::to_array<OptionalColumn>({
    {"gbps", [](const ProblemSummary& s) { return s.gbps(); }},
    {"energy_j", [](const ProblemSummary& s) { return s.record.measured("energy_j"); }},
    {"power_w", [](const ProblemSummary& s) { return s.record.measured("power_w"); }},
    {"objective",
     [](const ProblemSummary& s) {
       return std::isnan(s.record.measured(kObjective)) ? NAN : s.score;
     }},
});

/// Problem parameters with one value throughout are named once, above the table.
std::string winners_table(const FamilyInfo& family, std::span<const ProblemSummary> shown,
                          std::size_t& not_retimed) {
  std::vector<std::size_t> varying;
  std::string common;
  std::vector<std::vector<std::string>> rows(1);
  for (std::size_t i = 0; i < family.problem_names.size(); ++i) {
    const Value& first = shown.front().record.trial.problem[i];
    if (std::ranges::all_of(
            shown, [&](const ProblemSummary& s) { return s.record.trial.problem[i] == first; })) {
      common += fmt::format(" {}={}", family.problem_names[i], first.str());
    } else {
      varying.push_back(i);
      rows[0].push_back(family.problem_names[i]);
    }
  }
  rows[0].insert(rows[0].end(), {"time_us", "spread", "tflops"});
  std::vector<OptionalColumn> more;
  std::ranges::copy_if(kOptionalColumns, std::back_inserter(more),
                       [&](const OptionalColumn& column) {
                         return std::ranges::any_of(
                             shown, [](double value) { return !std::isnan(value); }, column.of);
                       });
  for (const OptionalColumn& column : more) rows[0].emplace_back(column.name);
  rows[0].emplace_back("trials");
  rows[0].insert(rows[0].end(), family.config_names.begin(), family.config_names.end());
  rows[0].emplace_back("id");
  for (const ProblemSummary& summary : shown) {
    auto& row = rows.emplace_back();
    for (const std::size_t i : varying) row.push_back(summary.record.trial.problem[i].str());
    row.insert(row.end(), {number_cell(summary.time_us, 2),
                           summary.won ? number_cell(100 * summary.spread, 1) + "%" : "-",
                           short_number(summary.tflops())});
    for (const OptionalColumn& column : more)
      row.push_back(short_number(summary.won ? column.of(summary) : NAN));
    row.push_back(std::to_string(summary.trials));
    for (const Value& value : summary.record.trial.config)
      row.push_back(summary.won ? value.str() : "-");
    const bool flagged = summary.won && !summary.retimed && summary.trials > 1;
    row.push_back(summary.won ? to_hex(summary.record.trial.id) + (flagged ? " *" : "")
                              : "no winner");
    if (flagged) ++not_retimed;
    if (summary.won && summary.record.outcome.status == Status::unchecked)
      row.back() += " unchecked";
  }
  return (common.empty() ? "" : "  with" + common + "\n") + format_table(rows);
}

std::string winners(const Results& results, const Path& file, std::size_t most) {
  std::string text;
  for (const auto& [key, group] : problem_summaries(results)) {
    const auto won = std::ranges::count_if(group, &ProblemSummary::won);
    std::size_t not_retimed = 0;
    text += fmt::format("\nWinners for {} of {} on {}\n", won, pluralize(group.size(), "problem"),
                        key.second);
    text += winners_table(results.family(group.front().record),
                          std::span(group).first(std::min(most, group.size())), not_retimed);
    text += truncation_note(group.size(), most, file);
    if (not_retimed > 0)
      text += "  * by its time in the sweep; not timed again against other finalists\n";
  }
  return text;
}

std::string resources(const Results& results) {
  std::array<std::int64_t, 3> least{INT64_MAX, INT64_MAX, INT64_MAX};
  std::array<std::int64_t, 3> most{-1, -1, -1};
  for (std::size_t row = 0; row < results.size(); ++row) {
    if (results.status_at(row) != Status::built) continue;
    const Resources used = results.at(row).resources;
    const std::array values{used.registers, used.spill_bytes, used.shared_bytes};
    std::ranges::transform(least, values, least.begin(), std::ranges::min);
    std::ranges::transform(most, values, most.begin(), std::ranges::max);
  }
  if (most[0] < 0) return {};
  return fmt::format(
      "\nResources\n  {} to {} registers, {} to {} bytes spilled, {} to {} bytes of shared "
      "memory\n",
      least[0], most[0], least[1], most[1], least[2], most[2]);
}

std::string messages(const Results& results, const Path& file, std::size_t most) {
  std::vector<MessageGroup> groups = group_messages(results);
  if (most != SIZE_MAX)
    std::erase_if(groups, [](const MessageGroup& group) { return !group.known.empty(); });
  std::string text;
  std::string_view section;
  const PredicateFinder predicates(results);
  const bool listed = KnownFailures(results).given();
  for (const MessageGroup& group : std::span(groups).first(std::min(most, groups.size()))) {
    const Record& example = group.example;
    const bool failure = is_failure(example.outcome.status);
    if (const std::string_view title = !failure               ? "Notes"
                                       : !group.known.empty() ? "Accepted failures"
                                       : listed               ? "New failures"
                                                              : "Failures";
        std::exchange(section, title) != title)
      text += fmt::format("\n{}\n", title);
    text +=
        fmt::format("  {} x {}{}, such as {}\n", group.rows.size(), name_of(example.outcome.status),
                    group.flaky == 0 ? "" : fmt::format(" ({} flaky)", group.flaky),
                    describe_trial(results, example));
    const FailurePredicate predicate = failure ? predicates.find(group) : FailurePredicate();
    if (!predicate.terms.empty()) text += fmt::format("    {}\n", predicate.describe());
    const auto lines = split(example.outcome.message, '\n');
    for (const std::string_view line :
         std::span(lines).first(std::min(kMessageLines, lines.size())))
      text += fmt::format("    | {}\n", line);
    if (failure && results.runs().back().mode != "imported")
      text += fmt::format("    {}\n", replay_command(file, example.trial.id));
    if (!group.known.empty()) {
      text += fmt::format("    accepted by {}\n", group.known);
    } else if (failure && (listed || is_hunt(results))) {
      if (!group.known_alike.empty())
        text += fmt::format("    the message is that of {}, whose condition these do not meet\n",
                            group.known_alike);
      text += fmt::format("    for --known: {}\n",
                          known_line_for(results, group.rows, predicate.terms));
    }
  }
  return text + truncation_note(groups.size(), most, file);
}

std::string known_failures_text(const Results& results) {
  KnownFailures known(results);
  if (known.lines() == 0) return {};
  const std::vector<KnownFailures::Finding> findings = known.findings();
  std::string text = "\nKnown failures\n";
  for (const KnownFailures::Finding& finding : findings) {
    const KnownFailure& line = *finding.known;
    text += fmt::format("  {}: {}\n    {}{}\n", line.origin, finding.describe(), line.line,
                        line.note.empty() ? "" : "  # " + line.note);
  }
  if (findings.size() < known.lines())
    text += fmt::format("  {} for other families than '{}'\n",
                        pluralize(known.lines() - findings.size(), "line"),
                        names_of(results.runs().back().families));
  return text;
}

std::string never_reached(const Results& results, const Path& file, std::size_t most) {
  if (covers_whole_space(results)) return {};
  const CoverageGaps gaps = find_gaps(results);
  std::string text = fmt::format("\nNever reached: {} of {}, and {} of {} of values\n",
                                 gaps.values.size(), pluralize(gaps.all_values, "value"),
                                 gaps.pairs.size(), pluralize(gaps.all_pairs, "pair"));
  most = most == SIZE_MAX ? most : std::min(most, kGapsShown);
  for (const auto* list : {&gaps.values, &gaps.pairs}) {
    for (const std::string& gap : std::span(*list).first(std::min(most, list->size())))
      text += fmt::format("  {}\n", gap);
    text += truncation_note(list->size(), most, file);
  }
  return text;
}

}  // namespace

bool is_hunt(const Results& results) {
  return strategy_traits(results.runs().back().strategy).hunts_bugs;
}

bool covers_whole_space(const Results& results) {
  const SpaceSize& space_size = results.runs().back().space_size;
  return space_size.exact && static_cast<double>(results.size()) >= space_size.valid;
}

std::string number_cell(double value, int decimals) {
  return std::isfinite(value) ? fmt::format("{:.{}f}", value, decimals) : "-";
}

std::string_view cpu_times_note(const DeviceFacts& device) {
  return is_host(device) ? "; these are CPU times, not GPU times" : "";
}

std::string header_text(const Results& results, const Path& file, bool with_constraints) {
  const RunInfo& last = results.runs().back();
  double elapsed_s = 0;
  std::set<std::string> devices;
  for (const RunInfo& run : results.runs()) {
    elapsed_s += run.elapsed_s;
    for (const WorkerInfo& worker : run.workers)
      devices.insert(fmt::format("  {}: {}{}\n", worker.device.backend, worker.device.model(),
                                 last.mode == "build-only" ? "" : cpu_times_note(worker.device)));
  }
  std::string text = fmt::format("{}: {} of '{}' in {}{}\n  {}\n", file.string(),
                                 pluralize(results.size(), "trial"), names_of(last.families),
                                 format_duration(elapsed_s), last.complete ? "" : " (not complete)",
                                 results.describe_counts());
  for (const std::string& line : devices) text += line;
  for (const RunInfo& run : results.runs()) {
    for (const WorkerInfo& worker : run.workers) {
      if (worker.retired.empty()) continue;
      text += fmt::format("  retired in run {}: the device {} on {}: {}\n", run.index,
                          worker.device.address, worker.host, split(worker.retired, '\n').front());
    }
  }
  // Files that are read directly were imported by no version.
  if (last.mode == "imported")
    return text + fmt::format("  {}: {}\n", last.version.empty() ? "read from" : "imported by",
                              last.command);
  text += fmt::format("  {} search, seed {}, {}{}; the space has {}\n", last.strategy, last.seed,
                      last.mode, last.mode == "build-only" ? "" : " cache",
                      describe_points(last.space_size));
  if (!last.objective.empty()) text += fmt::format("  ranked by the lowest {}\n", last.objective);
  if (const std::string checks = describe_checks(results); !checks.empty())
    text += "  " + checks + "\n";
  std::vector<std::vector<std::string>> rows{{"points", "constraint"}};
  for (const Exclusion& exclusion : last.space_size.excluded) {
    if (exclusion.points > 0)
      rows.push_back({fmt::format("{:.{}g}", exclusion.points, last.space_size.exact ? 9 : 2),
                      fmt::format("{}", fmt::join(words(exclusion.constraint), " "))});
  }
  if (rows.size() > 1 && with_constraints)
    text += fmt::format("\nExcluded by constraints{}\n{}",
                        last.space_size.exact ? "" : " (estimated)", format_table(rows));
  return text;
}

std::string describe_trial(const Results& results, const Record& record) {
  const FamilyInfo& family = results.family(record);
  return std::string(trim(describe(family.problem_names, record.trial.problem) + " " +
                          describe(family.config_names, record.trial.config)));
}

std::string summary_text(const Results& results, const Path& file, std::size_t most, bool with_gaps,
                         const std::string& in_place_of_winners) {
  // A hunt seldom meets a problem twice, so its winners would only hide its failures.
  const bool hunt = is_hunt(results);
  std::string text = header_text(results, file, in_place_of_winners.empty() || most == SIZE_MAX);
  if (!in_place_of_winners.empty()) {
    text += in_place_of_winners;
    if (most == SIZE_MAX) text += winners(results, file, most);
  } else if (results.count(Status::pass) + results.count(Status::unchecked) == 0) {
    text += resources(results);
  } else if (!hunt || most == SIZE_MAX) {
    text += winners(results, file, most);
  }
  if (hunt || with_gaps) text += never_reached(results, file, most);
  return text + known_failures_text(results) + messages(results, file, most);
}

std::string totals_line(const Results& results) {
  const std::size_t unchecked = results.count(Status::unchecked);
  const std::size_t known = KnownFailures(results).count();
  return fmt::format("\nPassed: {}, Invalid: {}, Failed: {}{}{}\n",
                     results.count(Status::pass) + results.count(Status::built),
                     results.count(Status::invalid) + results.count(Status::too_large),
                     results.failures() - known,
                     known == 0 ? "" : fmt::format(", Known: {}", known),
                     unchecked == 0 ? "" : fmt::format(", Unchecked: {}", unchecked));
}

bool nothing_was_checked(const Results& results) {
  return results.count(Status::unchecked) > 0 && results.count(Status::pass) == 0 &&
         results.failures() == 0;
}

bool objective_has_no_value(const Results& results) {
  return !results.runs().back().objective.empty() && results.count(Status::pass) > 0 &&
         std::ranges::none_of(results.rankings(), [&](const ProblemRanking& ranking) {
           return results.winner(ranking).has_value();
         });
}

std::string why_failed(const Results& results) {
  if (results.count(Status::pass) + results.count(Status::built) > 0) {
    KnownFailures known(results);
    if (const std::size_t failed = results.failures() - known.count(); failed > 0)
      return pluralize(failed, "trial") + (known.given() ? " failed in a new way" : " failed");
    if (!objective_has_no_value(results)) return {};
    return fmt::format(
        "there is no winner, since the objective {} is undefined or infinite for every trial",
        results.runs().back().objective);
  }
  if (results.size() == 0) return "no trial passed, since none finished within the budget";
  const Record example = group_messages(results).at(0).example;
  return fmt::format("no trial passed ({}); the commonest cause: {}", results.describe_counts(),
                     split(example.outcome.message, '\n').front());
}

}  // namespace ksweep
