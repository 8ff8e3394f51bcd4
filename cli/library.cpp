// `library build`, `merge` and `lookup`.

#include <algorithm>
#include <set>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/library_code.hpp"
#include "cli/outcome.hpp"
#include "cli/output_guard.hpp"
#include "common/support/format.hpp"
#include "common/support/text.hpp"
#include "interop/problems/problem_list.hpp"
#include "kernel_library/build/library_builder.hpp"
#include "results/result_store.hpp"

namespace ksweep::cli {
namespace {

void write(const std::vector<DeviceLibrary>& libraries, const Path& root) {
  for (const DeviceLibrary& library : libraries) {
    fmt::print("{}: {} and {} for {}\n", write_device_library(library, root).string(),
               pluralize(library.entries.size(), "problem"),
               pluralize(library.codes.size(), "code object"), library.device.model());
  }
}

void warn_of_loss(const DeviceLibrary& library, const Path& root) try {
  const std::optional<DeviceLibrary> old = device_library_at(root, library.device);
  if (!old) return;
  std::set<std::uint64_t> lost;
  for (const DeviceLibrary::Entry& entry : old->entries) lost.insert(hash_point(entry.problem));
  for (const DeviceLibrary::Entry& entry : library.entries) lost.erase(hash_point(entry.problem));
  if (lost.empty()) return;
  print_warning(fmt::format("{} loses {}; 'ksweep library merge' adds to a library", root.string(),
                            pluralize(lost.size(), "earlier problem")));
} catch (const Error& error) {
  print_warning(fmt::format("replacing what cannot be read: {}", error.what()));
}

int build(const Arguments& arguments) {
  const Path root = arguments.output();
  OutputGuard::check_folder(root);
  const Results results = read_results(arguments.operands.front());
  RunOptions options;
  options.binary_cache = arguments.value("binary-cache").value_or("");
  const TuneSummary tuning(results, default_configs());
  std::vector<DeviceLibrary> libraries;
  std::vector<std::string> left_out;
  for (const TuneSummary::Device& device : tuning.devices()) {
    DeviceLibrary library = library_from_results(results, device, left_out);
    if (library.entries.empty()) continue;
    fill_in_code(library, results, options);
    libraries.push_back(std::move(library));
  }
  std::map<std::string, std::size_t> reasons;
  for (const std::string& reason : left_out) ++reasons[reason];
  for (const auto& [reason, count] : reasons)
    print_warning(fmt::format("left out {}: {}", pluralize(count, "problem"), reason));
  if (libraries.empty()) fail("{}: has no winner to put in a library", arguments.operands.front());
  for (const DeviceLibrary& library : libraries) warn_of_loss(library, root);
  write(libraries, root);
  return kExitDone;
}

int merge(const Arguments& arguments) {
  const Path root = arguments.output();
  OutputGuard::check_folder(root);
  std::deque<DeviceLibrary> all;
  std::map<std::string, std::vector<const DeviceLibrary*>> by_model;
  for (const std::string& folder : arguments.operands) {
    for (DeviceLibrary& library : read_library(folder)) {
      const DeviceLibrary& kept = all.emplace_back(std::move(library));
      by_model[kept.device.model()].push_back(&kept);
    }
  }
  std::vector<DeviceLibrary> merged;
  merged.reserve(by_model.size());
  for (auto& [model, libraries] : by_model) {
    if (auto old = device_library_at(root, libraries.front()->device))
      libraries.insert(libraries.begin(), &all.emplace_back(std::move(*old)));
    merged.push_back(merge_device_libraries(libraries));
  }
  write(merged, root);
  return kExitDone;
}

/// The family's name, unless the library has only one, and its values.
interop::ListedProblem typed_problem(const DeviceLibrary& library, std::string typed) {
  std::ranges::replace(typed, ',', ' ');
  const auto parts = words(typed);
  const bool named = parts.front().find('=') == std::string::npos;
  interop::ListedProblem problem{named ? std::string(parts.front()) : library.families.at(0).name,
                                 {}};
  if (!named && std::ranges::count(library.families, problem.family, &Family::name) <
                    std::ssize(library.families))
    fail("start the problem with its family; the library has {}", names_of(library.families));
  for (const std::string_view word : std::span(parts).subspan(named ? 1 : 0)) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos) fail("expected NAME=VALUE, not '{}'", word);
    const std::string name(word.substr(0, equals));
    const Parameter unknown{name};
    const Parameter* parameter = &unknown;
    for (const Family& family : library.families) {
      const Parameter* own = find_named(family.parameters, name);
      if (family.name == problem.family && own != nullptr) parameter = own;
    }
    problem.values.push_back({name, parameter->parse(word.substr(equals + 1))});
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
    json.update({{"config", to_json(family.config_names, entry->config)},
                 {"tuned_problem", to_json(family.problem_names, entry->problem)},
                 {"tuned_time_us", entry->time_us},
                 {"distance", selection.distance}});
  } else {
    json["reason"] = selection.why_missed;
  }
  return json;
}

/// It has the keys of any other miss, although it names no problem.
Json untuned_json(const UntunedCalls& group) {
  return {{"device", ""},    {"family", ""},           {"problem", Json::object()},
          {"match", "miss"}, {"reason", group.reason}, {"first_at", group.origin}};
}

std::string answer_text(const DeviceLibrary& library, const interop::ListedProblem& asked,
                        const Selection& selection) {
  std::string text = fmt::format("{}: {}", selection.match_name(), asked.family);
  for (const NamedValue& given : asked.values)
    text += fmt::format(" {}={}", given.name, given.value.str());
  if (selection.entry == nullptr) return fmt::format("{}\n  {}\n", text, selection.why_missed);
  const DeviceLibrary::Entry& entry = *selection.entry;
  const FamilyInfo family = info_of(library.families[entry.family]);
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
    return operand.find('=') != std::string::npos && !std::filesystem::exists(operand);
  });
  const interop::ProblemList list =
      typed ? interop::ProblemList{} : interop::read_problem_files(operands);
  for (const interop::SkippedLines& lines : list.skipped) print_warning(lines.describe());
  // No library serves an untuned call, so only problems need one.
  std::vector<DeviceLibrary> libraries;
  if (typed || !list.problems.empty()) libraries = read_library(arguments.operands.front());
  Json json = Json::array();
  bool missed = !list.untuned.empty();
  for (const DeviceLibrary& library : libraries) {
    if (libraries.size() > 1 && !arguments.has("json"))
      fmt::print("On {}\n", library.device.model());
    std::vector<interop::ListedProblem> problems = list.problems;
    if (typed) problems.push_back(typed_problem(library, join(operands, " ")));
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

Command library_build_command() {
  return {"library build",
          "OUT.h5 -o DIR",
          1,
          1,
          "Write the winners' code objects and their index.",
          {{"output,o", "DIR", "the library; what it holds for these device models is replaced"},
           option_of("binary-cache")},
          build};
}

Command library_merge_command() {
  return {"library merge",
          "DIR... -o DIR",
          1,
          SIZE_MAX,
          "Join libraries, and keep each problem's faster entry.",
          {{"output,o", "DIR", "the library to add them to"}},
          merge};
}

Command library_lookup_command() {
  return {"library lookup",
          "DIR PROBLEM...",
          2,
          SIZE_MAX,
          "Say exact, nearest or miss, for logs or for words such as: gemm type=f32 m=64 n=8 k=64.",
          {{"json", "", "print JSON"}},
          lookup};
}

}  // namespace ksweep::cli
