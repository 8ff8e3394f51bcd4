#include "analysis/shortlist.hpp"

#include <algorithm>

#include "analysis/set_cover.hpp"
#include "common/support/clock.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

bool splits_k(const Family& family, const Point& config) {
  for (std::size_t i = 0; i < config.size(); ++i) {
    std::string name = lower(family.parameters[family.problem_size + i].name);
    std::erase(name, '_');
    if (name.starts_with("splitk") && config[i].is_number() && config[i].real() > 1) return true;
  }
  return false;
}

/// The configs that serve each problem.
struct Needs {
  std::vector<Point> configs;
  std::unordered_map<std::uint64_t, std::size_t> numbers;
  std::vector<std::vector<std::size_t>> sets;
  std::size_t unserved = 0;

  void add(const View& view, const Shortlist::Rule& rule) {
    std::vector<bool> allowed;
    for (const Point& config : view.configs)
      allowed.push_back(rule.split_k || !splits_k(*view.family, config));
    for (const View::Problem& problem : view.problems) {
      double best_us = INFINITY;
      for (const View::Timed& trial : problem.trials) {
        if (allowed[trial.config]) best_us = std::min(best_us, trial.time_us);
      }
      std::vector<std::size_t> set;
      for (const View::Timed& trial : problem.trials) {
        if (!allowed[trial.config] || best_us / trial.time_us < rule.threshold - 1e-12) continue;
        const auto [number, fresh] =
            numbers.try_emplace(hash_point(view.configs[trial.config]), configs.size());
        if (fresh) configs.push_back(view.configs[trial.config]);
        set.push_back(number->second);
      }
      if (set.empty()) {
        ++unserved;
      } else {
        sets.push_back(std::move(set));
      }
    }
  }
};

}  // namespace

std::vector<Shortlist> make_shortlists(const Study& study, const Shortlist::Rule& rule) {
  std::map<std::pair<std::string, std::string>, std::pair<const Family*, Needs>> groups;
  for (const View& view : study.views()) {
    if (view.family->parameters.size() == view.family->problem_size) continue;
    auto& [family, needs] = groups[{view.family->name, view.type}];
    family = view.family;
    needs.add(view, rule);
  }
  const double deadline_s = now_s() + rule.limit_s;
  std::vector<Shortlist> lists;
  for (const auto& [key, group] : groups) {
    const auto& [family, needs] = group;
    const double share_s =
        (deadline_s - now_s()) / static_cast<double>(groups.size() - lists.size());
    Shortlist& list =
        lists.emplace_back(Shortlist{family, key.second, needs.sets.size(), needs.unserved});
    if (needs.sets.empty()) continue;
    const Cover cover = smallest_cover(needs.sets, std::max(share_s, 0.1));
    std::vector<std::size_t> serves(needs.configs.size());
    for (const auto& set : needs.sets) {
      for (const std::size_t config : set) ++serves[config];
    }
    list.smallest = cover.smallest;
    for (const std::size_t pick : cover.picks)
      list.picks.push_back({needs.configs[pick], serves[pick]});
    std::ranges::stable_sort(list.picks, std::greater{}, &Shortlist::Pick::serves);
  }
  return lists;
}

}  // namespace ksweep
