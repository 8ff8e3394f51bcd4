#include "common/formats/problem_list.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "common/formats/ck_profiler.hpp"
#include "common/formats/miopen.hpp"
#include "common/formats/rocmlir.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

struct LineFormat {
  std::string_view name;
  bool (*recognises)(std::string_view line);
  LineContent (*read)(std::string_view line);
};

constexpr auto kFormats = std::to_array<LineFormat>({
    {"MIOpenDriver convolutions", is_miopen_line, read_miopen_line},
    {"ckProfiler grouped convolutions", is_ck_profiler_line, read_ck_profiler_line},
    {"rocMLIR GEMM, attention and convolution lines (-t f16 -g 1 -m 64 -n 64 -k 64)",
     is_rocmlir_line, read_rocmlir_line},
});

/// `-#` is a flag of MIOpenDriver, which a script may write as `-\#`.
std::string_view without_comment(std::string_view line) {
  for (std::size_t at = 0; (at = line.find('#', at)) != std::string_view::npos; ++at) {
    const std::string_view before = line.substr(0, at);
    if (!before.ends_with('-') && !before.ends_with("-\\")) return before;
  }
  return line;
}

LineContent read_line(std::string_view line, const std::string& origin) {
  try {
    for (const LineFormat& format : kFormats) {
      if (format.recognises(line)) return format.read(line);
    }
  } catch (const Error& error) {
    fail("{}: {}", origin, error.what());
  }
  return Unsupported{"not a problem line"};
}

class Collector {
 public:
  void add(ListedProblem problem, const std::string& origin) {
    std::string key = problem.family;
    for (const auto& [name, value] : problem.values) key += " " + name + "=" + value.str();
    const auto [known, fresh] = positions_.try_emplace(key, list_.problems.size());
    if (fresh) {
      problem.origin = origin;
      list_.problems.push_back(std::move(problem));
    } else {
      list_.problems[known->second].count += problem.count;
    }
  }

  const SkippedLines& skip(const std::string& reason, bool partly, const std::string& origin) {
    auto known = std::ranges::find_if(list_.skipped, [&](const SkippedLines& lines) {
      return lines.reason == reason && lines.partly == partly;
    });
    if (known == list_.skipped.end())
      known = list_.skipped.insert(known, {reason, 0, origin, partly});
    ++known->count;
    return *known;
  }

  ProblemList take() { return std::move(list_); }

 private:
  ProblemList list_;
  std::unordered_map<std::string, std::size_t> positions_;
};

}  // namespace

void LineContent::skip(Unsupported part) {
  if (std::ranges::count(skipped, part.reason) == 0) skipped.push_back(std::move(part.reason));
}

std::string SkippedLines::describe() const {
  return fmt::format("skipped {}{}, the first at {}: {}", partly ? "part of " : "",
                     counted(count, "line"), origin, reason);
}

ProblemList read_problem_lists(const std::vector<NamedText>& files) {
  Collector collector;
  for (const NamedText& file : files) {
    bool any = false;
    std::string why_not;
    std::size_t number = 0;
    for (std::string_view line : split(file.text, '\n')) {
      const std::string origin = fmt::format("{}:{}", file.name, ++number);
      line = trim(without_comment(line));
      if (line.empty()) continue;
      const LineContent content = read_line(line, origin);
      const bool found = !content.problems.empty();
      for (const std::string& reason : content.skipped)
        why_not = " (" + collector.skip(reason, found, origin).describe() + ")";
      for (const ListedProblem& problem : content.problems) collector.add(problem, origin);
      any = any || found;
    }
    if (!any)
      fail("{}: no problem found{}; ksweep reads {}", file.name, why_not, names_of(kFormats));
  }
  return collector.take();
}

Pinned pin(const ListedProblem& problem, const Family& family) {
  Pinned pinned(family.parameters.size());
  try {
    for (const auto& [name, value] : problem.values) {
      const std::size_t index = family.parameter_index(name);
      pinned[index] = family.parameters[index].coerce(value);
    }
  } catch (const Error& error) {
    fail("{}: this is a {} problem, and {}", problem.origin, problem.family, error.what());
  }
  return pinned;
}

}  // namespace ksweep
