#include <algorithm>

#include "cli/commands.hpp"
#include "common/support/format.hpp"
#include "engine/load_sweep.hpp"
#include "engine/priors.hpp"
#include "orchestrator/search/simulation.hpp"

namespace ksweep::cli {
namespace {

void print_steps(const orchestrator::Simulation& simulation, const std::vector<Record>& records,
                 const FamilyInfo& family) {
  Json json{{"visited", Json::array()},
            {"problems", Json::array()},
            {"time_us", Json::array()},
            {"proposal_ms", Json::array()}};
  for (const auto& [index, proposal_s] : simulation.visited) {
    const Record& record = records[index];
    json["visited"].push_back(to_json(family.config_names, record.trial.config));
    json["problems"].push_back(to_json(family.problem_names, record.trial.problem));
    json["time_us"].push_back(record.time_us);
    json["proposal_ms"].push_back(1e3 * proposal_s);
  }
  json["score"] = orchestrator::search_scores(simulation, records);
  fmt::print("{}\n", json_text(json, -1));
}

int simulate_search(const Arguments& arguments) {
  RunOptions options;
  options.strategy = "model";
  apply_run_options(options, arguments.options);
  const std::size_t in_flight = arguments.count("in-flight", 1, 1);
  const Results results = load_results(arguments.operands.front());
  const FamilyInfo family = choose_family(results, arguments.value("family"));
  std::vector<std::string> warnings;
  const std::vector<Record> records = orchestrator::recorded_space(results, family.name, warnings);
  PriorFiles files(options, warnings);
  std::vector<Prior> priors = files.of(family);
  files.require_used();
  std::ranges::for_each(warnings, print_warning);
  const orchestrator::Simulation simulation =
      orchestrator::simulate(family, records, options, in_flight, std::move(priors));
  if (arguments.has("json")) {
    print_steps(simulation, records, family);
    return kExitDone;
  }
  const std::vector<double> scores = orchestrator::search_scores(simulation, records);
  std::vector<std::vector<std::string>> rows{{"trials", "optimum / best"}};
  for (std::size_t trials = 25;; trials *= 2) {
    const std::size_t shown = std::min(trials, scores.size());
    rows.push_back({std::to_string(shown), fmt::format("{:.3f}", scores.at(shown - 1))});
    if (shown == scores.size()) break;
  }
  fmt::print("{} search of '{}', among {}\n{}", options.strategy, family.name,
             pluralize(records.size(), "recorded trial"), format_table(rows));
  return kExitDone;
}

}  // namespace

Command simulate_command() {
  return {
      "simulate",
      "RECORDED",
      "Run a strategy against a result file, a Kernel Tuner cache or a T4 file, without a GPU.",
      {{"strategy", "NAME", names_of(kStrategies) + " (default: model)"},
       {"trials", "N", "stop after N trials (default: all)"},
       run_option("per-problem"),
       run_option("prior"),
       {"seed", "N", "seeds the search (default: 0)"},
       {"in-flight", "N", "trials that are asked for before the first of them ends (default: 1)"},
       {"family", "NAME", "of a file that has several"},
       kJsonOption},
      simulate_search};
}

}  // namespace ksweep::cli
