#include <algorithm>
#include <map>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "common/formats/manifest.hpp"
#include "common/formats/problem_list.hpp"
#include "common/model/choices.hpp"
#include "common/support/text.hpp"

namespace ksweep::cli {
namespace {

struct Entry {
  const ListedProblem* listed;
  Json problem = Json::object();  ///< With the family's values for what the list leaves out.
  double flops = 0;

  [[nodiscard]] double total_flops() const { return flops * static_cast<double>(listed->count); }
};

Entry complete(const ListedProblem& listed, const Family& family) {
  Entry entry{&listed};
  const Pinned pinned = pin(listed, family);
  Scope scope(family, DeviceFacts{});
  for (std::size_t i = 0; i < family.problem_size; ++i) {
    const Parameter& parameter = family.parameters[i];
    const std::optional<Value>& given = pinned[i];
    scope.set(i, given ? *given : Choices(parameter, parameter.domain, scope).at(0));
    entry.problem[parameter.name] = to_json(scope.parameter(i));
  }
  if (family.flops) entry.flops = scope.real(*family.flops);
  return entry;
}

void print_table(std::vector<Entry> entries) {
  std::ranges::stable_sort(entries, std::greater{}, &Entry::total_flops);
  double total_flops = 0;
  std::uint64_t calls = 0;
  for (const Entry& entry : entries) {
    total_flops += entry.total_flops();
    calls += entry.listed->count;
  }
  std::vector<std::vector<std::string>> rows{{"share", "calls", "gflop", "family", "problem"}};
  for (const Entry& entry : entries) {
    std::vector<std::string> values;
    for (const auto& [name, value] : entry.listed->values)
      values.push_back(name + "=" + value.str());
    rows.push_back({fmt::format("{:.1f}%", 100 * entry.total_flops() / total_flops),
                    std::to_string(entry.listed->count), fmt::format("{:.4g}", entry.flops / 1e9),
                    entry.listed->family, join(values, " ")});
  }
  fmt::print("{}{}, {}, {:.15g} FLOPs\n", format_table(rows), counted(entries.size(), "problem"),
             counted(calls, "call"), total_flops);
}

int problems(const Arguments& arguments) {
  std::vector<NamedText> files;
  files.reserve(arguments.operands.size());
  for (const std::string& path : arguments.operands) files.push_back({path, read_text(path)});
  const ProblemList list = read_problem_lists(files);
  for (const SkippedLines& lines : list.skipped) print_warning(lines.describe());
  std::map<std::string, Family> families;
  std::vector<Entry> entries;
  for (const ListedProblem& listed : list.problems) {
    if (!families.contains(listed.family))
      families.emplace(listed.family, load_family(builtin_family(listed.family)));
    entries.push_back(complete(listed, families.at(listed.family)));
  }
  if (!arguments.has("json")) {
    print_table(std::move(entries));
    return kExitDone;
  }
  Json json = Json::array();
  for (const Entry& entry : entries) {
    const Value flops = entry.flops;
    json.push_back({{"family", entry.listed->family},
                    {"problem", entry.problem},
                    {"count", entry.listed->count},
                    {"flops", to_json(flops.is_whole() ? Value(flops.integer()) : flops)}});
  }
  print_json(json);
  return kExitDone;
}

}  // namespace

Command problems_command() {
  return {"problems",
          "FILE...",
          1,
          SIZE_MAX,
          "List the problems of rocMLIR lists, by their share of the FLOPs.",
          {{"json", "", "print JSON"}},
          problems};
}

}  // namespace ksweep::cli
