#include <algorithm>

#include "cli/commands.hpp"
#include "common/support/format.hpp"
#include "engine/list_problems.hpp"
#include "interop/problems/problem_list.hpp"
#include "interop/problems/problem_reader.hpp"

namespace ksweep::cli {
namespace {

using engine::ProblemListing;

void print_problem_table(const ProblemListing& listing) {
  std::vector<ProblemListing::Entry> entries = listing.entries;
  std::ranges::stable_sort(entries, std::greater{}, &ProblemListing::Entry::total_flops);
  double flops = 0;
  std::uint64_t calls = 0;
  for (const ProblemListing::Entry& entry : entries) {
    flops += entry.total_flops();
    calls += entry.calls;
  }
  const auto print_row = [&](const auto& share, const auto& count, const auto& gflop,
                             std::string_view problem) {
    fmt::print("  {:>6}  {:>{}}  {:>9}  {}\n", share, count,
               std::max<std::size_t>(std::to_string(calls).size(), 5), gflop, problem);
  };
  print_row("share", "calls", "gflop", "problem");
  for (const ProblemListing::Entry& entry : entries) {
    print_row(fmt::format("{:.1f}%", 100 * entry.total_flops() / std::max(flops, 1.0)), entry.calls,
              fmt::format("{:.4g}", entry.flops / 1e9),
              interop::problem_words(listing.counter.problem(entry.index)));
  }
  fmt::print("{}, {}, {:.15g} FLOPs\n{}", pluralize(entries.size(), "problem"),
             pluralize(calls, "call"), flops, listing.untuned.text());
}

std::string value_json(const Value& value) {
  if (value.is_text() && is_identifier(value.text())) return '"' + value.text() + '"';
  if (value.is_integer()) return value.str();
  return value.is_whole() ? fmt::format("{}.0", value.integer()) : json_text(to_json(value), -1);
}

/// There may be very many problems, so each is printed as text, without building a JSON document.
void print_problem_json(ProblemListing& listing) {
  const char* separator = "[\n";
  std::string values;
  for (const ProblemListing::Entry& entry : listing.entries) {
    auto& [sweep, scope] = listing.complete(listing.counter.problem(entry.index));
    values.clear();
    for (std::size_t i = 0; i < sweep.family.problem_size; ++i) {
      values.append(i == 0 ? "\"" : ",\"").append(sweep.family.parameters[i].name).append("\":");
      values += value_json(scope.parameter(i));
    }
    fmt::print(R"({}  {{"family":"{}","problem":{{{}}},"count":{},"flops":{:.0f}}})",
               std::exchange(separator, ",\n"), sweep.family.name, values, entry.calls,
               entry.flops);
  }
  fmt::print("\n]\n");
}

int problems(const Arguments& arguments) {
  ProblemListing listing(interop::count_calls(arguments.operands));
  for (const interop::SkippedLines& lines : listing.warnings) print_warning(lines.describe());
  if (arguments.has("untuned")) {
    print_json(listing.untuned.json());
  } else if (listing.entries.empty()) {
    interop::fail_without_problems(listing.counter.untuned());
  } else if (arguments.has("json")) {
    if (!listing.untuned.empty()) print_warning(listing.untuned.headline());
    print_problem_json(listing);
  } else {
    print_problem_table(listing);
  }
  return kExitDone;
}

}  // namespace

Command problems_command() {
  return {"problems",
          "FILE...",
          "List the problems of logs and lists, by their share of the FLOPs.",
          {{"json", "", "print the problems as JSON"},
           {"untuned", "", "print the share of untuned calls, and its reasons, as JSON"}},
          problems};
}

}  // namespace ksweep::cli
