// `library build`, `merge` and `lookup`.

#include <algorithm>
#include <set>

#include "analysis/shelving.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/library_code.hpp"
#include "cli/outcome.hpp"
#include "cli/output_guard.hpp"
#include "common/store/output.hpp"
#include "common/support/text.hpp"

namespace ksweep::cli {
namespace {

void write(const std::vector<Shelf>& shelves, const Path& library) {
  for (const Shelf& shelf : shelves) {
    fmt::print("{}: {} and {} for {}\n", write_shelf(shelf, library).string(),
               counted(shelf.entries.size(), "problem"), counted(shelf.codes.size(), "code object"),
               shelf.device.model());
  }
}

void warn_of_loss(const Shelf& shelf, const Path& library) try {
  const std::optional<Shelf> old = shelf_to_replace(library, shelf.device);
  if (!old) return;
  std::set<std::uint64_t> lost;
  for (const Shelf::Entry& entry : old->entries) lost.insert(hash_point(entry.problem));
  for (const Shelf::Entry& entry : shelf.entries) lost.erase(hash_point(entry.problem));
  if (lost.empty()) return;
  print_warning(fmt::format("{} loses {}; 'ksweep library merge' adds to a library",
                            library.string(), counted(lost.size(), "earlier problem")));
} catch (const Error& error) {
  print_warning(fmt::format("replacing what cannot be read: {}", error.what()));
}

int build(const Arguments& arguments) {
  const Path library = arguments.output();
  OutputGuard::check_folder(library);
  const Results results = read_results(arguments.operands.front());
  RunOptions options;
  options.binary_cache = arguments.value("binary-cache").value_or("");
  const Tuning tuning(results, default_configs());
  std::vector<Shelf> shelves;
  std::vector<std::string> left_out;
  for (const Tuning::Device& device : tuning.devices()) {
    Shelf shelf = shelve(results, device, left_out);
    if (shelf.entries.empty()) continue;
    fill_in_code(shelf, results, options);
    shelves.push_back(std::move(shelf));
  }
  std::map<std::string, std::size_t> reasons;
  for (const std::string& reason : left_out) ++reasons[reason];
  for (const auto& [reason, count] : reasons)
    print_warning(fmt::format("left out {}: {}", counted(count, "problem"), reason));
  if (shelves.empty()) fail("{}: has no winner to put in a library", arguments.operands.front());
  for (const Shelf& shelf : shelves) warn_of_loss(shelf, library);
  write(shelves, library);
  return kExitDone;
}

int merge(const Arguments& arguments) {
  const Path library = arguments.output();
  OutputGuard::check_folder(library);
  std::deque<Shelf> all;
  std::map<std::string, std::vector<const Shelf*>> by_model;
  for (const std::string& folder : arguments.operands) {
    for (Shelf& shelf : read_library(folder)) {
      const Shelf& kept = all.emplace_back(std::move(shelf));
      by_model[kept.device.model()].push_back(&kept);
    }
  }
  std::vector<Shelf> merged;
  merged.reserve(by_model.size());
  for (auto& [model, shelves] : by_model) {
    if (auto old = shelf_to_replace(library, shelves.front()->device))
      shelves.insert(shelves.begin(), &all.emplace_back(std::move(*old)));
    merged.push_back(merge_shelves(shelves));
  }
  write(merged, library);
  return kExitDone;
}

/// The family's name, unless the library has only one, and its values.
ListedProblem typed_problem(const Shelf& shelf, std::string typed) {
  std::ranges::replace(typed, ',', ' ');
  const auto parts = words(typed);
  const bool named = parts.front().find('=') == std::string::npos;
  ListedProblem problem{named ? std::string(parts.front()) : shelf.families.at(0).name, {}};
  if (!named && std::ranges::count(shelf.families, problem.family, &Family::name) <
                    std::ssize(shelf.families))
    fail("start the problem with its family; the library has {}", names_of(shelf.families));
  for (const std::string_view word : std::span(parts).subspan(named ? 1 : 0)) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos) fail("expected NAME=VALUE, not '{}'", word);
    const std::string name(word.substr(0, equals));
    const Parameter unknown{name};
    const Parameter* parameter = &unknown;
    for (const Family& family : shelf.families) {
      const Parameter* own = find_named(family.parameters, name);
      if (family.name == problem.family && own != nullptr) parameter = own;
    }
    problem.values.push_back({name, parameter->parse(word.substr(equals + 1))});
  }
  return problem;
}

Json answer_json(const Shelf& shelf, const ListedProblem& asked, const Selection& selection) {
  Json json{{"device", shelf.device.model()},
            {"family", asked.family},
            {"problem", Json::object()},
            {"match", selection.match_name()}};
  for (const NamedValue& given : asked.values) json["problem"][given.name] = to_json(given.value);
  if (const Shelf::Entry* entry = selection.entry) {
    const FamilyInfo family = info_of(shelf.families[entry->family]);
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

std::string answer_text(const Shelf& shelf, const ListedProblem& asked,
                        const Selection& selection) {
  std::string text = fmt::format("{}: {}", selection.match_name(), asked.family);
  for (const NamedValue& given : asked.values)
    text += fmt::format(" {}={}", given.name, given.value.str());
  if (selection.entry == nullptr) return fmt::format("{}\n  {}\n", text, selection.why_missed);
  const Shelf::Entry& entry = *selection.entry;
  const FamilyInfo family = info_of(shelf.families[entry.family]);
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
  const ProblemList list = typed ? ProblemList{} : read_problem_files(operands);
  for (const SkippedLines& lines : list.skipped) print_warning(lines.describe());
  // No library serves an untuned call, so only problems need one.
  std::vector<Shelf> shelves;
  if (typed || !list.problems.empty()) shelves = read_library(arguments.operands.front());
  Json json = Json::array();
  bool missed = !list.untuned.empty();
  for (const Shelf& shelf : shelves) {
    if (shelves.size() > 1 && !arguments.has("json")) fmt::print("On {}\n", shelf.device.model());
    std::vector<ListedProblem> problems = list.problems;
    if (typed) problems.push_back(typed_problem(shelf, join(operands, " ")));
    Selector selector(shelf);
    for (const ListedProblem& problem : problems) {
      const Selection selection = selector.select(problem.family, problem.values);
      missed = missed || selection.entry == nullptr;
      json.push_back(answer_json(shelf, problem, selection));
      if (!arguments.has("json")) fmt::print("{}", answer_text(shelf, problem, selection));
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
