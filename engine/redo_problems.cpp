#include "engine/redo_problems.hpp"

#include <algorithm>
#include <set>

#include "common/support/text.hpp"

namespace ksweep::engine {
namespace {

bool is_chosen(const Family& family, const Point& problem, std::string choice) {
  std::ranges::replace(choice, ',', ' ');
  return !trim(choice).empty() && std::ranges::all_of(words(choice), [&](std::string_view word) {
    const auto assignment = split_assignment(word);
    if (!assignment) return word == "all" || word == family.name;
    const Parameter* parameter =
        find_named(std::span(family.parameters).first(family.problem_size), assignment->name);
    return parameter != nullptr &&
           problem[family.parameter_index(parameter->name)] == parameter->parse(assignment->value);
  });
}

}  // namespace

void redo_problems(const std::vector<std::string>& choices, RunRequest& request) {
  std::vector<Sweep>& sweeps = request.sweeps;
  std::set<std::uint64_t> chosen;
  for (const std::string& choice : choices) {
    bool any = false;
    for (const Sweep& sweep : sweeps) {
      for (const PartialPoint& pinned : sweep.problems) {
        const Point problem = problem_of(sweep.family, pinned);
        if (sweep.baseline || !is_chosen(sweep.family, problem, choice)) continue;
        chosen.insert(hash_point(problem));
        any = true;
      }
    }
    if (!any)
      fail(
          "--redo {}: matches no problem; give 'all', or values such as 'm=64 n=128' as 'ksweep "
          "problems' lists them",
          choice);
  }
  for (Sweep& sweep : sweeps) {
    const std::vector<PartialPoint> problems = std::exchange(sweep.problems, {});
    const std::vector<double> calls = std::exchange(sweep.calls, {});
    for (std::size_t i = 0; i < problems.size(); ++i) {
      if (!chosen.contains(hash_point(problem_of(sweep.family, problems[i])))) continue;
      sweep.problems.push_back(problems[i]);
      sweep.calls.push_back(calls[i]);
    }
  }
  // Whichever sweep comes first must carry the run's inputs and warnings.
  const Sweep first = sweeps.front();
  std::erase_if(sweeps, [](const Sweep& sweep) { return sweep.problems.empty(); });
  sweeps.front().inputs = first.inputs;
  sweeps.front().warnings = first.warnings;
  for (const std::string& choice : choices) sweeps.front().inputs.push_back({"--redo", choice});
  request.forget = [chosen](const Record& record) {
    return chosen.contains(hash_point(record.trial.problem));
  };
}

}  // namespace ksweep::engine
