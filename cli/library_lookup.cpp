#include <algorithm>

#include "cli/commands.hpp"
#include "interop/problems/problem_list.hpp"
#include "kernel_library/selector.hpp"

namespace ksweep::cli {
namespace {

/// Parses `FAMILY NAME=VALUE...`. The family may be left out if the library has only one.
interop::ListedProblem parse_problem(const DeviceLibrary& library, std::string typed) {
  std::ranges::replace(typed, ',', ' ');
  const auto parts = words(typed);
  const bool named = !split_assignment(parts.front());
  interop::ListedProblem problem{named ? std::string(parts.front()) : library.families.at(0).name,
                                 {}};
  if (!named && std::ranges::count(library.families, problem.family, &Family::name) <
                    std::ssize(library.families))
    fail("start the problem with its family; the library has {}", names_of(library.families));
  for (const std::string_view word : std::span(parts).subspan(named ? 1 : 0)) {
    const auto assignment = split_assignment(word);
    if (!assignment) fail("expected NAME=VALUE, not '{}'", word);
    const std::string name(assignment->name);
    const Parameter unknown{name};
    const Parameter* parameter = &unknown;
    for (const Family& family : library.families) {
      const Parameter* own = find_named(family.parameters, name);
      if (family.name == problem.family && own != nullptr) parameter = own;
    }
    problem.values.push_back({name, parameter->parse(assignment->value)});
  }
  return problem;
}

Json answer_json(const DeviceLibrary& library, const interop::ListedProblem& asked,
                 const Selection& selection) {
  Json json{{"device", library.device.model()},
            {"family", asked.family},
            {"problem", Json::object()},
            {"match", selection.match_name()}};
  for (const NamedValue& given : asked.values) json["problem"][given.name] = to_json(given.value);
  if (const DeviceLibrary::Entry* entry = selection.entry) {
    const FamilyInfo family = info_of(library.families[entry->family]);
    json.update({{"implementation", family.name},
                 {"config", to_json(family.config_names, entry->config)},
                 {"tuned_problem", to_json(family.problem_names, entry->problem)},
                 {"tuned_time_us", entry->time_us},
                 {"distance", selection.distance}});
  } else {
    json["reason"] = selection.why_missed;
  }
  return json;
}

/// Untuned calls name no problem, but have the same keys as any other miss.
Json untuned_json(const UntunedCalls& group) {
  return {{"device", ""},    {"family", ""},           {"problem", Json::object()},
          {"match", "miss"}, {"reason", group.reason}, {"first_at", group.origin}};
}

std::string answer_text(const DeviceLibrary& library, const interop::ListedProblem& asked,
                        const Selection& selection) {
  std::string text = fmt::format("{}: {}", selection.match_name(), interop::problem_words(asked));
  if (selection.entry == nullptr) return fmt::format("{}\n  {}\n", text, selection.why_missed);
  const DeviceLibrary::Entry& entry = *selection.entry;
  const FamilyInfo family = info_of(library.families[entry.family]);
  if (family.name != asked.family) text += "\n  by " + family.name;
  text += fmt::format("\n  {}\n  tuned to {:.2f} us", describe(family.config_names, entry.config),
                      entry.time_us);
  for (std::size_t i = 0, shown = 0; i < entry.problem.size(); ++i) {
    if (entry.problem[i] != selection.trial.problem[i])
      text += fmt::format("{} {}={}", shown++ == 0 ? " with" : "", family.problem_names[i],
                          entry.problem[i].str());
  }
  return text + "\n";
}

int lookup(const Arguments& arguments) {
  const auto operands = std::span(arguments.operands).subspan(1);
  const bool typed = std::ranges::any_of(operands, [](const std::string& operand) {
    return split_assignment(operand) && !std::filesystem::exists(operand);
  });
  const interop::ProblemList list =
      typed ? interop::ProblemList{} : interop::read_problem_files(operands);
  for (const interop::SkippedLines& lines : list.skipped) print_warning(lines.describe());
  // Untuned calls miss in any library, so the library is read only if there are problems.
  std::vector<DeviceLibrary> libraries;
  if (typed || !list.problems.empty()) libraries = read_library(arguments.operands.front());
  Json json = Json::array();
  bool missed = !list.untuned.empty();
  for (const DeviceLibrary& library : libraries) {
    if (libraries.size() > 1 && !arguments.has("json"))
      fmt::print("On {}\n", library.device.model());
    std::vector<interop::ListedProblem> problems = list.problems;
    if (typed) problems.push_back(parse_problem(library, join(operands, " ")));
    Selector selector(library);
    for (const interop::ListedProblem& problem : problems) {
      const Selection selection = selector.select(problem.family, problem.values);
      missed = missed || selection.entry == nullptr;
      json.push_back(answer_json(library, problem, selection));
      if (!arguments.has("json")) fmt::print("{}", answer_text(library, problem, selection));
    }
  }
  for (const UntunedCalls& group : list.untuned) {
    json.push_back(untuned_json(group));
    if (!arguments.has("json"))
      fmt::print("miss: untuned calls, the first at {}\n  {}\n", group.origin, group.reason);
  }
  if (arguments.has("json")) print_json(json);
  return missed ? kExitFailed : kExitDone;
}

}  // namespace

Command library_lookup_command() {
  return {"library lookup",
          "DIR PROBLEM...",
          "Say exact, nearest or miss, for logs or for words such as: gemm type=f32 m=64 n=8 k=64.",
          {kJsonOption},
          lookup};
}

}  // namespace ksweep::cli
