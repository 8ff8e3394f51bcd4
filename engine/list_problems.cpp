#include "engine/list_problems.hpp"

#include <algorithm>

#include "interop/problems/native_problem_line.hpp"

namespace ksweep::engine {
namespace {

bool needs_only_problem(const Family& family, const Expression& expression) {
  return std::ranges::all_of(expression.slots(), [&](std::size_t slot) {
    if (slot < device_facts().size()) return false;
    const std::size_t index = slot - device_facts().size();
    if (index < family.parameters.size()) return index < family.problem_size;
    return needs_only_problem(family, family.derived[index - family.parameters.size()].expression);
  });
}

}  // namespace

ProblemListing::Completed::Completed(const Family& family)
    : sweep(whole_sweep(family)), scope(family, DeviceFacts{}) {
  std::erase_if(sweep.constraints,
                [&](const Expression& rule) { return !needs_only_problem(family, rule); });
}

ProblemListing::ProblemListing(interop::CallCounter counter)
    : counter_(std::move(counter)), warnings_(counter_.skipped()), untuned_(counter_.untuned()) {
  IdIndex positions;
  for (std::size_t index = 0; index < counter_.size(); ++index) {
    const interop::ListedProblem listed = counter_.problem(index);
    try {
      Completed& problem = complete(listed);
      // Problems that differ only in what their lines leave out are the same problem.
      const auto [position, is_new] = positions.insert(hash_point(problem.scope.problem()));
      if (is_new) entries_.push_back(make_entry(index, problem, listed.origin));
      entries_[position].calls += listed.count;
    } catch (const Error& error) {
      fail("{}: {}", listed.origin, error.what());
    }
  }
  for (const Entry& entry : entries_) {
    untuned_.add_problem(static_cast<double>(entry.calls), entry.total_flops(),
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
    auto known = std::ranges::find(warnings_, reason, &interop::SkippedLines::reason);
    if (known == warnings_.end())
      known = warnings_.insert(known, {reason, 0, origin, interop::SkippedLines::Kind::problems});
    ++known->count;
    return {index, 0, problem.scope.flops(), true};
  }
  return {index, 0, problem.scope.flops(), false};
}

}  // namespace ksweep::engine
