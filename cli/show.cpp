#include "analysis/failures.hpp"
#include "analysis/families.hpp"
#include "analysis/known_failures.hpp"
#include "analysis/summary.hpp"
#include "analysis/winners.hpp"
#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "common/support/hash.hpp"
#include "engine/run_summary.hpp"
#include "results/hdf5/result_file.hpp"
#include "results/result_store.hpp"

namespace ksweep::cli {
namespace {

constexpr std::size_t kEntriesListed = 500;

Json trial_json(const Results& results, const Record& record) {
  const FamilyInfo& family = results.family(record);
  return {{"id", to_hex(record.trial.id)},
          {"family", record.family},
          {"problem", to_json(family.problem_names, record.trial.problem)},
          {"config", to_json(family.config_names, record.trial.config)},
          {"backend", results.worker(record).device.backend},
          {"device", results.worker(record).device.model()}};
}

Json tuning_json(const TuneSummary& tuning) {
  Json all = Json::array();
  for (const TuneSummary::Device& device : tuning.devices) {
    for (const TunedProblem& tuned : device.problems) {
      all.push_back({{"family", tuned.family->name},
                     {"problem", to_json(info_of(*tuned.family).problem_names, tuned.problem)},
                     {"device", device.facts.model()},
                     {"calls", static_cast<std::uint64_t>(tuned.calls)},
                     {"trials", tuned.trials},
                     {"implementation", tuned.time_us() > 0 ? tuned.summary->record.family : ""},
                     {"default_us", tuned.default_us},
                     {"time_us", tuned.time_us()},
                     {"baseline", tuned.baseline},
                     {"baseline_us", tuned.baseline_us},
                     {"tuned_us", tuned.after_us()},
                     {"use", tuned.use()},
                     {"algorithm", tuned.replacement ? tuned.replacement->algorithm : ""}});
    }
  }
  return all;
}

Json known_json(const Results& results) {
  Json all = Json::array();
  KnownFailures known(results);
  for (const KnownFailures::Finding& finding : known.findings()) {
    all.push_back({{"origin", finding.known->origin},
                   {"line", finding.known->line},
                   {"note", finding.known->note},
                   {"state", finding.state()},
                   {"failures", finding.failures},
                   {"passes", finding.passes}});
  }
  return all;
}

Json summary_json(const Results& results, const Path& file) {
  Json json{{"complete", results.runs().back().complete},
            {"ok", engine::why_run_failed(results).empty()},
            {"last_active_run", results.last_active_run()},
            {"trials", results.size()},
            {"counts", Json::object()},
            {"problems", 0},
            {"winners", Json::array()},
            {"failures", Json::array()}};
  for (std::size_t i = 0; i < kStatusCount; ++i) {
    json["counts"][std::string(name_of(static_cast<Status>(i)))] =
        results.count(static_cast<Status>(i));
  }
  json["objective"] = results.runs().back().objective;
  const std::map<std::string, Family> families = families_of(results);
  std::size_t problems = 0;
  for (const auto& [key, group] : problem_summaries(results)) {
    problems += group.size();
    for (const ProblemSummary& summary : group) {
      if (!summary.won) continue;
      json["winners"]
          .emplace_back(trial_json(results, summary.record))
          .update({{"time_us", summary.time_us},
                   {"spread", summary.spread},
                   {"tflops", summary.tflops()},
                   {"gbps", summary.gbps()},
                   {"score", summary.score},
                   {"checked_against", families.at(key.first).checked_against()},
                   {"trials", summary.trials},
                   {"retimed", summary.retimed}});
    }
  }
  json["problems"] = problems;
  const PredicateFinder predicates(results);
  for (const MessageGroup& group : group_messages(results)) {
    const Record& example = group.example;
    if (!is_failure(example.outcome.status)) continue;
    const std::vector<std::string> terms = predicates.find(group).terms;
    json["failures"]
        .emplace_back(trial_json(results, example))
        .update({{"status", name_of(example.outcome.status)},
                 {"count", group.rows.size()},
                 {"flaky", group.flaky},
                 {"only_when", terms},
                 {"known", group.known.empty() ? Json() : Json(group.known)},
                 {"known_line", known_line_for(results, group.rows, terms)},
                 {"message", example.outcome.message},
                 {"command", ksweep::replay_command(file, example.trial.id)}});
  }
  json["known"] = known_json(results);
  if (is_tuning(results)) {
    const TuneSummary tuning(results, engine::default_configs());
    json["tuned"] = tuning_json(tuning);
    if (const auto& untuned = tuning.untuned) json["untuned"] = untuned->json();
  }
  const CoverageGaps gaps = find_gaps(results);
  json["never_reached"] = {{"values", gaps.values}, {"pairs", gaps.pairs}};
  return json;
}

int show(const Arguments& arguments) {
  const Path file = arguments.operands.front();
  const OutputGuard guard;
  Results results = read_results(file);
  apply_known_option(results, arguments);
  if (const auto junit = arguments.value("junit"))
    guard.write(*junit, junit_kind(), junit_xml(results, file));
  if (arguments.has("json")) {
    print_json(summary_json(results, file));
  } else {
    fmt::print("{}{}",
               engine::run_summary_text(results, file,
                                        arguments.has("all") ? SIZE_MAX : kEntriesListed, true),
               totals_line(results));
  }
  return kExitDone;
}

}  // namespace

Command show_command() {
  return {"show",
          "OUT.h5",
          "Print the summary, the winners and the grouped failures.",
          {{"all", "", "do not cut long lists"},
           kJsonOption,
           kKnownOption,
           {"junit", "FILE", "also write the results as JUnit XML"}},
          show};
}

}  // namespace ksweep::cli
