#include <algorithm>

#include "analysis/families.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/study_options.hpp"
#include "common/support/format.hpp"
#include "common/support/text.hpp"
#include "orchestrator/search/simulation.hpp"

namespace ksweep::cli {
namespace {

/// Those of the family's first device model. A point that did not apply is no part of the space.
std::vector<Record> records_of(const Results& results, const std::string& family) {
  std::vector<Record> records;
  std::size_t others = 0;
  for (std::size_t row = 0; row < results.size(); ++row) {
    Record record = results.at(row);
    if (record.family != family || !counts_as_trial(record.outcome.status)) continue;
    if (records.empty() ||
        results.worker(record).device.model() == results.worker(records.front()).device.model()) {
      records.push_back(std::move(record));
    } else {
      ++others;
    }
  }
  if (std::ranges::none_of(records, [](const Record& record) { return record.time_us > 0; }))
    fail("no recorded trial of '{}' has a time", family);
  if (others > 0)
    print_warning(fmt::format("left out {} of other device models", pluralize(others, "trial")));
  return records;
}

/// The geometric mean over the problems of the optimum's time over the best found, after each
/// trial.
std::vector<double> scores_of(const orchestrator::Simulation& simulation,
                              const std::vector<Record>& records) {
  struct Times {
    double optimum_us = NAN, best_us = NAN;
  };
  std::unordered_map<std::uint64_t, Times> problems;
  for (const Record& record : records) {
    if (!(record.time_us > 0)) continue;
    double& optimum_us = problems[hash_point(record.trial.problem)].optimum_us;
    optimum_us = std::fmin(optimum_us, record.time_us);
  }
  std::vector<double> scores;
  std::size_t found = 0;
  double logs = 0;
  for (const orchestrator::Simulation::Step& step : simulation.visited) {
    const Record& record = records[step.record];
    if (record.time_us > 0) {
      Times& times = problems.at(hash_point(record.trial.problem));
      if (std::isnan(times.best_us)) ++found;
      const double before_us = std::isnan(times.best_us) ? times.optimum_us : times.best_us;
      times.best_us = std::fmin(times.best_us, record.time_us);
      logs += std::log(before_us / times.best_us);
    }
    scores.push_back(
        found < problems.size() ? 0 : std::min(1.0, std::exp(logs / static_cast<double>(found))));
  }
  return scores;
}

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
  json["score"] = scores_of(simulation, records);
  fmt::print("{}\n", json_text(json, -1));
}

int simulate_search(const Arguments& arguments) {
  RunOptions options;
  for (const auto& [name, value] : arguments.options) {
    try {
      if (const RunOption* option = find_named(run_options(), name)) option->apply(options, value);
    } catch (const Error& error) {
      fail("--{} {}: {}", name, value, error.what());
    }
  }
  if (options.strategy.empty()) options.strategy = "model";
  const std::size_t in_flight = arguments.count("in-flight", 1, 1);
  const Results results = load_results(arguments.operands.front());
  const FamilyInfo family = choose_family(results, arguments.value("family"));
  const std::vector<Record> records = records_of(results, family.name);
  const orchestrator::Simulation simulation =
      orchestrator::simulate(family, records, options, in_flight);
  if (arguments.has("json")) {
    print_steps(simulation, records, family);
    return kExitDone;
  }
  const std::vector<double> scores = scores_of(simulation, records);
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
      1,
      1,
      "Run a strategy against a result file, a Kernel Tuner cache or a T4 file, without a GPU.",
      {{"strategy", "NAME", "grid, random or model (default: model)"},
       {"trials", "N", "stop after N trials (default: all)"},
       option_of("per-problem"),
       {"seed", "N", "seeds the search (default: 0)"},
       {"in-flight", "N", "trials that are asked for before the first of them ends (default: 1)"},
       {"family", "NAME", "of a file that has several"},
       {"json", "", "print JSON"}},
      simulate_search};
}

}  // namespace ksweep::cli
