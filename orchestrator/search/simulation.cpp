#include "orchestrator/search/simulation.hpp"

#include <algorithm>

#include "common/support/clock.hpp"
#include "common/support/error.hpp"
#include "common/support/format.hpp"
#include "common/sweep/sweep.hpp"
#include "orchestrator/search/search.hpp"

namespace ksweep::orchestrator {
namespace {

/// A sweep whose space holds exactly the points of the records.
Sweep space_of(const FamilyInfo& info, std::span<const Record> records) {
  Family family;
  family.name = info.name;
  family.problem_size = info.problem_names.size();
  std::vector<PartialPoint> points;
  for (const Record& record : records) {
    PartialPoint& point =
        points.emplace_back(record.trial.problem.begin(), record.trial.problem.end());
    point.insert(point.end(), record.trial.config.begin(), record.trial.config.end());
  }
  for (const auto* names : {&info.problem_names, &info.config_names}) {
    for (const std::string& name : *names) {
      Value::List values;
      std::unordered_set<std::string> seen;
      for (const PartialPoint& point : points) {
        const Value value = point[family.parameters.size()].value_or(Value());
        if (seen.insert(value.repr()).second) values.push_back(value);
      }
      family.parameters.push_back({name, Expression(Value::list(std::move(values)))});
    }
  }
  for (const std::string& name : info.config_names)
    family.implementation.compiled_in.push_back(family.slot_of(name));
  Sweep sweep = whole_sweep(std::move(family));
  sweep.problems = std::move(points);
  return sweep;
}

}  // namespace

Simulation simulate(const FamilyInfo& family, std::span<const Record> records,
                    const RunOptions& options, std::size_t in_flight, std::vector<Prior> priors) {
  Sweep sweep = space_of(family, records);
  sweep.options = options;
  sweep.priors = std::move(priors);
  std::unordered_map<TrialId, std::size_t> index_of;
  // Computed anew, since an imported trial's id may also cover its device.
  std::vector<TrialId> ids;
  for (const Record& record : records) {
    ids.push_back(make_trial(sweep.family, record.trial.problem, record.trial.config).id);
    index_of.emplace(ids.back(), ids.size() - 1);
  }
  const Space space(sweep, {});
  const Results none;
  Search search(space, none, in_flight);
  Simulation simulation;
  std::vector<Simulation::Step>& visited = simulation.visited;
  for (std::size_t told = 0;; ++told) {
    while (visited.size() - told < in_flight) {
      const double start_s = now_s();
      const std::optional<Trial> trial = search.next();
      if (!trial) break;
      visited.push_back({index_of.at(trial->id), now_s() - start_s});
    }
    if (told == visited.size()) return simulation;
    Record record = records[visited[told].record];
    record.trial.id = ids[visited[told].record];
    search.finished(record);
  }
}

std::vector<Record> recorded_space(const Results& results, const std::string& family,
                                   std::vector<std::string>& warnings) {
  const auto model = [&](const Record& record) { return results.worker(record).device.model(); };
  std::vector<Record> records;
  std::size_t others = 0;
  for (std::size_t row = 0; row < results.size(); ++row) {
    Record record = results.at(row);
    if (record.family != family || !counts_as_trial(record.outcome.status)) continue;
    if (records.empty() || model(record) == model(records.front())) {
      records.push_back(std::move(record));
    } else {
      ++others;
    }
  }
  if (std::ranges::none_of(records, [](const Record& record) { return record.time_us > 0; }))
    fail("no recorded trial of '{}' has a time", family);
  if (others > 0)
    warnings.push_back("left out " + pluralize(others, "trial") + " of other device models");
  return records;
}

std::vector<double> search_scores(const Simulation& simulation,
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
  for (const Simulation::Step& step : simulation.visited) {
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

}  // namespace ksweep::orchestrator
