#include <algorithm>

#include "analysis/families.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/library_code.hpp"
#include "common/support/format.hpp"
#include "common/support/text.hpp"
#include "kernel_library/build/library_builder.hpp"
#include "orchestrator/space/default_configs.hpp"

namespace ksweep::cli {
namespace {

constexpr std::size_t kShapesBetween = 16;
constexpr std::int64_t kSamples = 36;
/// Run to run, a time moves by less than this.
constexpr double kSlower = 1.05;

struct Check {
  Selection selection;
  Record record{};
  double default_us = NAN;
};

RunOptions options_of(const Arguments& arguments) {
  RunOptions options;
  options.samples = kSamples;
  options.seed = 1;  // Other inputs than those of a tune.
  for (const auto& [name, value] : arguments.options) {
    if (const RunOption* option = find_named(run_options(), name)) option->apply(options, value);
  }
  return options;
}

std::vector<Check> run_checks(const DeviceLibrary& library, LocalWorker& worker,
                              std::size_t between) {
  Selector selector(library);
  std::vector<Check> checks;
  for (const DeviceLibrary::Entry& entry : library.entries) {
    Check& check = checks.emplace_back(Check{selector.apply(entry, entry.problem)});
    if (check.selection.entry == nullptr)
      fail("the library is damaged: an entry has no code object");
    check.selection.match = Selection::Match::exact;
  }
  for (Selection& selection : shapes_between(library, selector, between))
    checks.push_back({std::move(selection)});
  std::deque<orchestrator::DefaultConfigs> defaults;
  for (const Family& family : library.families) defaults.emplace_back(family, library.device);
  std::vector<Task> tasks;
  std::vector<std::size_t> firsts;
  for (const Check& check : checks) {
    const Trial& trial = check.selection.trial;
    const std::size_t family = check.selection.entry->family;
    const Point usual = defaults[family].of(trial);
    firsts.push_back(tasks.size());
    tasks.push_back({trial, usual, NAN, family});
    if (usual != trial.config)
      tasks.push_back(
          {make_trial(library.families[family], trial.problem, usual), usual, NAN, family});
  }
  firsts.push_back(tasks.size());
  const std::vector<Record> records = worker.run(tasks);
  for (std::size_t i = 0; i < checks.size(); ++i) {
    checks[i].record = records[firsts[i]];
    checks[i].default_us = records[firsts[i + 1] - 1].time_us;
  }
  return checks;
}

/// False if one failed.
bool report(const DeviceLibrary& library, const std::vector<Check>& checks, Json* json) {
  std::vector<std::vector<std::string>> rows{
      {"match", "status", "time_us", "default_us", "gain", "problem"}};
  const auto number = [](double value) {
    return std::isfinite(value) ? fmt::format("{:.2f}", value) : "-";
  };
  std::string failures;
  std::size_t passed = 0;
  std::size_t unproven = 0;
  std::size_t slower = 0;
  double default_us = 0;
  double tuned_us = 0;
  for (const auto& [selection, record, usual_us] : checks) {
    const Family& family = library.families[selection.entry->family];
    const std::string problem = short_form(family, record.trial.problem);
    const std::string status(name_of(record.outcome.status));
    if (record.outcome.status == Status::pass) ++passed;
    // Nobody chose a shape in between, so its check may be empty through no fault of the library.
    if (record.outcome.status == Status::unchecked && selection.match != Selection::Match::exact)
      ++unproven;
    if (record.outcome.status != Status::pass)
      failures += fmt::format("  {}: {}\n    | {}\n", status, problem,
                              split(record.outcome.message, '\n').front());
    if (record.time_us > kSlower * usual_us) ++slower;
    if (selection.match == Selection::Match::exact && record.time_us > 0 && usual_us > 0) {
      default_us += selection.entry->calls * usual_us;
      tuned_us += selection.entry->calls * record.time_us;
    }
    rows.push_back({std::string(selection.match_name()), status, number(record.time_us),
                    number(usual_us), number(usual_us / record.time_us), problem});
    if (json == nullptr) continue;
    json->push_back({{"device", library.device.model()},
                     {"family", family.name},
                     {"problem", to_json(info_of(family).problem_names, record.trial.problem)},
                     {"match", selection.match_name()},
                     {"status", status},
                     {"message", record.outcome.message},
                     {"time_us", record.time_us},
                     {"default_us", usual_us}});
  }
  if (json == nullptr) {
    fmt::print(
        "{}{}\n{}{}  {} of {} pass: {} and {} in between\n  Over the calls, a gain of {}x on the "
        "default; {} over 5% slower than that\n",
        library.device.model(),
        library.device.backend == "host" ? "; these are CPU times, not GPU times" : "",
        format_table(rows), failures, passed, checks.size(),
        pluralize(library.entries.size(), "tuned problem"), checks.size() - library.entries.size(),
        number(default_us / tuned_us), pluralize(slower, "kernel"));
  }
  return passed + unproven == checks.size();
}

int verify(const Arguments& arguments) {
  const std::size_t between = arguments.count("between", kShapesBetween, 0);
  Json json = Json::array();
  std::vector<std::string> unchecked;
  bool sound = true;
  const std::vector<DeviceLibrary> libraries = read_library(arguments.operands.front());
  for (const DeviceLibrary& library : libraries) {
    bool has_device = false;
    try {
      const auto worker = worker_for(library, options_of(arguments));
      has_device = true;
      sound = report(library, run_checks(library, *worker, between),
                     arguments.has("json") ? &json : nullptr) &&
              sound;
    } catch (const Error& error) {
      if (has_device) throw;
      unchecked.push_back(
          fmt::format("cannot check the kernels for {}: {}", library.device.model(), error.what()));
    }
  }
  if (unchecked.size() == libraries.size()) fail("{}", join(unchecked, "; "));
  std::ranges::for_each(unchecked, print_warning);
  if (arguments.has("json")) print_json(json);
  return sound ? kExitDone : kExitFailed;
}

}  // namespace

Command library_verify_command() {
  return {"library verify",
          "DIR",
          1,
          1,
          "Check a library's kernels again, and time them beside the default config.",
          {{"between", "N", "also check this many shapes between the tuned ones (default: 16)"},
           option_of("timeout"),
           option_of("binary-cache"),
           {"json", "", "print JSON"}},
          verify};
}

}  // namespace ksweep::cli
