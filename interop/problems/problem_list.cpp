#include "interop/problems/problem_list.hpp"

#include <algorithm>

#include "common/family/domain_values.hpp"
#include "common/support/format.hpp"
#include "interop/problems/problem_reader.hpp"

namespace ksweep::interop {

void LineContent::skip(Unsupported part) {
  const auto known = std::ranges::find(skipped, part.reason, &Unsupported::reason);
  if (known == skipped.end()) {
    skipped.push_back(std::move(part));
  } else {
    known->calls += part.calls;
    known->flops += part.flops;
  }
}

void LineContent::skip_problems(const std::string& reason, std::string_view type) {
  for (ListedProblem& problem : std::exchange(problems, {})) {
    const NamedValue* own = find_named(problem.values, "type");
    if (type.empty() || (own != nullptr && own->value.text() == type)) {
      skip({reason, problem.count, flops_of(problem)});
    } else {
      problems.push_back(std::move(problem));
    }
  }
}

void fail_without_problems(std::span<const UntunedCalls> untuned) {
  std::string causes;
  for (const UntunedCalls& group : untuned) {
    causes += fmt::format("\n  {:.0f} {}, the first at {}: {}", group.calls,
                          group.calls == 1 ? "call" : "calls", group.origin, group.reason);
  }
  fail("no problem found: 100% of the calls and of the FLOPs are left untuned{}", causes);
}

std::string SkippedLines::describe() const {
  const std::string_view what = kind == Kind::changed || kind == Kind::problems ? "in"
                                : kind == Kind::part                            ? "skipped part of"
                                                                                : "skipped";
  const std::string_view noun = kind == Kind::problems ? "problem"
                                : kind == Kind::torn   ? "torn or malformed line"
                                                       : "line";
  return fmt::format("{} {}, the first at {}: {}", what, pluralize(count, noun), origin, reason);
}

ProblemList read_problem_files(std::span<const std::string> paths) {
  const CallCounter counter = count_calls(paths);
  ProblemList list{{}, counter.skipped(), counter.untuned(), counter.libraries()};
  for (std::size_t i = 0; i < counter.size(); ++i) list.problems.push_back(counter.problem(i));
  return list;
}

PartialPoint pinned_values(const ListedProblem& problem, const Sweep& sweep) {
  const Family& family = sweep.family;
  PartialPoint pinned(family.parameters.size());
  try {
    for (const auto& [name, value, assumed] : problem.values) {
      const std::size_t index = family.parameter_index(name);
      if (!assumed || !sweep.narrowed[index])
        pinned[index] = family.parameters[index].coerce(value);
    }
  } catch (const Error& error) {
    fail("{}: this is a {} problem, and {}", problem.origin, problem.family, error.what());
  }
  return pinned;
}

bool fill_defaults(const ListedProblem& problem, const Sweep& sweep, Scope& scope) {
  const Family& family = sweep.family;
  PartialPoint pinned = pinned_values(problem, sweep);
  for (std::size_t i = 0; i < family.problem_size; ++i) {
    std::optional<Value>& given = pinned[i];
    if (!given || sweep.narrowed[i]) {
      const DomainValues choices(family.parameters[i], sweep.domains[i], scope);
      if (choices.size() == 0 || (given && !choices.contains(*given))) return false;
      if (!given) given = choices.at(0);
    }
    scope.set(i, *given);
  }
  return true;
}

}  // namespace ksweep::interop
