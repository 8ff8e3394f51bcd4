// What a page says about failures and coverage, with which a hunt's page opens.

#include <algorithm>

#include "analysis/failures.hpp"
#include "analysis/known_failures.hpp"
#include "analysis/report/sections.hpp"
#include "analysis/summary.hpp"
#include "common/support/format.hpp"
#include "common/support/text.hpp"
#include "results/hdf5/result_file.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kMaxFailureGroups = 50, kLongestMessage = 4000, kMaxGaps = 200;

Json failure_json(const Results& results, const MessageGroup& group, const Family& family,
                  const FailurePredicate& predicate, const Path& file) {
  const Record& example = group.example;
  std::string title = fmt::format("{} x {}", group.rows.size(), name_of(example.outcome.status));
  if (group.flaky > 0) title += fmt::format(" ({} flaky)", group.flaky);
  if (!predicate.terms.empty()) title += ", " + predicate.describe();
  Json json{{"title", title},
            {"example", example.family + " " + describe_trial(results, example)},
            {"message", sanitize_output(example.outcome.message, kLongestMessage)},
            {"commands", Json::array()}};
  if (!family.is_recorded()) {
    json["commands"].push_back({"To replay it", replay_command(file, example.trial.id)});
    json["commands"].push_back(
        {"For --known", known_line_for(results, group.rows, predicate.terms)});
  }
  std::set<std::string> types;
  for (const std::size_t row : group.rows)
    types.insert(type_of(family, results.at(row).trial.problem));
  for (const std::string& type : types)
    json["kinds"].push_back({{"family", example.family}, {"type", type}});
  return json;
}

Json known_section(const std::vector<KnownFailures::Finding>& findings) {
  Json table = Json::array();
  table.push_back(
      {prose_cell("state"), "failed", "passed", prose_cell("line"), prose_cell("note")});
  for (const KnownFailures::Finding& finding : findings) {
    Json state = prose_cell(std::string(finding.state()));
    state["tone"] = finding.is_gone ? "good" : finding.failures > 0 ? "known" : "plain";
    Json line = prose_cell(finding.known->line);
    line["lines"].push_back(finding.known->origin);
    if (!finding.trouble.empty())
      line["lines"].push_back("It cannot be evaluated: " + finding.trouble);
    table.push_back({state, std::to_string(finding.failures), std::to_string(finding.passes), line,
                     prose_cell(finding.known->note)});
  }
  return {{"title", "Known failures"},
          {"text",
           "The trials that meet each line. A line that no failure needs is gone, and can leave "
           "the list."},
          {"table", std::move(table)}};
}

}  // namespace

std::string devices_remark(const Results& results) {
  std::set<std::string> models;
  for (const WorkerInfo& worker : results.runs().back().workers)
    models.insert(worker.device.model() + std::string(cpu_times_note(worker.device)));
  return join(std::vector(models.begin(), models.end()), ", ");
}

Headline trials_headline(const Results& results) {
  KnownFailures known(results);
  const std::size_t accepted = known.count();
  const std::size_t failed = results.failures() - accepted;
  const std::size_t passed = results.count(Status::pass) + results.count(Status::built);
  const RunInfo& run = results.runs().back();
  Headline headline{known.given() ? "No new failure" : "No trial failed", "good",
                    fmt::format("{} on {}{}", names_of(run.families), devices_remark(results),
                                run.complete ? "" : ". The run is not complete.")};
  if (failed > 0) {
    headline.text = fmt::format(
        "{} of failure, in {}",
        pluralize(new_failure_groups(results).size(), known.given() ? "new kind" : "kind"),
        pluralize(failed, "trial"));
  } else if (passed == 0) {
    headline.text = "No trial passed";
  } else if (!is_hunt(results)) {
    const auto won = std::ranges::count_if(results.rankings(), [&](const ProblemRanking& ranking) {
      return results.winner(ranking).has_value();
    });
    if (won > 0)
      headline.text =
          fmt::format("Winners for {}; {}", pluralize(static_cast<std::size_t>(won), "problem"),
                      lower(headline.text));
  }
  if (failed > 0 || passed == 0) headline.tone = "bad";
  headline.add_tile(std::to_string(passed), run.mode == "build-only" ? "built" : "passed");
  headline.add_tile(std::to_string(failed), known.given() ? "new failures" : "failed");
  const auto add_if_any = [&](std::size_t count, const char* label) {
    if (count > 0) headline.add_tile(std::to_string(count), label);
  };
  add_if_any(accepted, "known failures");
  add_if_any(results.count(Status::invalid) + results.count(Status::too_large), "invalid");
  add_if_any(results.count(Status::unchecked), "unchecked");
  return headline;
}

void add_failure_sections(Json& sections, const Results& results, const Path& file) {
  KnownFailures known(results);
  if (const std::vector<MessageGroup> groups = new_failure_groups(results); !groups.empty()) {
    const std::map<std::string, Family> families = families_of(results);
    const PredicateFinder predicates(results);
    Json& section =
        sections.emplace_back(Json{{"title", known.given() ? "New failures" : "Failures"}});
    for (const MessageGroup& group :
         std::span(groups).first(std::min(groups.size(), kMaxFailureGroups)))
      section["failures"].push_back(failure_json(results, group, families.at(group.example.family),
                                                 predicates.find(group), file));
    if (groups.size() > kMaxFailureGroups)
      section["text"] = fmt::format("The {} largest of {} groups; ksweep show --all lists all.",
                                    kMaxFailureGroups, groups.size());
  }
  if (const auto findings = known.findings(); !findings.empty())
    sections.push_back(known_section(findings));
}

void add_gaps_section(Json& sections, const Results& results) {
  Json& section = sections.emplace_back(Json{{"title", "Never reached"}});
  if (covers_whole_space(results)) {
    section["text"] = "Nothing: every point of the space was tried.";
    return;
  }
  const CoverageGaps gaps = find_gaps(results);
  std::string text = fmt::format(
      "In no trial: {} of {}, and {} of {} of the values that were reached.", gaps.values.size(),
      pluralize(gaps.all_values, "value"), gaps.pairs.size(), pluralize(gaps.all_pairs, "pair"));
  for (const auto& [name, list] :
       {std::pair("Values", &gaps.values), std::pair("Pairs", &gaps.pairs)}) {
    if (list->empty()) continue;
    const std::span shown = std::span(*list).first(std::min(list->size(), kMaxGaps));
    section["chips"][name] = std::vector(shown.begin(), shown.end());
  }
  if (std::max(gaps.values.size(), gaps.pairs.size()) > kMaxGaps)
    text += fmt::format(" Each list is cut after {}; ksweep show --all has the rest.", kMaxGaps);
  section["text"] = text;
}

}  // namespace ksweep
