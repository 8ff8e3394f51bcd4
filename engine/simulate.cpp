#include "engine/simulate.hpp"

#include <algorithm>

#include "common/support/error.hpp"
#include "common/support/format.hpp"

namespace ksweep::engine {

std::vector<Record> recorded_space(const Results& results, const std::string& family,
                                   const Warn& warn) {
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
  if (others > 0) warn("left out " + pluralize(others, "trial") + " of other device models");
  return records;
}

std::vector<double> search_scores(const orchestrator::Simulation& simulation,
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

}  // namespace ksweep::engine
