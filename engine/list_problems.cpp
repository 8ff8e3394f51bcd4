#include "engine/list_problems.hpp"

#include <algorithm>

namespace ksweep::engine {

ProblemListing::Completed::Completed(const Family& family)
    : sweep(whole_sweep(family)), scope(family, DeviceFacts{}) {
  std::erase_if(sweep.constraints, [&](const Expression& rule) {
    return family.depends_on_config(rule) || family.depends_on_device(rule);
  });
}

ProblemListing::ProblemListing(interop::CallCounter counted)
    : counter(std::move(counted)), warnings(counter.skipped()), untuned(counter.untuned()) {
  IdIndex positions;
  for (std::size_t index = 0; index < counter.size(); ++index) {
    const interop::ListedProblem listed = counter.problem(index);
    try {
      Completed& problem = complete(listed);
      // Problems that differ only in what their lines leave out are the same problem.
      const auto [position, is_new] = positions.insert(hash_point(problem.scope.problem()));
      if (is_new) entries.push_back(make_entry(index, problem, listed.origin));
      entries[position].calls += listed.count;
    } catch (const Error& error) {
      fail("{}: {}", listed.origin, error.what());
    }
  }
  for (const Entry& entry : entries) {
    untuned.add_problem(static_cast<double>(entry.calls), entry.total_flops(),
                        entry.excluded ? "problems that their family's constraints exclude" : "");
  }
}

ProblemListing::Completed& ProblemListing::complete(const interop::ListedProblem& listed) {
  Completed& problem =
      by_family_.try_emplace(listed.family, *interop::listed_family(listed.family)).first->second;
  interop::fill_defaults(listed, problem.sweep, problem.scope);
  return problem;
}

ProblemListing::Entry ProblemListing::make_entry(std::size_t index, Completed& problem,
                                                 const std::string& origin) {
  for (const Expression& rule : problem.sweep.constraints) {
    if (problem.scope.holds(rule)) continue;
    const std::string reason =
        fmt::format("{} cannot tune it, since it needs {}", problem.sweep.family.name, rule.text());
    auto known = std::ranges::find(warnings, reason, &interop::SkippedLines::reason);
    if (known == warnings.end())
      known = warnings.insert(known, {reason, 0, origin, interop::SkippedLines::Kind::problems});
    ++known->count;
    return {index, 0, problem.scope.flops(), true};
  }
  return {index, 0, problem.scope.flops(), false};
}

}  // namespace ksweep::engine
