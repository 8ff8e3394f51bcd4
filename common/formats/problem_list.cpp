#include "common/formats/problem_list.hpp"

#include <algorithm>

#include "common/formats/logs/problem_reader.hpp"
#include "common/model/choices.hpp"
#include "common/support/gzip.hpp"
#include "common/support/text.hpp"

namespace ksweep {

void LineContent::skip(Unsupported part) {
  if (std::ranges::count(skipped, part.reason) == 0) skipped.push_back(std::move(part.reason));
}

std::string SkippedLines::describe() const {
  const std::string_view what = kind == Kind::changed ? "in"
                                : kind == Kind::part  ? "skipped part of"
                                                      : "skipped";
  return fmt::format("{} {}, the first at {}: {}", what, counted(count, "line"), origin, reason);
}

ProblemList read_problem_files(std::span<const std::string> paths) {
  ProblemReader reader;
  for (const std::string& path : paths) {
    reader.begin(path);
    reader.end(read_pieces(path, [&](std::string_view piece) { reader.feed(piece); }));
  }
  return reader.take();
}

ProblemList read_problem_lists(const std::vector<NamedText>& files) {
  ProblemReader reader;
  for (const NamedText& file : files) {
    reader.begin(file.name);
    reader.feed(file.text);
    reader.end(true);
  }
  return reader.take();
}

Pinned pin(const ListedProblem& problem, const Sweep& sweep) {
  const Family& family = sweep.family;
  Pinned pinned(family.parameters.size());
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

std::optional<Point> complete(const ListedProblem& problem, const Sweep& sweep) {
  const Family& family = sweep.family;
  const Pinned pinned = pin(problem, sweep);
  Scope scope(family, DeviceFacts{});
  for (std::size_t i = 0; i < family.problem_size; ++i) {
    const std::optional<Value>& given = pinned[i];
    const Choices choices = given && !sweep.narrowed[i]
                                ? Choices(*given)
                                : Choices(family.parameters[i], sweep.domains[i], scope);
    if (choices.size() == 0 || (given && !choices.contains(*given))) return std::nullopt;
    scope.set(i, given.value_or(choices.at(0)));
  }
  return scope.problem();
}

}  // namespace ksweep
