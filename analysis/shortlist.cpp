#include "analysis/shortlist.hpp"

#include <algorithm>

#include "analysis/set_cover.hpp"
#include "common/support/clock.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr double kCoverRounding = 1e-12;
constexpr double kMinSolverS = 0.1;

bool splits_k(const Family& family, const Point& config) {
  for (std::size_t i = 0; i < config.size(); ++i) {
    std::string name = lower(family.parameters[family.problem_size + i].name);
    std::erase(name, '_');
    if (name.starts_with("splitk") && config[i].is_number() && config[i].real() > 1) return true;
  }
  return false;
}

/// For each problem that some config serves, the configs that do.
std::vector<std::vector<std::size_t>> needs_of(const TrialGroup& group,
                                               const Shortlist::Rule& rule) {
  std::vector<bool> allowed;
  for (const Point& config : group.configs)
    allowed.push_back(rule.split_k || !splits_k(*group.family, config));
  std::vector<std::vector<std::size_t>> needs;
  for (const TrialGroup::Problem& problem : group.problems) {
    if (problem.unchecked) continue;
    double best_us = INFINITY;
    for (const TrialGroup::Timed& trial : problem.trials) {
      if (allowed[trial.config]) best_us = std::min(best_us, trial.time_us);
    }
    std::vector<std::size_t> need;
    for (const TrialGroup::Timed& trial : problem.trials) {
      if (allowed[trial.config] && best_us / trial.time_us >= rule.threshold - kCoverRounding)
        need.push_back(trial.config);
    }
    std::ranges::sort(need);
    if (!need.empty()) needs.push_back(std::move(need));
  }
  return needs;
}

}  // namespace

std::vector<Shortlist> make_shortlists(const TimedTrials& timed, const Shortlist::Rule& rule) {
  const double deadline_s = now_s() + rule.limit_s;
  std::size_t groups_left = timed.groups().size();
  std::vector<Shortlist> lists;
  for (const TrialGroup& group : timed.groups()) {
    const double share_s = (deadline_s - now_s()) / static_cast<double>(groups_left--);
    if (group.configs.front().empty() ||
        std::ranges::all_of(group.problems, &TrialGroup::Problem::unchecked))
      continue;
    const auto needs = needs_of(group, rule);
    Shortlist& list = lists.emplace_back(Shortlist{&group, needs.size()});
    if (needs.empty()) continue;
    const Cover cover = smallest_cover(needs, std::max(share_s, kMinSolverS));
    std::vector<std::size_t> serves(group.configs.size());
    for (const auto& need : needs) {
      for (const std::size_t config : need) ++serves[config];
    }
    list.smallest = cover.smallest;
    for (const std::size_t pick : cover.picks)
      list.picks.push_back({group.configs[pick], serves[pick]});
    std::ranges::stable_sort(list.picks, std::greater{}, &Shortlist::Pick::serves);
  }
  return lists;
}

}  // namespace ksweep
