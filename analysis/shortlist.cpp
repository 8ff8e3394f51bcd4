#include "analysis/shortlist.hpp"

#include <algorithm>

#include "analysis/set_cover.hpp"
#include "common/support/clock.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr double kCoverRounding = 1e-12;
constexpr double kLeastSolverS = 0.1;

bool splits_k(const Family& family, const Point& config) {
  for (std::size_t i = 0; i < config.size(); ++i) {
    std::string name = lower(family.parameters[family.problem_size + i].name);
    std::erase(name, '_');
    if (name.starts_with("splitk") && config[i].is_number() && config[i].real() > 1) return true;
  }
  return false;
}

/// The configs that serve each problem, if any does.
std::vector<std::vector<std::size_t>> needs_of(const TrialGroup& view,
                                               const Shortlist::Rule& rule) {
  std::vector<bool> allowed;
  allowed.reserve(view.configs.size());
  for (const Point& config : view.configs)
    allowed.push_back(rule.split_k || !splits_k(*view.family, config));
  std::vector<std::vector<std::size_t>> needs;
  for (const TrialGroup::Problem& problem : view.problems) {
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

std::vector<Shortlist> make_shortlists(const TimedTrials& study, const Shortlist::Rule& rule) {
  const double deadline_s = now_s() + rule.limit_s;
  std::size_t views_left = study.views().size();
  std::vector<Shortlist> lists;
  for (const TrialGroup& view : study.views()) {
    const double share_s = (deadline_s - now_s()) / static_cast<double>(views_left--);
    if (view.configs.front().empty() ||
        std::ranges::all_of(view.problems, &TrialGroup::Problem::unchecked))
      continue;
    const auto needs = needs_of(view, rule);
    Shortlist& list = lists.emplace_back(Shortlist{&view, needs.size()});
    if (needs.empty()) continue;
    const Cover cover = smallest_cover(needs, std::max(share_s, kLeastSolverS));
    std::vector<std::size_t> serves(view.configs.size());
    for (const auto& need : needs) {
      for (const std::size_t config : need) ++serves[config];
    }
    list.smallest = cover.smallest;
    for (const std::size_t pick : cover.picks)
      list.picks.push_back({view.configs[pick], serves[pick]});
    std::ranges::stable_sort(list.picks, std::greater{}, &Shortlist::Pick::serves);
  }
  return lists;
}

}  // namespace ksweep
