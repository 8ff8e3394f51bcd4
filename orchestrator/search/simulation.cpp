#include "orchestrator/search/simulation.hpp"

#include <unordered_set>

#include "common/support/clock.hpp"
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
    family.implementation.macros.push_back(family.slot_of(name));
  Sweep sweep = whole_sweep(std::move(family));
  sweep.problems = std::move(points);
  return sweep;
}

}  // namespace

Simulation simulate(const FamilyInfo& family, std::span<const Record> records,
                    const RunOptions& options, std::size_t in_flight) {
  Sweep sweep = space_of(family, records);
  sweep.options = options;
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

}  // namespace ksweep::orchestrator
