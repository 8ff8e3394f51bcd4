#include "analysis/shortlist.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "common/process/child.hpp"
#include "common/support/clock.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// The cover as a 0/1 integer program, in the LP file format.
std::string integer_program(const std::vector<std::vector<std::size_t>>& needs) {
  std::set<std::size_t> items;
  std::string constraints;
  for (const auto& need : std::set(needs.begin(), needs.end())) {
    items.insert(need.begin(), need.end());
    constraints += fmt::format(" x{} >= 1\n", fmt::join(need, "\n + x"));
  }
  return fmt::format("Minimize\n x{}\nSubject To\n{}Binaries\n x{}\nEnd\n",
                     fmt::join(items, "\n + x"), constraints, fmt::join(items, "\n x"));
}

/// Keeps adding the item that meets the most open needs, until none is open.
std::vector<std::size_t> complete_greedily(std::vector<std::size_t> picks,
                                           std::vector<std::vector<std::size_t>> open) {
  for (std::size_t done = 0;; ++done) {
    if (open.empty()) return picks;
    if (done == picks.size()) {
      std::map<std::size_t, std::size_t> meets;
      for (const auto& need : open) {
        for (const std::size_t item : need) ++meets[item];
      }
      picks.push_back(
          std::ranges::max_element(meets, {}, [](const auto& each) { return each.second; })->first);
    }
    std::erase_if(open,
                  [&](const auto& need) { return std::ranges::count(need, picks[done]) > 0; });
  }
}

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

Cover smallest_cover(const std::vector<std::vector<std::size_t>>& needs, double limit_s) {
  if (!find_program("cbc", {}))
    fail("the solver cbc is not in the PATH; Debian has it in coinor-cbc");
  const TemporaryFolder folder;
  const Path program = folder.path() / "cover.lp";
  const Path solution = folder.path() / "solution.txt";
  write_file(program, integer_program(needs));
  const CommandResult solver =
      run_command({"cbc", program, "timeMode", "elapsed", "seconds", fmt::format("{}", limit_s),
                   "solve", "solution", solution});
  if (!solver.ending.succeeded() || !std::filesystem::exists(solution))
    fail("cbc {}: {}", solver.ending.describe(), sanitize_output(solver.output, 1000));
  const std::string text = read_file(solution);
  Cover cover{{}, text.starts_with("Optimal")};
  for (const std::string_view line : split(text, '\n')) {
    const auto parts = words(line);
    if (parts.size() == 4 && parts[1].starts_with('x') && parse_real(parts[2]) > 0.5)
      cover.picks.push_back(
          static_cast<std::size_t>(parse_integer(parts[1].substr(1)).value_or(0)));
  }
  if (cover.smallest) return cover;
  // A solver that ran out of time may have only a poor or a partial solution.
  return {std::min(complete_greedily(cover.picks, needs), complete_greedily({}, needs),
                   [](const auto& a, const auto& b) { return a.size() < b.size(); })};
}

std::vector<Shortlist> make_shortlists(const TimedTrials& timed, const Shortlist::Rule& rule) {
  const double deadline_s = now_s() + rule.limit_s;
  std::size_t groups_left = timed.groups.size();
  std::vector<Shortlist> lists;
  for (const TrialGroup& group : timed.groups) {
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
