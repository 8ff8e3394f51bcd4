#include "analysis/timed_trials.hpp"

#include <algorithm>

namespace ksweep {

std::string TrialGroup::title() const {
  return fmt::format("{}{}{} on {}", family->name, type.empty() ? "" : " ", type, device);
}

TimedTrials::TimedTrials(const Results& all, const std::string& family, const std::string& type)
    : results(all), metrics(all) {
  struct Index {
    TrialGroup* group = nullptr;
    std::unordered_map<std::uint64_t, std::uint32_t> problems, configs;
  };
  std::map<std::array<std::string, 3>, Index> indices;
  std::map<std::pair<std::int64_t, std::int64_t>, std::string> models;
  Record record;
  for (std::size_t row = 0; row < results.size(); ++row) {
    if (!results.competes(row)) continue;
    results.read(row, record);
    const Family& own = metrics.family(record.family);
    const std::string own_type = type_of(own, record.trial.problem);
    if ((!family.empty() && family != own.name) || (!type.empty() && type != own_type)) continue;
    std::string& model = models[{record.run, record.rank}];
    if (model.empty()) model = results.worker(record).device.model();
    Index& index = indices[{own.name, own_type, model}];
    if (index.group == nullptr)
      index.group = &groups.emplace_back(TrialGroup{&own, own_type, model});
    TrialGroup& group = *index.group;
    const auto [config, new_config] =
        index.configs.try_emplace(hash_point(record.trial.config), group.configs.size());
    if (new_config) group.configs.push_back(record.trial.config);
    const auto [number, new_problem] =
        index.problems.try_emplace(hash_point(record.trial.problem), group.problems.size());
    TrialGroup::Problem& problem =
        new_problem ? group.problems.emplace_back() : group.problems[number->second];
    problem.trials.push_back({static_cast<std::uint32_t>(row), config->second, record.time_us});
    problem.best_us = std::min(problem.best_us, record.time_us);
    problem.unchecked = record.outcome.status == Status::unchecked;
    ++group.trials;
  }
  std::ranges::sort(groups, {}, [](const TrialGroup& group) {
    return std::tie(group.family->name, group.type, group.device);
  });
}

}  // namespace ksweep
