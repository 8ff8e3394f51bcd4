#include "common/formats/problem_list.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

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
    {"rocMLIR GEMM and attention lines (-t f16 -g 1 -m 64 -n 64 -k 64)", is_rocmlir_line,
     read_rocmlir_line},
});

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

  const SkippedLines& skip(const std::string& reason, const std::string& origin) {
    auto known = std::ranges::find(list_.skipped, reason, &SkippedLines::reason);
    if (known == list_.skipped.end()) known = list_.skipped.insert(known, {reason, 0, origin});
    ++known->count;
    return *known;
  }

  ProblemList take() { return std::move(list_); }

 private:
  ProblemList list_;
  std::unordered_map<std::string, std::size_t> positions_;
};

}  // namespace

std::string SkippedLines::describe() const {
  return fmt::format("skipped {}, the first at {}: {}", counted(count, "line"), origin, reason);
}

ProblemList read_problem_lists(const std::vector<NamedText>& files) {
  Collector collector;
  for (const NamedText& file : files) {
    bool any = false;
    std::string why_not;
    std::size_t number = 0;
    for (std::string_view line : split(file.text, '\n')) {
      const std::string origin = fmt::format("{}:{}", file.name, ++number);
      line = trim(line.substr(0, line.find('#')));
      if (line.empty()) continue;
      const LineContent content = read_line(line, origin);
      if (const auto* unsupported = std::get_if<Unsupported>(&content)) {
        why_not = " (" + collector.skip(unsupported->reason, origin).describe() + ")";
        continue;
      }
      for (const ListedProblem& problem : std::get<0>(content)) collector.add(problem, origin);
      any = true;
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
