#include <algorithm>
#include <map>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "common/formats/logs/own_lines.hpp"
#include "common/formats/problem_list.hpp"
#include "common/formats/sweep_file.hpp"
#include "common/model/scope.hpp"
#include "common/support/text.hpp"

namespace ksweep::cli {
namespace {

struct Entry {
  const ListedProblem* listed;
  Point problem;  ///< With the family's values for what the list leaves out.
  double flops = 0;

  [[nodiscard]] double total_flops() const { return flops * static_cast<double>(listed->count); }
};

Entry entry_of(const ListedProblem& listed, const Sweep& sweep) {
  const Family& family = sweep.family;
  Entry entry{&listed, complete(listed, sweep).value_or(Point())};
  Scope scope(family, DeviceFacts{});
  scope.set(entry.problem, {});
  try {
    if (family.flops) entry.flops = scope.real(*family.flops);
  } catch (const Error& error) {
    fail("{}: {}", listed.origin, error.what());
  }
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
    for (const NamedValue& given : entry.listed->values)
      values.push_back(given.name + "=" + given.value.str());
    rows.push_back({fmt::format("{:.1f}%", 100 * entry.total_flops() / total_flops),
                    std::to_string(entry.listed->count), fmt::format("{:.4g}", entry.flops / 1e9),
                    entry.listed->family, join(values, " ")});
  }
  fmt::print("{}{}, {}, {:.15g} FLOPs\n", format_table(rows), counted(entries.size(), "problem"),
             counted(calls, "call"), total_flops);
}

int problems(const Arguments& arguments) {
  const ProblemList list = read_problem_files(arguments.operands);
  for (const SkippedLines& lines : list.skipped) print_warning(lines.describe());
  std::map<std::string, Sweep> sweeps;
  std::vector<Entry> entries;
  for (const ListedProblem& listed : list.problems) {
    if (!sweeps.contains(listed.family))
      sweeps.emplace(listed.family, whole_sweep(*listed_family(listed.family)));
    entries.push_back(entry_of(listed, sweeps.at(listed.family)));
  }
  if (!arguments.has("json")) {
    print_table(std::move(entries));
    return kExitDone;
  }
  // One at a time, since there may be many.
  for (const Entry& entry : entries) {
    const Value flops = entry.flops;
    const Family& family = sweeps.at(entry.listed->family).family;
    Json problem = Json::object();
    for (std::size_t i = 0; i < entry.problem.size(); ++i)
      problem[family.parameters[i].name] = to_json(entry.problem[i]);
    fmt::print("{}\n  {}", &entry == entries.data() ? "[" : ",",
               json_text({{"family", family.name},
                          {"problem", problem},
                          {"count", entry.listed->count},
                          {"flops", to_json(flops.is_whole() ? Value(flops.integer()) : flops)}},
                         -1));
  }
  fmt::print("\n]\n");
  return kExitDone;
}

}  // namespace

Command problems_command() {
  return {"problems",
          "FILE...",
          1,
          SIZE_MAX,
          "List the problems of logs and lists, by their share of the FLOPs.",
          {{"json", "", "print JSON"}},
          problems};
}

}  // namespace ksweep::cli
